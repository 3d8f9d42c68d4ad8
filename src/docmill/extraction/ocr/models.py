"""Load PP-OCR models into ONNX Runtime, rewritten in memory so that they run faster."""

import re
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from google.protobuf.message import DecodeError
from onnx import numpy_helper

from docmill.core.errors import ConfigError
from docmill.extraction.ocr.quantising import quantise

_IDEOGRAPHIC = re.compile("[\u2e80-\ua4cf\uf900-\ufaff\ufe30-\uffef\U00020000-\U0003ffff]")
_SYMBOLS = re.compile("[\u2190-\u2bff\U0001f000-\U0001ffff]")
_USEFUL_SYMBOLS = "←↑→↓−√∞≈≠≤≥⌀■□▪▲▶▼◆○●★☐☑☒✓✔✘"


def load_detector(path: Path) -> onnxruntime.InferenceSession:
    return _session(_load(path))


def load_recogniser(path: Path, *, ideographs: bool, quick: bool = False) -> onnxruntime.InferenceSession:
    """A `quick` one takes lines of any height, and computes with 8-bit integers."""
    model = _load(path)
    entry = next((entry for entry in model.metadata_props if entry.key == "character"), None)
    if entry is None:
        raise ConfigError(
            f"The recogniser {path} does not list its characters. Use a model that was converted for RapidOCR: "
            "those have the list in their metadata, under 'character'."
        )
    characters = entry.value.splitlines()
    kept = [
        index
        for index, character in enumerate(characters)
        if (ideographs or not _IDEOGRAPHIC.match(character))
        and (character in _USEFUL_SYMBOLS or not _SYMBOLS.match(character))
    ]
    # Class 0 is CTC's blank and the last is the space.
    classes = [0, *(index + 1 for index in kept), len(characters) + 1]
    output_layer = [tensor for tensor in model.graph.initializer if tensor.dims[-1:] == [len(characters) + 2]]
    if len(output_layer) == 2:
        for tensor in output_layer:
            tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor)[..., classes], tensor.name))
        entry.value = "\n".join(characters[index] for index in kept)
        model.graph.output[0].type.tensor_type.ClearField("shape")
        model.graph.ClearField("value_info")
    if quick:
        _free_height(model.graph)
        quantise(model)
    return _session(model)


def _free_height(graph: onnx.GraphProto) -> None:
    """Lines are 48 pixels high only because one layer averages exactly three rows. Let it average all that it gets."""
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
            # Training left dead channels with weights near 1e-40. Such numbers take the processor's slow path.
            if weights.ndim > 1 and (dead := np.abs(weights) < 1e-12).any():
                tensor.raw_data = np.where(dead, np.float32(0), weights).tobytes()
                tensor.ClearField("float_data")
    return model


def _session(model: onnx.ModelProto) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
