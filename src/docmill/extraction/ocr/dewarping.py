"""Redraw the text of a photographed page as a scanner would have seen it."""

import math

import cv2
import numpy as np

from docmill.extraction.ocr.baselines import Baseline
from docmill.extraction.ocr.column_slant import fit_column_slant
from docmill.extraction.ocr.deskewed_page import DeskewedPage
from docmill.extraction.ocr.lighting import even_light
from docmill.extraction.ocr.line_box import LineBox
from docmill.extraction.ocr.pixels import Array, resize
from docmill.extraction.ocr.surface import Surface

_MARGIN = 6  # In cap heights. The detector may have missed a faint line beside the others.

# Small print is enlarged, so that interpolation does not blur it. Large print is reduced, to save memory.
_MIN_CAP_HEIGHT = 22
_MAX_CAP_HEIGHT = 36
_MAX_PIXELS = 12_000_000
_MAX_SIDE = 32_000  # This is about OpenCV's limit.
_GRID_STEP = 16  # The mapping is computed at this distance in pixels, and interpolated between.
_STRIP_HEIGHT = 16 * _GRID_STEP  # The mapping takes 8 bytes a pixel, so it is made for one strip at a time.


class DewarpedImage:
    """The part of an image that has text, with level rows and upright columns."""

    def __init__(self, page: DeskewedPage, surface: Surface, baselines: list[Baseline], boxes: list[LineBox]) -> None:
        self._page = page
        self._surface = surface
        ends = surface.to_level(np.vstack([line.ends for line in baselines])).reshape(-1, 2, 2)
        self._columns = fit_column_slant(ends, surface.cap_height)
        corners = page.from_image(np.vstack([box.corners() for box in boxes]))
        corners = self._columns.to_upright(surface.to_level(corners))
        margin = _MARGIN * surface.cap_height
        self._origin = corners.min(axis=0) - margin
        size = np.ptp(corners, axis=0) + 2 * margin
        scale = min(max(surface.cap_height, _MIN_CAP_HEIGHT), _MAX_CAP_HEIGHT) / surface.cap_height
        self._scale = min(scale, math.sqrt(_MAX_PIXELS / size.prod()), _MAX_SIDE / size.max())
        self._size = np.ceil(size * self._scale / _GRID_STEP).astype(int) * _GRID_STEP

    def to_image(self, points: Array) -> Array:
        """Convert points of the dewarped image to those of the original."""
        slanted = self._columns.to_slanted(points / self._scale + self._origin)
        return self._page.to_image(self._surface.to_bent(slanted))

    def render(self, image: Array, *, dark_on_light: bool) -> Array:
        """Return the dewarped pixels, black on evenly white paper."""
        reduction = min(self._scale, 1)
        source = resize(image, image.shape[1] * reduction, image.shape[0] * reduction) if reduction < 1 else image
        stretch = np.divide(source.shape, image.shape)[::-1]
        width, height = self._size.tolist()
        pixels = np.empty((height, width), np.uint8)
        for top in range(0, height, _STRIP_HEIGHT):
            strip = pixels[top : top + _STRIP_HEIGHT]
            # The grid has a further cell on each side, since OpenCV does not extrapolate.
            xs = np.arange(-_GRID_STEP / 2, width + _GRID_STEP, _GRID_STEP)
            ys = np.arange(-_GRID_STEP / 2, len(strip) + _GRID_STEP, _GRID_STEP) + top
            grid = np.dstack(np.meshgrid(xs, ys))
            coarse = self.to_image(grid.reshape(-1, 2)).reshape(grid.shape) * stretch - 1 / 2
            mapping = cv2.resize(coarse.astype(np.float32), None, fx=_GRID_STEP, fy=_GRID_STEP)
            x, y = cv2.split(mapping[_GRID_STEP:-_GRID_STEP, _GRID_STEP:-_GRID_STEP])
            strip[:] = cv2.remap(source, x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        return even_light(pixels if dark_on_light else 255 - pixels, self._surface.cap_height * self._scale)
