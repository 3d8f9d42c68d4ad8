"""Find a page's ink and the size of its letters. Both backends need these before they start."""

import math

import cv2
import numpy as np

from docmill.extraction.ocr.pixels import Array, estimate_background, resize, weighted_quantile

_MAX_PIXELS = 3_000_000  # A larger page is halved until it fits, to bound the cost.
# Otsu's threshold is kept within these grey levels: below is paper grain, and above would lose pale text.
_MIN_CONTRAST = 20
_MAX_CONTRAST = 70
# Smaller components are dust.
_MIN_AREA = 4
_MIN_LETTER_SIDE = 3
_MAX_WEIGHTED_SIDE = 12  # The cap keeps a frame or a photograph from outweighing the letters.


class InkAnalysis:
    """The connected components of a grey page that are darker or lighter than their surroundings.

    `mask` is 1 where there is ink, at `scale` times the page's size. All the rest is in the page's pixels.
    `components` has a row of left, top, width and height for each component. `letter_size` is the shorter side of a
    typical one, which is about half the font size in any orientation, and 0 on a blank page. `small_letter_size` is
    the same for the page's small text.
    """

    def __init__(self, pixels: Array) -> None:
        height, width = pixels.shape
        halvings = max(math.ceil(math.log(pixels.size / _MAX_PIXELS, 4)), 0)
        self.scale = 0.5**halvings
        small = resize(pixels, width * self.scale, height * self.scale)
        paper = estimate_background(small)
        contrast = cv2.absdiff(small, paper)
        otsu = cv2.threshold(contrast, 0, 1, cv2.THRESH_OTSU)[0]
        self.mask = cv2.threshold(contrast, max(min(otsu, _MAX_CONTRAST), _MIN_CONTRAST), 1, cv2.THRESH_BINARY)[1]
        self.dark_on_light = cv2.mean(small, self.mask)[0] <= cv2.mean(paper, self.mask)[0]
        stats = cv2.connectedComponentsWithStats(self.mask)[2][1:]
        stats = stats[stats[:, cv2.CC_STAT_AREA] >= _MIN_AREA]
        self.components = stats[:, :4] / self.scale
        sides = np.sort(stats[:, 2:4].min(axis=1))
        sides = sides[sides >= _MIN_LETTER_SIDE]
        self.letter_size = 0.0
        self.small_letter_size = 0.0
        if sides.size:
            weights = np.minimum(sides, _MAX_WEIGHTED_SIDE) ** 2
            self.letter_size = weighted_quantile(sides, weights, quantile=0.5) / self.scale
            self.small_letter_size = weighted_quantile(sides, weights, quantile=0.25) / self.scale
