"""Finds text in a font's vertical writing mode, where upright letters are read downwards."""

import math
from typing import Any

import numpy as np

from docmill.extraction import thresholds
from docmill.extraction.formats.pdf import batch_calls
from docmill.extraction.formats.pdf.glyphs import GlyphRuns, Glyphs
from docmill.extraction.formats.pdf.oriented_words import ANGLE_TOLERANCE


def turn_vertical_runs(text_page: Any, glyphs: Glyphs, runs: GlyphRuns) -> None:
    """Measure those runs again as if they were rotated clockwise. Columns then become lines, the rightmost first."""
    left, top, right, bottom = glyphs.boxes
    below = (top[1:] <= (top + bottom)[:-1] / 2) & (left[1:] < right[:-1]) & (right[1:] > left[:-1])
    stacked = (below & (np.diff(glyphs.characters) == 1)).nonzero()[0]
    if not len(stacked):
        return
    is_upright = abs(runs.angle) <= ANGLE_TOLERANCE
    stacked = stacked[is_upright[runs.first.searchsorted(stacked, "right") - 1]]
    characters = glyphs.characters[stacked]
    # In horizontal writing, the glyphs of one text object share a baseline.
    characters = characters[batch_calls.owners(text_page, characters) == batch_calls.owners(text_page, characters + 1)]
    origins = [batch_calls.styles(text_page, indices)[0] for indices in (characters, characters + 1)]
    across, up = abs(origins[1] - origins[0]).T
    if not len(characters := characters[up > across]):
        return
    fonts = batch_calls.fonts(text_page, glyphs.characters[runs.first])
    vertical = is_upright & np.isin(fonts, batch_calls.fonts(text_page, characters))
    first = runs.first[vertical]
    runs.x[vertical] = (left + right)[first] / 2 - (1 / 2 - thresholds.DESCENT) * runs.size[vertical]
    runs.y[vertical] = top[first]
    runs.width[vertical] = (top - bottom)[first]
    runs.angle[vertical] = -math.pi / 2
