"""Read a line quickly, then read again with care the words that are in doubt."""

from itertools import groupby

import numpy as np

from docmill.extraction.ocr.networks import CAREFUL, QUICK, Networks
from docmill.extraction.ocr.spelling import Letter, Span, confidence, words
from docmill.extraction.ocr.strips import Strip

_SURE = 0.93
_SHORT = 4  # letters. Such a word is read again with a doubtful neighbour, whose context it is


def glance(networks: Networks, strip: Strip) -> list[Letter]:
    return networks.recognise(strip, QUICK if networks.has_quick_view else CAREFUL, strip.left, strip.right)


def proofread(networks: Networks, strip: Strip, letters: list[Letter]) -> list[Letter]:
    """`letters` are those of a glance."""
    if not networks.has_quick_view:
        return letters
    spans = words(letters, strip)
    doubts = [_doubtful(span, strip) for span in spans]
    doubts = [
        any(doubts[max(index - 1, 0) : index + 2]) if len(span.letters) <= _SHORT else doubts[index]
        for index, span in enumerate(spans)
    ]
    if confidence(letters) < 0.8 or all(doubts):
        return networks.recognise(strip, CAREFUL, strip.left, strip.right) or letters
    result: list[Letter] = []
    for doubtful, group in groupby(zip(doubts, spans, strict=True), key=lambda pair: pair[0]):
        run = [span for _, span in group]
        again = networks.recognise(strip, CAREFUL, run[0].left, run[-1].right) if doubtful else []
        # A tight line can show the edge of the next word.
        again = [x for x in again if run[0].left - 0.2 * strip.size < x.column < run[-1].right + 0.2 * strip.size]
        first, *others = again or [letter for span in run for letter in span.letters]
        result += [first._replace(space=1.0), *others]
    return result


def _doubtful(span: Span, strip: Strip) -> bool:
    if any(letter.confidence < _SURE or letter.missed > 1 - _SURE for letter in span.letters):
        return True
    # What the recogniser has no room to write it leaves out with full confidence: one 1 of 111, as a rule.
    inked = strip.inked[int(span.left) : int(span.right)]
    return int(np.count_nonzero(inked[1:] > inked[:-1])) + 1 > len(span.letters) + span.text.count('"')
