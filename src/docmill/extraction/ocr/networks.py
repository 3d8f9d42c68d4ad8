"""RapidOCR's detector and recogniser, fed with grey pixels at sizes of our choosing."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
from rapidocr import EngineType
from rapidocr.ch_ppocr_det import TextDetector
from rapidocr.ch_ppocr_rec import TextRecognizer
from rapidocr.utils.log import logger

from docmill.extraction.ocr import models
from docmill.extraction.ocr.engines import IDEOGRAPHIC_LANGUAGES, Engine, model_files
from docmill.extraction.ocr.lines import Line
from docmill.extraction.ocr.page import Array, resize
from docmill.extraction.ocr.spelling import Letter, decode
from docmill.extraction.ocr.strips import Strip


class _Settings(dict[str, Any]):
    """RapidOCR reads its settings both as keys and as attributes."""

    __getattr__ = dict.__getitem__


class Networks:
    """Given sessions of ours, RapidOCR has no cause to download anything."""

    def __init__(self, engine: Engine) -> None:
        logger.setLevel("ERROR")
        detector, recogniser = model_files(Path(engine.folder))
        ideographs = not IDEOGRAPHIC_LANGUAGES.isdisjoint(engine.languages)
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
                rec_img_shape=(3, 48, 320),
            )
        )

    def detect(self, page: Array, scale: float) -> list[Line]:
        height, width = (max(round(side * scale / 32), 1) * 32 for side in page.shape)
        heat = self._detector.session(_tensor(resize(page, width, height)))
        boxes, _ = self._detector.postprocess_op(heat, page.shape)
        return [Line.around(box.astype(float)) for box in boxes]

    def recognise(self, strip: Strip) -> list[Letter]:
        width = strip.pixels.shape[1]
        natural = width / (strip.baseline - strip.top)
        columns = min(max(12 * strip.strokes + 16, 18 * natural), 40 * natural)
        pixels = resize(strip.pixels, max(round(columns / 8), 2) * 8, 48)
        probabilities = self._recogniser.session(_tensor(cv2.normalize(pixels, pixels, 0, 255, cv2.NORM_MINMAX)))[0]
        return decode(probabilities, self._recogniser.postprocess_op.character, width)


def _tensor(pixels: Array) -> Array:
    return np.repeat((pixels.astype(np.float32) / 127.5 - 1)[None, None], 3, axis=1)
