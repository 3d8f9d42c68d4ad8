"""Rewrite the part of the detector that stays in floating point, so that it gives the same output for less CPU."""

import numpy as np
from onnx import helper

from training.graph import Graph

_SCALE = 4  # The two transposed convolutions each double the sides.
_LAST_NODES = 6  # They are each followed by a bias and an activation.


def simplify_head(graph: Graph) -> str:
    """Return the name of the new output."""
    _shorten_gates(graph)
    return _replace_transposed_convolutions(graph)


def _shorten_gates(graph: Graph) -> None:
    """Turn x + x * gate into x * (gate + 1), which passes over x once."""
    graph.constants["one"] = np.array(1, np.float32)
    for index in range(len(graph.nodes) - 1):
        product, total = graph.nodes[index : index + 2]
        if (product.op_type, total.op_type) == ("Mul", "Add") and total.input == [product.input[0], product.output[0]]:
            source, gate = product.input
            graph.nodes[index : index + 2] = [
                helper.make_node("Add", [gate, "one"], product.output),
                helper.make_node("Mul", [source, product.output[0]], total.output),
            ]


def _replace_transposed_convolutions(graph: Graph) -> str:
    """Their kernels do not overlap, so pointwise convolutions can give each pixel's 16 results as channels."""
    first, first_bias, _, second, second_bias, _ = graph.nodes[-_LAST_NODES:]
    constants = graph.constants
    widen = constants[first.input[1]]  # Its axes are the input, the output, the row and the column.
    narrow = constants[second.input[1]][:, 0]
    weights = widen.transpose(2, 3, 1, 0).reshape(-1, len(widen), 1, 1)
    hidden = graph.add("Conv", first.input[0], weights, np.tile(constants[first_bias.input[1]].ravel(), _SCALE))
    same = np.eye(2, dtype=np.float32)
    weights = np.einsum("ay,bx,cij->aibjyxc", same, same, narrow).reshape(_SCALE**2, -1, 1, 1)
    bias = np.tile(constants[second_bias.input[1]].ravel(), _SCALE**2)
    logits = graph.add("Conv", graph.add("Relu", hidden), weights, bias)
    return graph.add("DepthToSpace", graph.add("Sigmoid", logits), blocksize=_SCALE)
