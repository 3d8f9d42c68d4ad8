"""Load models into ONNX Runtime, and run them."""

from functools import lru_cache
from pathlib import Path

import numpy as np
from onnxruntime import InferenceSession, SessionOptions
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidArgument, InvalidGraph, InvalidProtobuf

from docmill.core.errors import ConfigError
from docmill.extraction.ocr.pixels import Array

_LOG_ONLY_FATAL = 4


@lru_cache(maxsize=4)
def load_model(path: Path) -> InferenceSession:
    """Return the model's session. All languages share it, so tenants can have their own at no cost."""
    options = SessionOptions()
    options.intra_op_num_threads = 1
    options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # A memory plan helps only if the input's shape repeats.
    options.log_severity_level = _LOG_ONLY_FATAL
    # PaddlePaddle's models have dead channels with weights near 1e-40. Processors are very slow with such numbers.
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    try:
        return InferenceSession(path, options, providers=["CPUExecutionProvider"])
    except (Fail, InvalidArgument, InvalidGraph, InvalidProtobuf) as error:
        raise ConfigError(f"The OCR model {path} is damaged, or not in the ONNX format. Get a new copy.") from error


def recognizer_classes(session: InferenceSession, path: Path) -> list[str]:
    """Return the text of each of a recognizer's classes. The first is the CTC blank, and the last is the space."""
    characters = session.get_modelmeta().custom_metadata_map.get("character", "").splitlines()
    return ["", *(characters or _characters_beside(path)), " "]


def run(session: InferenceSession, pixels: Array) -> Array:
    """Run a model on one grey image. The built-in models take bytes, and PaddlePaddle's three channels from -1 to 1."""
    [model_input] = session.get_inputs()
    if model_input.type == "tensor(uint8)":
        batch = pixels[None, :, :, None]
    else:
        batch = np.repeat((pixels.astype(np.float32) / (255 / 2) - 1)[None, None], 3, axis=1)
    output: Array = session.run(None, {model_input.name: batch})[0][0]
    return output


def _characters_beside(path: Path) -> list[str]:
    import yaml  # Only PaddlePaddle's own exports need this, and OCR starts faster without it.

    try:
        # The base loader keeps every entry a string, where the others would take 0 for a number.
        return list(yaml.load(path.with_suffix(".yml").read_bytes(), yaml.BaseLoader)["PostProcess"]["character_dict"])
    except (OSError, yaml.YAMLError, LookupError, TypeError) as error:
        raise ConfigError(
            f"The recognizer {path} does not list its characters. RapidOCR's models have them in their metadata, and "
            f"PaddlePaddle's have them under PostProcess.character_dict in {path.stem}.yml, which must lie beside it."
        ) from error
