"""Decides what to keep of a word that is partly covered or clipped."""

import numpy as np
import pypdfium2_raw as pdfium

from docmill.extraction import thresholds
from docmill.extraction.formats.pdf.batch_calls import BOUNDS, CLIP, MODE, SEGMENTS, STROKE_WIDTH, TYPE
from docmill.extraction.formats.pdf.character_states import CLIPPED, COVERED, VISIBLE
from docmill.extraction.formats.pdf.glyphs import Characters
from docmill.extraction.formats.pdf.ink import Ink
from docmill.extraction.formats.pdf.page_objects import PageObjects
from docmill.extraction.formats.pdf.suspects import overlapping_pairs, thickness
from docmill.extraction.layout.arrays import Flags, Ints, group_bounds, group_starts

_MIN_VISIBLE_PART = 1 / 3  # A word under a stamp is kept whole if this share of its letters can be seen.
_MAX_SIZE_RATIO = 1.6  # A correction is printed at about the size of the text that it replaces. A stamp is larger.
_MIN_BAR_HEIGHT = 0.5  # In line heights. These bound the bar of a redaction.
_MAX_BAR_HEIGHT = 2


class CutWords:
    """A page's characters. For each one that may be hidden, `owners` has the index of its object."""

    def __init__(self, objects: PageObjects, characters: Characters, is_drawn: Flags, owners: Ints) -> None:
        self._columns = objects.columns
        self._characters = characters
        self._is_drawn = is_drawn
        self._owners = owners

    def restore(self, ink: Ink, states: Ints) -> bool:
        """Make whole the words that are partly hidden by chance. Return whether a stamp or the like is the cause.

        A cover that looks like the paper, fits the line or has a correction on it is meant to change the word.
        """
        is_cut = (states == COVERED) | (states == CLIPPED)
        if not is_cut.any():
            return False
        boxes = self._characters.boxes.T[[0, 3, 2, 1]]
        left, bottom, right, top = boxes
        height = top - bottom
        is_visible = self._is_drawn & (states == VISIBLE)
        apart = ~self._is_drawn[1:] | ~self._is_drawn[:-1] | (abs(left[1:] - right[:-1]) > height[1:])
        has_stamp = False
        firsts, afters = group_bounds(group_starts(apart))
        is_partly_cut = np.logical_or.reduceat(is_cut, firsts) & np.logical_or.reduceat(is_visible, firsts)
        for first, after in zip(firsts[is_partly_cut], afters[is_partly_cut], strict=True):
            cut = first + is_cut[first:after].nonzero()[0]
            if COVERED not in states[cut] and self._is_clipped_lengthwise(cut):
                states[cut] = VISIBLE
                continue
            is_similar = (height < _MAX_SIZE_RATIO * height[first]) & (_MAX_SIZE_RATIO * height > height[first])
            is_similar[first:after] = False
            if len(overlapping_pairs(boxes[:, cut], boxes[:, is_visible & is_similar])[0]):
                continue  # Other text stands in their place.
            word = np.concatenate((boxes[:2, first:after].min(axis=1), boxes[2:, first:after].max(axis=1)))
            is_legible = is_visible[first:after].mean() >= _MIN_VISIBLE_PART
            is_inside = cut[0] > first and cut[-1] < after - 1
            if is_inside and not any(chr(code).isalnum() for code in self._characters.codes[cut].tolist()):
                states[cut] = VISIBLE  # A decimal point is hidden only because it is low and small.
            elif COVERED in states[cut] and is_legible and not (ink.is_one_color(word) or self._is_under_bar(cut)):
                states[cut] = VISIBLE
                has_stamp = True
        return has_stamp

    def keep_cells_apart(self, states: Ints) -> None:
        """Take the width from a clipped cell's last glyph if it touches the next cell, so that they do not join."""
        left, top, right, bottom = self._characters.boxes.T
        is_visible = self._is_drawn & (states == VISIBLE)
        last = (is_visible[:-1] & (states[1:] == CLIPPED) & (self._owners[:-1] == self._owners[1:])).nonzero()[0]
        for index in last.tolist():
            reach = right[index] + thresholds.WORD_GAP * (top[index] - bottom[index])
            middle = (top[index] + bottom[index]) / 2
            if (is_visible & (left > left[index]) & (left < reach) & (bottom < middle) & (top > middle)).any():
                right[index] = left[index]

    def _is_under_bar(self, cut: Ints) -> bool:
        """Tell whether those characters are under a box or a stroke of about their own height, as in a redaction."""
        columns = self._columns
        boxes = self._characters.boxes[cut].T[[0, 3, 2, 1]]
        size = np.maximum(boxes[2] - boxes[0], boxes[3] - boxes[1]).max()
        is_box = (columns[TYPE] == pdfium.FPDF_PAGEOBJ_PATH) & (columns[SEGMENTS] <= thresholds.RECTANGLE_SEGMENTS)
        is_bar = is_box & (columns[MODE] > 0) & (thickness(columns[BOUNDS]) < _MAX_BAR_HEIGHT * size)
        is_bar |= columns[STROKE_WIDTH] > _MIN_BAR_HEIGHT * size
        is_bar[: self._owners[cut[0]]] = False
        return len(overlapping_pairs(boxes, columns[BOUNDS, is_bar])[0]) > 0

    def _is_clipped_lengthwise(self, cut: Ints) -> bool:
        """Tell whether a clip takes the top or the foot of the line, so that only the taller letters show."""
        left, top, right, bottom = self._characters.boxes[cut].T
        clip = self._columns[CLIP, self._owners[cut]]
        return bool(((left >= clip[0]) & (right <= clip[2]) & ((bottom < clip[1]) != (top > clip[3]))).all())
