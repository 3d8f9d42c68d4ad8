"""Dynamic int8 quantization of the blocks in which a PP-OCRv6 model spends its time."""

from collections.abc import Iterator

import numpy as np
import onnx
from onnx import helper, numpy_helper

from docmill.extraction.ocr.pixels import Array

# A block expands the channels, adds a bias, applies GELU (five nodes), projects the channels back, and adds a bias.
_BLOCK = ["Conv", "Add", "Div", "Erf", "Add", "Mul", "Mul", "Conv", "Add"]
_ONNX_RUNTIME_DOMAIN = "com.microsoft"
# Without VNNI, x86 adds pairs of products in 16 bits, which larger weights could overflow.
_MAX_WEIGHT = 64
_EPSILON = 1e-12  # This avoids a division by zero in a dead channel.


def quantize(model: onnx.ModelProto) -> None:
    """Quantize only the pointwise convolutions. The others cost little, and lose accuracy if they are rounded."""
    graph = model.graph
    _drop_identities(graph)
    weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    old = list(graph.node)
    index = 0
    new: list[onnx.NodeProto] = []
    while index < len(old):
        block = old[index : index + len(_BLOCK)]
        if [node.op_type for node in block] == _BLOCK:
            new += _quantized_block(graph, block, weights)
            index += len(_BLOCK)
        else:
            new.append(old[index])
            index += 1
    graph.ClearField("node")
    graph.node.extend(new)
    used = {name for node in new for name in node.input}
    for index in reversed(range(len(graph.initializer))):
        if graph.initializer[index].name not in used:
            del graph.initializer[index]
    model.opset_import.append(helper.make_opsetid(_ONNX_RUNTIME_DOMAIN, 1))


def _drop_identities(graph: onnx.GraphProto) -> None:
    source_of: dict[str, str] = {}
    kept = []
    for node in graph.node:
        node.input[:] = [source_of.get(name, name) for name in node.input]
        if node.op_type == "Identity" and node.output[0] != graph.output[0].name:
            source_of[node.output[0]] = node.input[0]
        else:
            kept.append(node)
    graph.ClearField("node")
    graph.node.extend(kept)


def _quantized_block(
    graph: onnx.GraphProto, block: list[onnx.NodeProto], weights: dict[str, Array]
) -> Iterator[onnx.NodeProto]:
    """With the channels last, a pointwise convolution is a matrix multiplication."""
    name = block[-1].output[0]

    def matmul(source: str, target: str, convolution: onnx.NodeProto, bias: onnx.NodeProto) -> onnx.NodeProto:
        matrix = weights[convolution.input[1]][:, :, 0, 0].T
        scales = np.maximum(np.abs(matrix).max(axis=0), _EPSILON) / _MAX_WEIGHT
        constants = {
            f"{target}.matrix": np.rint(matrix / scales).astype(np.int8),
            f"{target}.scales": scales,
            f"{target}.zero": np.zeros((), np.int8),
            f"{target}.bias": weights[bias.input[1]].ravel(),
        }
        graph.initializer.extend(numpy_helper.from_array(value, key) for key, value in constants.items())
        return helper.make_node("DynamicQuantizeMatMul", [source, *constants], [target], domain=_ONNX_RUNTIME_DOMAIN)

    yield helper.make_node("Transpose", [block[0].input[0]], [f"{name}.in"], perm=[0, 2, 3, 1])
    yield matmul(f"{name}.in", f"{name}.expanded", *block[:2])
    yield helper.make_node("Gelu", [f"{name}.expanded"], [f"{name}.activated"], domain=_ONNX_RUNTIME_DOMAIN)
    yield matmul(f"{name}.activated", f"{name}.out", *block[-2:])
    yield helper.make_node("Transpose", [f"{name}.out"], [name], perm=[0, 3, 1, 2])
