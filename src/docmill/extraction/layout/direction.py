"""From the order in which right-to-left text is seen to the order in which it is read."""

import re
import unicodedata
from itertools import groupby, pairwise

RIGHT_TO_LEFT = re.compile("[\u05d0-\u05ff\u0620-\u064a\u066e-\u06ef\u06fa-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")


def logical_order(parts: list[str], *, digits_join: bool = False) -> list[str]:
    """Reorder words, or the glyphs of a word (`digits_join`), that are given from left to right.

    The direction that has more letters is the main one. A run in the other direction keeps its own order.
    """
    kinds = [_direction(part, digits_join) for part in parts]
    if "R" not in kinds:
        return parts
    letters = {kind: sum(len(p) for p, k in zip(parts, kinds, strict=True) if k == kind) for kind in "LR"}
    main, other = "RL" if digits_join or letters["R"] >= letters["L"] else "LR"
    # What has no direction goes with the main one, unless the other is on both its sides.
    strong = [(i, kind) for i, kind in enumerate(kinds) if kind]
    resolved = [kind or main for kind in kinds]
    for (start, before), (end, after) in pairwise(strong):
        if before == after == other:
            resolved[start:end] = other * (end - start)
    groups = [
        [part for _, part in run][:: -1 if kind == "R" else 1]
        for kind, run in groupby(zip(resolved, parts, strict=True), key=lambda pair: pair[0])
    ]
    return [part for group in groups[:: -1 if main == "R" else 1] for part in group]


def _direction(text: str, digits_join: bool) -> str:
    if RIGHT_TO_LEFT.search(text):
        return "R"
    classes = ("L", "EN", "AN") if digits_join else ("L",)
    return "L" if any(unicodedata.bidirectional(letter) in classes for letter in text) else ""
