"""The entry point of OCR: prepare an image, run a backend on it, and build the result."""

import math
import os
from functools import lru_cache
from typing import Protocol

import cv2
import numpy as np
from PIL import Image

from docmill.extraction.greyscale import to_greyscale
from docmill.extraction.ocr.deskewed_page import DeskewedPage
from docmill.extraction.ocr.dot_matrix import join_dots
from docmill.extraction.ocr.engines import Engine
from docmill.extraction.ocr.ink import InkAnalysis
from docmill.extraction.ocr.pixels import Array, resize
from docmill.extraction.ocr.result import Box, OcrResult, text_confidence
from docmill.settings.child_environment import LIBRARY_VARIABLES

_MAX_SIDE = 32_000  # OpenCV cannot rotate a larger image.
# A fax's pixels are two or four times as tall as they are wide. Other ratios of resolutions are errors in the file.
_MIN_PIXEL_ASPECT = 1.15
_MAX_PIXEL_ASPECT = 4.5


class OcrBackend(Protocol):
    """An OCR engine with its models loaded."""

    def recognize(self, pixels: Array, ink: InkAnalysis) -> DeskewedPage:
        """Return the words of a grey image that has some ink, in any orientation."""


def recognize_image(image: Image.Image, engine: Engine) -> OcrResult:
    """Return the words in an image of any mode and orientation. An engine is loaded once in each process."""
    cv2.setNumThreads(1)
    pixels = _square_pixels(image)
    pixels, ink = join_dots(pixels, InkAnalysis(pixels))
    page = _load_backend(engine).recognize(pixels, ink) if ink.letter_size else DeskewedPage(pixels.shape, 0)
    if page.unread:
        page.warn(f"{len(page.unread)} of {page.detected_lines} lines that look like print could not be read.")
    unread = np.array(page.unread).reshape(-1, 4, 2)
    corners = page.word_corners()
    return OcrResult(
        words=page.words,
        width=page.width,
        height=page.height,
        confidence=text_confidence(page.words),
        engine=engine.name,
        rotation=round(-math.degrees(page.angle), 2) % 360,
        warnings=(*page.warnings, *engine.page_warnings),
        source_boxes=dict(zip(page.words, _source_boxes(corners, pixels, image), strict=True)),
        source_corners=dict(zip(page.words, (corners * image.size / pixels.shape[::-1]).tolist(), strict=True)),
        unread_boxes=tuple(_source_boxes(unread, pixels, image)),
    )


def _source_boxes(corners: Array, pixels: Array, image: Image.Image) -> list[Box]:
    """Return the box in `image` around each group of four corners in `pixels`."""
    corners = np.clip(corners * image.size / pixels.shape[::-1], 0, image.size)
    return list(map(tuple, np.hstack([corners.min(axis=1), corners.max(axis=1)]).tolist()))


def _square_pixels(image: Image.Image) -> Array:
    """Return the image in grey, stretched so that its resolution is the same in both directions."""
    pixels = np.asarray(to_greyscale(image))
    width, height = map(float, image.size)
    x_dpi, y_dpi = map(float, image.info.get("dpi", (1, 1)))
    if x_dpi > 0 and y_dpi > 0 and _MIN_PIXEL_ASPECT < max(x_dpi / y_dpi, y_dpi / x_dpi) < _MAX_PIXEL_ASPECT:
        width *= max(y_dpi / x_dpi, 1)
        height *= max(x_dpi / y_dpi, 1)
    scale = min(_MAX_SIDE / max(width, height), 1)
    return pixels if scale == 1 and (width, height) == image.size else resize(pixels, width * scale, height * scale)


@lru_cache(maxsize=2)
def _load_backend(engine: Engine) -> OcrBackend:
    os.environ.update(LIBRARY_VARIABLES)
    # Each backend's libraries are slow to import, and read the environment when they are imported.
    if engine.name == "tesseract":
        from docmill.extraction.ocr.tesseract import TesseractBackend

        return TesseractBackend(engine)
    from docmill.extraction.ocr.rapid import RapidBackend

    return RapidBackend(engine)
