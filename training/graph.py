"""Small helpers for reading, building and running ONNX graphs."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnxruntime import InferenceSession, SessionOptions

from docmill.extraction.ocr.pixels import Array

ONNX_RUNTIME_DOMAIN = "com.microsoft"
_OPSETS = [helper.make_opsetid("", 11), helper.make_opsetid(ONNX_RUNTIME_DOMAIN, 1)]
_IR_VERSION = 8
# Training left dead channels with weights near 1e-40. Processors are very slow with such denormal numbers.
_MIN_WEIGHT = 1e-12


class Graph:
    """A list of nodes in execution order, and the constants that they use."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: dict[str, Array] = {}
        self.metadata: dict[str, str] = {}

    @classmethod
    def load(cls, path: Path) -> "Graph":
        """Read a model, without its Identity nodes and denormal weights."""
        model = onnx.load(path)
        graph = cls()
        graph.metadata = {entry.key: entry.value for entry in model.metadata_props}
        for tensor in model.graph.initializer:
            array = numpy_helper.to_array(tensor)
            graph.constants[tensor.name] = np.where(abs(array) < _MIN_WEIGHT, 0, array) if array.ndim > 1 else array
        source_of: dict[str, str] = {}
        for node in model.graph.node:
            node.input[:] = [source_of.get(name, name) for name in node.input]
            if node.op_type == "Identity":
                source_of[node.output[0]] = node.input[0]
            else:
                graph.nodes.append(node)
        return graph

    def add(self, operator: str, *inputs: str | Array, domain: str = "", **attributes: object) -> str:
        """Append a node and return its output's name. An input is a name or a constant."""
        output = f"t{len(self.nodes)}"
        names = [each if isinstance(each, str) else f"{output}.{index}" for index, each in enumerate(inputs)]
        self.constants |= {name: each for name, each in zip(names, inputs, strict=True) if not isinstance(each, str)}
        self.nodes.append(helper.make_node(operator, names, [output], domain=domain, **attributes))
        return output

    def to_model(self, inputs: dict[str, Array], outputs: Sequence[str]) -> onnx.ModelProto:
        """Return the part of the graph that computes `outputs` from tensors of the types and ranks of `inputs`."""
        needed = set(outputs)
        nodes = []
        for node in reversed(self.nodes):
            if node.output[0] in needed and node.output[0] not in inputs:
                nodes.insert(0, node)
                needed.update(node.input)
        graph = helper.make_graph(
            nodes,
            "docmill",
            [
                helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), [None] * array.ndim)
                for name, array in inputs.items()
            ],
            [helper.make_empty_tensor_value_info(name) for name in outputs],
            [numpy_helper.from_array(array, name) for name, array in self.constants.items() if name in needed],
        )
        model = helper.make_model(graph, ir_version=_IR_VERSION, opset_imports=_OPSETS)
        helper.set_model_props(model, self.metadata)
        return model

    def session(self, inputs: dict[str, Array], outputs: Sequence[str]) -> InferenceSession:
        options = SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False
        return InferenceSession(self.to_model(inputs, outputs).SerializeToString(), options)

    def evaluate(self, inputs: dict[str, list[Array]], outputs: Sequence[str]) -> list[list[Array]]:
        """Run a part of the graph on each sample. Return a list of the samples' values for each output."""
        samples = [dict(zip(inputs, values, strict=True)) for values in zip(*inputs.values(), strict=True)]
        session = self.session(samples[0], outputs)
        return [list(values) for values in zip(*(session.run(None, sample) for sample in samples), strict=True)]
