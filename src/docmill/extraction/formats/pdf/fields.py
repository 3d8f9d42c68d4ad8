"""Turns what a page's form fields hold into words: ticks, the characters of a comb field, and hidden values."""

import math

import numpy as np

from docmill.extraction.formats.pdf import code_points
from docmill.extraction.formats.pdf.annotations import Box, Fields
from docmill.extraction.formats.pdf.document import PdfPage
from docmill.extraction.formats.pdf.oriented_words import NO_CHARACTER, OrientedWords, merge, reflect
from docmill.extraction.layout.arrays import group_starts
from docmill.extraction.words import HiddenWord

_TICK = "☒"
_MAX_COMB_STEP = 1.5  # In the usual steps from one character to the next. A longer one passes an empty box.


def add_fields(page: PdfPage, fields: Fields, groups: list[OrientedWords]) -> list[OrientedWords]:
    """Join the characters of each comb field, and put a mark in each ticked box."""
    for comb in fields.combs:
        groups = [_join_comb(group, comb) for group in groups]
    if not fields.ticks:
        return groups
    angle = groups[0].angle if groups else page.quarter_turns * math.pi / 2
    boxes = reflect(np.nan_to_num(np.array(fields.ticks).T), angle)
    count = len(fields.ticks)
    return merge([*groups, OrientedWords([_TICK] * count, boxes, angle, np.full(count, NO_CHARACTER))])


def hidden_field_words(page: PdfPage, fields: Fields) -> list[HiddenWord]:
    """Return the words of the hidden fields, each with the box of its field."""
    words = []
    for value, box in fields.hidden:
        left, top, right, bottom = page.shown(np.nan_to_num(np.array([box]).T)).round(2).ravel().tolist()
        texts = code_points.normalize("\n".join(value.split())).split()
        words += [HiddenWord(text, left, top, right, bottom, "hidden_field") for text in texts]
    return words


def _join_comb(group: OrientedWords, comb: Box) -> OrientedWords:
    left, top, right, bottom = reflect(np.array([comb]).T, group.angle).ravel()
    x, y = (group.boxes[:2] + group.boxes[2:]) / 2
    inside = np.flatnonzero((x > left) & (x < right) & (y > top) & (y < bottom))
    inside = np.array([index for index in inside[x[inside].argsort()] if len(group.texts[index]) == 1])
    if len(inside) <= 1:
        return group
    steps = np.diff(x[inside])
    starts = group_starts(steps > _MAX_COMB_STEP * np.sort(steps)[(len(steps) - 1) // 2]).nonzero()[0]
    return group.join([piece.tolist() for piece in np.split(inside, starts[1:])])
