"""Load PP-OCR models into ONNX Runtime sessions, after rewriting them in memory so that they run faster."""

import re
from pathlib import Path

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import numpy_helper
from onnxruntime import InferenceSession, SessionOptions

from docmill.core.errors import ConfigError
from docmill.extraction.ocr.pixels import Array
from docmill.extraction.ocr.quantization import quantize

_IDEOGRAPHIC = re.compile("[\u2e80-\ua4cf\uf900-\ufaff\ufe30-\uffef\U00020000-\U0003ffff]")
_SYMBOLS = re.compile("[\u2190-\u2bff\U0001f000-\U0001ffff]")
_USEFUL_SYMBOLS = "←↑→↓−√∞≈≠≤≥⌀■□▪▲▶▼◆○●★☐☑☒✓✔✘"
# Training left dead channels with weights near 1e-40. Processors are very slow with such denormal numbers.
_MIN_WEIGHT = 1e-12
_LOG_ONLY_FATAL = 4


def load_detector(path: Path) -> InferenceSession:
    return _start_session(_load(path))


def load_recognizer(path: Path, *, ideographs: bool, fast: bool = False) -> tuple[InferenceSession, list[str]]:
    """Return a session and the text of each of its classes. A `fast` one is quantized, and takes any line height."""
    model = _load(path)
    characters = next((entry.value.splitlines() for entry in model.metadata_props if entry.key == "character"), None)
    if characters is None:
        raise ConfigError(
            f"The recognizer {path} does not list its characters. Use a model that was converted for RapidOCR: "
            "those have the list in their metadata, under 'character'."
        )
    # The first class is the CTC blank.
    classes = _prune_output_layer(model.graph, ["", *characters, " "], ideographs=ideographs)
    if fast:
        _allow_any_height(model.graph)
        quantize(model)
    return _start_session(model), classes


def run(session: InferenceSession, pixels: Array) -> Array:
    """Run a model on one grey image. The models expect three channels, with values from -1 to 1."""
    batch = np.repeat((pixels.astype(np.float32) / (255 / 2) - 1)[None, None], 3, axis=1)
    output: Array = session.run(None, {session.get_inputs()[0].name: batch})[0][0]
    return output


def _prune_output_layer(graph: onnx.GraphProto, classes: list[str], *, ideographs: bool) -> list[str]:
    """Remove the classes that will not be needed, which are most of them. Return the others."""
    weights_and_bias = [tensor for tensor in graph.initializer if tensor.dims[-1:] == [len(classes)]]
    if len(weights_and_bias) != 2:
        return classes
    kept = [
        index
        for index, text in enumerate(classes)
        if (ideographs or not _IDEOGRAPHIC.match(text)) and (text in _USEFUL_SYMBOLS or not _SYMBOLS.match(text))
    ]
    for tensor in weights_and_bias:
        tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor)[..., kept], tensor.name))
    graph.output[0].type.tensor_type.ClearField("shape")
    graph.ClearField("value_info")
    return [classes[index] for index in kept]


def _allow_any_height(graph: onnx.GraphProto) -> None:
    """Lines must be 48 pixels high only because one layer averages exactly three rows. Make it average all rows."""
    index, pool = next((index, node) for index, node in enumerate(graph.node) if node.op_type == "AveragePool")
    mean = onnx.helper.make_node("ReduceMean", [pool.input[0]], ["mean_of_rows"], axes=[2])
    pool.input[0] = "mean_of_rows"
    for attribute in pool.attribute:
        if attribute.name in ("kernel_shape", "strides"):
            attribute.ints[0] = 1
    graph.node.insert(index, mean)
    graph.input[0].type.tensor_type.shape.dim[2].dim_param = "height"


def _load(path: Path) -> onnx.ModelProto:
    try:
        model = onnx.load(path)
        onnx.checker.check_model(model)
    except (DecodeError, onnx.checker.ValidationError) as error:
        raise ConfigError(f"The OCR model {path} is damaged, or not in the ONNX format. Get a new copy.") from error
    for tensor in model.graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT:
            weights = numpy_helper.to_array(tensor)
            if weights.ndim > 1 and (dead := np.abs(weights) < _MIN_WEIGHT).any():
                tensor.raw_data = np.where(dead, np.float32(0), weights).tobytes()
                tensor.ClearField("float_data")
    return model


def _start_session(model: onnx.ModelProto) -> InferenceSession:
    options = SessionOptions()
    options.intra_op_num_threads = 1
    options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # A memory plan helps only if the input's shape repeats.
    options.log_severity_level = _LOG_ONLY_FATAL
    return InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
