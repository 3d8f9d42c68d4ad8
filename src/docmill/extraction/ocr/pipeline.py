"""Read one picture with either engine."""

import math
import os
from functools import lru_cache
from typing import Protocol

import cv2
import numpy as np
from PIL import Image

from docmill.extraction.formats.image import grey
from docmill.extraction.ocr.engines import CHILD_ENVIRONMENT, RENDER_DPI, RENDER_MAX_SIDE, Engine
from docmill.extraction.ocr.page import Array, InkAnalysis, resize
from docmill.extraction.ocr.result import OcrResult
from docmill.extraction.ocr.upright import Upright

__all__ = ["RENDER_DPI", "RENDER_MAX_SIDE", "OcrResult", "recognize_image"]

_LONGEST_SIDE = 32_000  # OpenCV turns nothing larger


class OcrBackend(Protocol):
    def read(self, pixels: Array, survey: InkAnalysis) -> Upright: ...


def recognize_image(picture: Image.Image, engine: Engine) -> OcrResult:
    """The words in a picture of any mode, whichever way up it is. Engines are loaded once for each process."""
    cv2.setNumThreads(1)
    pixels = _square_pixels(picture)
    survey = InkAnalysis(pixels)
    page = _load(engine).read(pixels, survey) if survey.letter else Upright(pixels.shape, 0)
    stretch = np.array([[picture.width / pixels.shape[1]], [picture.height / pixels.shape[0]]])
    letters = sum(len(word.text) for word in page.words)
    return OcrResult(
        words=page.words,
        width=page.width,
        height=page.height,
        confidence=sum(word.confidence * len(word.text) for word in page.words) / letters if letters else 1.0,
        engine=engine.name,
        rotation=round(-math.degrees(page.angle), 2) % 360,
        warnings=(*page.warnings, *engine.page_warnings),
        source_size=picture.size,
        to_source=tuple((page.to_picture * stretch).ravel().tolist()),
        moved=page.moved,
    )


def _square_pixels(picture: Image.Image) -> Array:
    """A fax's pixels are twice as tall as they are wide. Resolutions further apart than any fax's are not believed."""
    pixels = np.asarray(grey(picture))
    width, height = map(float, picture.size)
    across, down = map(float, picture.info.get("dpi", (1, 1)))
    if across > 0 and down > 0 and 1.15 < max(across / down, down / across) < 4.5:
        width, height = width * max(down / across, 1), height * max(across / down, 1)
    scale = min(_LONGEST_SIDE / max(width, height), 1)
    return pixels if scale == 1 and (width, height) == picture.size else resize(pixels, width * scale, height * scale)


@lru_cache(maxsize=2)
def _load(engine: Engine) -> OcrBackend:
    os.environ.update(CHILD_ENVIRONMENT)
    if engine.name == "tesseract":
        from docmill.extraction.ocr.tesseract import Tesseract

        return Tesseract(engine)
    from docmill.extraction.ocr.rapid import Rapid

    return Rapid(engine)
