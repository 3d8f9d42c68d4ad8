"""Joins the raised ending of an ordinal, such as the "th" of "10th", to its number."""

import numpy as np

from docmill.extraction.formats.pdf.oriented_words import OrientedWords

_ENDINGS = frozenset(("st", "nd", "rd", "th", "er", "ème"))
_MAX_GAP = 0.1  # In font sizes of the number.


def join_ordinals(group: OrientedWords) -> OrientedWords:
    """Spreadsheets raise an ending so far that it seems to be on a line of its own."""
    if _ENDINGS.isdisjoint(group.texts):
        return group
    left, top, right, bottom = group.boxes
    pieces = []
    for ending, text in enumerate(group.texts):
        if text in _ENDINGS:
            touches = abs(right - left[ending]) < _MAX_GAP * (bottom - top)
            before = np.flatnonzero(touches & (top < bottom[ending]) & (bottom > bottom[ending])).tolist()
            pieces += [[number, ending] for number in before[:1] if group.texts[number][-1].isdigit()]
    return group.join(pieces) if pieces else group
