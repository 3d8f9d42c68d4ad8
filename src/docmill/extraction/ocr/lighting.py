"""Even out the light on a photographed page."""

import cv2
import numpy as np

from docmill.extraction.ocr.line_box import LineBox
from docmill.extraction.ocr.line_crop import LineCrop, crop_line
from docmill.extraction.ocr.pixels import Array, kernel, resize

_PAPER_KERNEL = 1.5  # In cap heights. This is wider than any stroke, and narrow enough to follow a shadow's edge.
_PAPER_REDUCTION = 3  # The light is measured on a copy that is this much smaller, which averages out the noise.
_CAP_HEIGHT = 0.55  # As a share of a detected box's height.
_MAX_SHADOW_BRIGHTNESS = 0.8  # Relative to the brightest paper under the same line.


def even_light(pixels: Array, cap_height: float) -> Array:
    """Make the paper white, in place. The paper is what remains when all that is as thin as a stroke is removed."""
    height, width = pixels.shape
    side = round(_PAPER_KERNEL * cap_height / _PAPER_REDUCTION) | 1
    small = resize(pixels, width / _PAPER_REDUCTION, height / _PAPER_REDUCTION)
    paper = resize(cv2.morphologyEx(small, cv2.MORPH_CLOSE, kernel(side, side)), width, height)
    return cv2.divide(pixels, np.maximum(paper, 1, out=paper), dst=pixels, scale=255)


def crop_without_shadow(box: LineBox, image: Array) -> LineCrop | None:
    """Crop a line that the edge of a shadow crosses, which can look like white print. Return None for other lines."""
    paper = box.crop(image).max(axis=0)
    if paper.min() > _MAX_SHADOW_BRIGHTNESS * paper.max():
        return None
    around = box.surroundings()
    crop = crop_line(box.centred_in(around), even_light(around.crop(image), _CAP_HEIGHT * box.height))
    if crop is None:
        return None
    x, y = around.point(crop.box.x, crop.box.y)
    return crop._replace(box=crop.box._replace(x=x, y=y, angle=crop.box.angle + around.angle))
