"""Rewrite the blocks in which a PP-OCRv6 network spends its time, so that they multiply 8-bit integers."""

from collections.abc import Iterator

import numpy as np
import onnx
from onnx import helper, numpy_helper

from docmill.extraction.ocr.page import Array

# Widen, add a bias, GELU, narrow, add a bias.
_BLOCK = ["Conv", "Add", "Div", "Erf", "Add", "Mul", "Mul", "Conv", "Add"]
_ORT = "com.microsoft"
# Without VNNI, x86 adds pairs of products in 16 bits, which larger weights could overflow.
_LARGEST_WEIGHT = 64


def quantise(model: onnx.ModelProto) -> None:
    """Only the pointwise convolutions are touched: the others cost little, and do not bear rounding."""
    graph = model.graph
    _drop_identities(graph)
    weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    old, index = list(graph.node), 0
    new: list[onnx.NodeProto] = []
    while index < len(old):
        block = old[index : index + len(_BLOCK)]
        if [node.op_type for node in block] == _BLOCK:
            new += _block(graph, block, weights)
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
    model.opset_import.append(helper.make_opsetid(_ORT, 1))


def _drop_identities(graph: onnx.GraphProto) -> None:
    same: dict[str, str] = {}
    kept = []
    for node in graph.node:
        node.input[:] = [same.get(name, name) for name in node.input]
        if node.op_type == "Identity" and node.output[0] != graph.output[0].name:
            same[node.output[0]] = node.input[0]
        else:
            kept.append(node)
    graph.ClearField("node")
    graph.node.extend(kept)


def _block(graph: onnx.GraphProto, block: list[onnx.NodeProto], weights: dict[str, Array]) -> Iterator[onnx.NodeProto]:
    """With the channels last, a pointwise convolution is a product of matrices."""
    name = block[-1].output[0]

    def product(source: str, target: str, convolution: onnx.NodeProto, bias: onnx.NodeProto) -> onnx.NodeProto:
        matrix = weights[convolution.input[1]][:, :, 0, 0].T
        scales = np.maximum(np.abs(matrix).max(axis=0), 1e-12) / _LARGEST_WEIGHT
        constants = {
            f"{target}.matrix": np.rint(matrix / scales).astype(np.int8),
            f"{target}.scales": scales,
            f"{target}.zero": np.zeros((), np.int8),
            f"{target}.bias": weights[bias.input[1]].ravel(),
        }
        graph.initializer.extend(numpy_helper.from_array(value, key) for key, value in constants.items())
        return helper.make_node("DynamicQuantizeMatMul", [source, *constants], [target], domain=_ORT)

    yield helper.make_node("Transpose", [block[0].input[0]], [f"{name}.in"], perm=[0, 2, 3, 1])
    yield product(f"{name}.in", f"{name}.wide", *block[:2])
    yield helper.make_node("Gelu", [f"{name}.wide"], [f"{name}.active"], domain=_ORT)
    yield product(f"{name}.active", f"{name}.out", *block[-2:])
    yield helper.make_node("Transpose", [f"{name}.out"], [name], perm=[0, 3, 1, 2])
