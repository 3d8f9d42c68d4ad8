"""Find a page's ink and the size of its letters. Both backends need these before they start."""

import copy
import math

import cv2
import numpy as np

from docmill.extraction.ocr.pixels import Array, estimate_background, resize, weighted_quantile

_MAX_PIXELS = 3_000_000  # A larger page is halved until it fits, to bound the cost.
# If that leaves its letters too few pixels to be told apart, as on a large sheet, it is analyzed again with more.
_MIN_RESOLVED_SIDE = 6
_MAX_SMALL_PRINT_PIXELS = 20_000_000
# Otsu's threshold is kept within these grey levels: below is paper grain, and above would lose pale text.
_MIN_CONTRAST = 20
_MAX_CONTRAST = 70
# Smaller components are dust.
_MIN_AREA = 4
_MIN_LETTER_SIDE = 3
_MAX_LETTER_ASPECT = 2.5  # A longer component is taken for letters that touch, so its shorter side is their height.
_MAX_WEIGHTED_SIDE = 12  # The cap keeps a frame or a photograph from outweighing the letters.


class InkAnalysis:
    """The connected components of a grey page that are darker or lighter than their surroundings.

    `mask` is 1 where there is ink, at `scale` times the page's size. All the rest is in the page's pixels.
    `components` has a row of left, top, width and height for each component, and `solidity` the share of that box
    which it fills. `letter_size` is the shorter side of a typical one, which is about half the font size in any
    orientation, and 0 on a blank page. `small_letter_size` is the same for the page's small text, and
    `small_letter_height` is the longer side of that text's letters.
    """

    def __init__(self, pixels: Array) -> None:
        halvings = max(math.ceil(math.log(pixels.size / _MAX_PIXELS, 4)), 0)
        self._analyze(pixels, 0.5**halvings)
        while halvings > 1 and self.letter_size * self.scale < _MIN_RESOLVED_SIDE:
            halvings -= 1
            if pixels.size / 4**halvings <= _MAX_SMALL_PRINT_PIXELS:
                self._analyze(pixels, 0.5**halvings)

    def _analyze(self, pixels: Array, scale: float) -> None:
        height, width = pixels.shape
        self.scale = scale
        small = resize(pixels, width * self.scale, height * self.scale)
        paper = estimate_background(small)
        contrast = cv2.absdiff(small, paper)
        otsu = cv2.threshold(contrast, 0, 1, cv2.THRESH_OTSU)[0]
        self.mask = cv2.threshold(contrast, max(min(otsu, _MAX_CONTRAST), _MIN_CONTRAST), 1, cv2.THRESH_BINARY)[1]
        self.dark_on_light = cv2.mean(small, self.mask)[0] <= cv2.mean(paper, self.mask)[0]
        stats = _component_stats(self.mask)
        stats = stats[stats[:, cv2.CC_STAT_AREA] >= _MIN_AREA]
        self.components = stats[:, :4] / self.scale
        self.solidity = stats[:, cv2.CC_STAT_AREA] / stats[:, 2:4].prod(axis=1)
        letters = stats[stats[:, 2:4].min(axis=1) >= _MIN_LETTER_SIDE, 2:4]
        sides = letters.min(axis=1)
        lengths = letters.max(axis=1)
        self.letter_size = 0.0
        self.small_letter_size = 0.0
        self.small_letter_height = 0.0
        if sides.size:
            weights = np.minimum(sides, _MAX_WEIGHTED_SIDE) ** 2
            self.letter_size = weighted_quantile(sides, weights, quantile=0.5) / self.scale
            self.small_letter_size = weighted_quantile(sides, weights, quantile=0.25) / self.scale
            heights = np.where(lengths > _MAX_LETTER_ASPECT * sides, sides, lengths)
            self.small_letter_height = weighted_quantile(heights, weights, quantile=0.25) / self.scale

    @property
    def centres(self) -> Array:
        centres: Array = self.components[:, :2] + self.components[:, 2:] / 2
        return centres

    def select(self, chosen: Array) -> "InkAnalysis":
        """Return a copy with only the components that are flagged."""
        selection = copy.copy(self)
        selection.components = self.components[chosen]
        selection.solidity = self.solidity[chosen]
        return selection


def _component_stats(mask: Array) -> Array:
    """Return OpenCV's statistics of each component. Its labels take 4 bytes a pixel, so a large mask goes in strips."""
    strips = []
    step = math.ceil(len(mask) / max(mask.size // _MAX_PIXELS, 1))
    for top in range(0, len(mask), step):
        stats = cv2.connectedComponentsWithStats(mask[top : top + step])[2][1:]
        stats[:, cv2.CC_STAT_TOP] += top
        strips.append(stats)
    return np.vstack(strips)
