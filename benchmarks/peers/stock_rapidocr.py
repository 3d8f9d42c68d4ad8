"""Usage: stock_rapidocr.py OUT_DIR IMAGE... RapidOCR with its default settings, on one thread and offline."""

import os
import sys
from pathlib import Path

os.environ |= {"ORT_DISABLE_TELEMETRY": "1", "OPENBLAS_NUM_THREADS": "1"}

import cv2
import rapidocr

cv2.setNumThreads(1)
models = Path(rapidocr.__file__).with_name("models")
settings = {f"{part}.model_path": str(next(models.glob(f"*_{part.lower()}_*"))) for part in ("Det", "Cls", "Rec")}
settings |= {f"EngineConfig.onnxruntime.{kind}_op_num_threads": 1 for kind in ("intra", "inter")}
engine = rapidocr.RapidOCR(params=settings | {"Global.log_level": "error"})
for file in map(Path, sys.argv[2:]):
    Path(sys.argv[1], f"{file.stem}.txt").write_text("\n".join(engine(file).txts or ()), encoding="utf-8")
