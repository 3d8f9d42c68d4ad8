"""Turns the visual order of right-to-left text into the logical order, in which it is read."""

import re
import unicodedata
from itertools import groupby, pairwise

RIGHT_TO_LEFT = re.compile("[\u05d0-\u05ff\u0620-\u064a\u066e-\u06ef\u06fa-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")


def has_right_to_left(text: str) -> bool:
    return not text.isascii() and RIGHT_TO_LEFT.search(text) is not None


def logical_order(parts: list[str], *, within_word: bool = False) -> list[int]:
    """Return the indices, in logical order, of words or of one word's glyphs that are given from left to right.

    The direction that has more letters is the main one. A run in the other direction keeps its own order.
    """
    if not has_right_to_left("".join(parts)):
        return list(range(len(parts)))
    directions = [_direction(part, within_word) for part in parts]
    letters = {side: sum(len(p) for p, d in zip(parts, directions, strict=True) if d == side) for side in "LR"}
    main, other = "RL" if within_word or letters["R"] >= letters["L"] else "LR"
    # A part with no direction takes the main one, unless the other direction is on both its sides.
    strong = [(i, direction) for i, direction in enumerate(directions) if direction]
    resolved = [direction or main for direction in directions]
    for (start, before), (end, after) in pairwise(strong):
        if before == after == other:
            resolved[start:end] = other * (end - start)
    runs = [list(run)[:: -1 if side == "R" else 1] for side, run in groupby(range(len(parts)), resolved.__getitem__)]
    return [index for run in runs[:: -1 if main == "R" else 1] for index in run]


def _direction(text: str, within_word: bool) -> str:
    if RIGHT_TO_LEFT.search(text):
        return "R"
    classes = ("L", "EN", "AN") if within_word else ("L",)  # The digits of one number run from left to right.
    return "L" if any(unicodedata.bidirectional(letter) in classes for letter in text) else ""
