"""RapidOCR's detector and recogniser, fed with grey pixels at sizes of our choosing."""

from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from rapidocr import EngineType
from rapidocr.ch_ppocr_det import TextDetector
from rapidocr.ch_ppocr_rec import TextRecognizer
from rapidocr.inference_engine.onnxruntime import OrtInferSession
from rapidocr.utils.log import logger

from docmill.extraction.ocr import models
from docmill.extraction.ocr.engines import Engine, model_files
from docmill.extraction.ocr.languages import IDEOGRAPHIC
from docmill.extraction.ocr.lines import Line
from docmill.extraction.ocr.page import Array, resize
from docmill.extraction.ocr.spelling import Alphabet, Letter
from docmill.extraction.ocr.strips import Strip

_BAND_PIXELS = 1_000_000  # the most that the detector sees at once, which bounds its memory
_OVERLAP = 32
_BLANK_KEPT = 12  # pixels on each side of ink


class View(NamedTuple):
    """How a strip is shown to the recogniser. It writes one symbol for every 8 columns, and needs two for a letter."""

    height: int
    margin: float  # above and below the capitals, as a share of their height
    columns_per_stroke: float
    columns_per_size: tuple[float, float]  # the least and the most for a length equal to the capitals' height


QUICK = View(32, 0.36, 12, (20, 40))
CAREFUL = View(48, 0.42, 14, (27, 44))


class _Settings(dict[str, Any]):
    """RapidOCR reads its settings both as keys and as attributes."""

    __getattr__ = dict.__getitem__


class Networks:
    """Given sessions of ours, RapidOCR has no cause to download anything."""

    def __init__(self, engine: Engine) -> None:
        logger.setLevel("ERROR")
        detector, recogniser = model_files(Path(engine.folder))
        ideographs = not IDEOGRAPHIC.isdisjoint(engine.languages)
        # Low lines are only known to do for the Latin letters of this model.
        self.has_quick_view = recogniser.name == "PP-OCRv6_rec_small.onnx" and not ideographs
        self._detector = TextDetector(
            _Settings(
                engine_type=EngineType.ONNXRUNTIME,
                session=models.load_detector(detector),
                box_thresh=0.4,
                use_dilation=False,
                max_candidates=1 << 30,  # the default drops lines past the thousandth without a word
            )
        )
        self._recogniser = TextRecognizer(
            _Settings(
                engine_type=EngineType.ONNXRUNTIME,
                session=models.load_recogniser(recogniser, ideographs=ideographs),
                lang_type="ch",
                rec_batch_num=1,
                rec_img_shape=(3, CAREFUL.height, 320),
            )
        )
        self._sessions = {CAREFUL: self._recogniser.session}
        if self.has_quick_view:
            quick = models.load_recogniser(recogniser, ideographs=False, quick=True)
            self._sessions[QUICK] = OrtInferSession(_Settings(session=quick))
        self._alphabet = Alphabet(self._recogniser.postprocess_op.character, engine.languages)

    def detect(self, page: Array, scale: float) -> list[Line]:
        """The lines on a page, found in a copy at `scale` from which the wide blank spaces are cut out."""
        small = resize(page, page.shape[1] * scale, page.shape[0] * scale)
        edges = cv2.morphologyEx(small, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
        rows, columns = (
            np.flatnonzero(cv2.dilate(edges.max(axis=axis)[:, None], np.ones((2 * _BLANK_KEPT + 1, 1))) > 12)
            for axis in (1, 0)
        )
        if not rows.size:
            return []
        heat = np.zeros(small.shape, np.float32)
        heat[np.ix_(rows, columns)] = self._heat(small[np.ix_(rows, columns)])
        boxes, _ = self._detector.postprocess_op(heat[None, None], page.shape)
        return [Line.around(box.astype(float)) for box in boxes]

    def _heat(self, pixels: Array) -> Array:
        """For each pixel, the probability that it lies in the core of a line."""
        height, width = pixels.shape
        pixels = np.pad(pixels, ((0, -height % 32), (0, -width % 32)), constant_values=np.median(pixels[::4, ::4]))
        step = max(_BAND_PIXELS // width // 32, 4) * 32
        bands = []
        for top in range(0, height, step):
            start = max(top - _OVERLAP, 0)
            heat = self._detector.session(_tensor(pixels[start : top + step + _OVERLAP]))[0, 0]
            bands.append(heat[top - start : top - start + step])
        return np.vstack(bands)[:height, :width]

    def recognise(self, strip: Strip, view: View, left: float, right: float) -> list[Letter]:
        """The letters between two columns of a strip."""
        margin, side = round(view.margin * strip.size), 0.3 * strip.size
        start, end = max(round(left - side), 0), min(round(right + side), len(strip.inked))
        pixels = strip.pixels[max(strip.top - margin, 0) : strip.baseline + margin, start:end]
        least, most = (columns / strip.size for columns in view.columns_per_size)
        scale = min(max(view.columns_per_stroke * strip.strokes / (strip.right - strip.left), least), most)
        pixels = resize(pixels, max(round((end - start) * scale / 8), 3) * 8, view.height)
        probabilities = self._sessions[view](_tensor(cv2.normalize(pixels, pixels, 0, 255, cv2.NORM_MINMAX)))[0]
        return self._alphabet.decode(probabilities, start, end)


def _tensor(pixels: Array) -> Array:
    return np.repeat((pixels.astype(np.float32) / 127.5 - 1)[None, None], 3, axis=1)
