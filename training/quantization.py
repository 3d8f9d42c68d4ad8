"""Static int8 quantization of the backbone of a PP-OCRv6 model, in which nearly all of its time is spent.

The backbone is a stem of five convolutions, and then blocks like this:

    x = depthwise convolution, and in some blocks a squeeze-and-excitation gate
    y = project(GELU(expand(x))), plus x if the shapes agree

The new backbone keeps its activations in 8 bits, with the channels last, from the pixels to its last block. Each
channel has its own range, which is measured on sample images. `expand` and `project` are refitted by least squares, so
that from the new block's input they give the original block's values. That corrects some of the rounding before them.

Pruning the hidden channels as well does little harm on generated text, but much on real receipts, so none is done.
"""

from typing import NamedTuple

import numpy as np
import onnx
from onnx import helper

from docmill.extraction.ocr.pixels import Array
from training.graph import ONNX_RUNTIME_DOMAIN, Graph

INPUT = "pixels"
INPUTS = {INPUT: np.zeros((1, 1, 1, 1), np.uint8)}  # This shows the type and the rank.
_ORIGINAL_INPUT = "x"
_STEM_NODES = 17
_GATE = ["ReduceMean", "Conv", "Add", "Relu", "Conv", "Add", "HardSigmoid", "Mul"]
_FEED_FORWARD = ["Conv", "Add", "Div", "Erf", "Add", "Mul", "Mul", "Conv", "Add"]
_MAX_WEIGHT = 64  # Without VNNI, x86 adds pairs of products in 16 bits, which larger weights could overflow.
_MAX_DEPTHWISE_WEIGHT = 127
_MIN_WEIGHT_STEP = 1e-5  # A smaller step could overflow a dead channel's 32-bit bias.
_MIN_RELATIVE_RANGE = 0.05  # A channel that the samples hardly excite still gets this share of the median range.
_GELU_SLOPE = 1.702  # GELU(x) is close to x * sigmoid(1.702 * x), and ONNX Runtime has both steps in 8 bits.
_GELU_FLOOR = -4.0  # Below this, GELU is as good as 0.
_GELU_MINIMUM = -0.17
_GATE_HEADROOM = 1.2  # Real lines open a gate a little wider than the samples do.
_RANGE_QUANTILE = 0.998  # Clipping the rarest hidden values gives all the others finer steps.
_RIDGE = 0.01  # This holds the refitted weights near the original ones, which have seen real documents.
_ONE = np.array(1, np.float32)


class _Quantized(NamedTuple):
    """A tensor of the new graph, with its values on the samples. It stands for (values - zero) * scale."""

    name: str
    values: list[Array]
    scale: Array  # One for each channel. The graph itself only ever sees scales that are folded into weights.
    zero: int

    @property
    def arguments(self) -> tuple[str, Array, Array]:
        return self.name, _ONE, _byte(self.zero)

    def rows(self) -> Array:
        return (_rows(self.values).astype(np.float32) - self.zero) * self.scale


def quantize(original: Graph, samples: list[Array]) -> Graph:
    """Return a model that takes grey bytes shaped (1, height, width, 1)."""
    return _Quantization(original).run(samples)


class _Quantization:
    """Walks along the original graph and builds the new one, running both on the samples as it goes."""

    def __init__(self, original: Graph) -> None:
        self._original = original
        self._remaining = list(original.nodes)
        self._new = Graph()
        self._new.metadata = dict(original.metadata)

    def run(self, samples: list[Array]) -> Graph:
        normalized = [np.repeat(each[None, None].astype(np.float32) / 127.5 - 1, 3, axis=1) for each in samples]
        tensor, name, reference = self._stem(samples, normalized)
        block_outputs = {}
        while self._comes_next(["Conv", "Add", *_GATE]) or self._comes_next(["Conv", "Add", *_FEED_FORWARD]):
            tensor, name, reference = self._block(tensor, name, reference)
            block_outputs[name] = tensor._replace(values=[])
        # The rest of the model stays in floating point, with the channels first.
        for name, tensor in block_outputs.items():
            real = self._new.add("Mul", self._new.add("DequantizeLinear", *tensor.arguments), tensor.scale)
            self._new.add("Transpose", real, perm=[0, 3, 1, 2])
            self._new.nodes[-1].output[0] = name
        self._new.nodes += self._remaining
        self._new.constants |= self._original.constants
        return self._new

    def _stem(self, samples: list[Array], normalized: list[Array]) -> tuple[_Quantized, str, list[Array]]:
        nodes = self._take(_STEM_NODES)
        layers = [nodes[index : index + 3] for index, node in enumerate(nodes) if node.op_type == "Conv"]
        names = [relu.output[0] for _, _, relu in layers]
        references = self._original.evaluate({_ORIGINAL_INPUT: normalized}, names)

        def layer(index: int, source: _Quantized) -> _Quantized:
            convolution, add, _ = layers[index]
            weights, bias = self._parameters(convolution, add)
            if index == 0:  # The three colours of a grey image are equal, and its zero is 127.5 where ours is 128.
                weights = weights.sum(axis=1, keepdims=True)
                bias = bias + weights.sum(axis=(1, 2, 3)) / 255
            # With a zero point of 0, saturation does the work of the ReLU.
            return self._convolve(source, weights, bias, _ranges(references[index]) / 255, 0, convolution)

        pixels = [each[None, :, :, None] for each in samples]
        first = layer(0, _Quantized(INPUT, pixels, np.array([1 / 127.5], np.float32), 128))
        branch = layer(2, layer(1, first))
        pooled = self._add("NhwcMaxPool", first.name, kernel_shape=[2, 2], auto_pad="SAME_UPPER")
        joined = self._new.add("Concat", pooled, branch.name, axis=3)
        tensor = self._evaluate(joined, [first, branch], np.concatenate([first.scale, branch.scale]), 0)
        return layer(4, layer(3, tensor)), names[-1], references[-1]

    def _block(self, source: _Quantized, name: str, reference: list[Array]) -> tuple[_Quantized, str, list[Array]]:
        """`name` and `reference` are the original graph's tensor for `source`. Return the same three for the output."""
        depthwise = self._take(2)
        gate = self._take(len(_GATE)) if self._comes_next(_GATE) else []
        feed_forward = self._take(len(_FEED_FORWARD))
        residual = self._take(1) if self._comes_next(["Add"]) else []
        steps = depthwise[-1], (depthwise + gate)[-1], feed_forward[1], feed_forward[-1], (feed_forward + residual)[-1]
        names = list(dict.fromkeys(node.output[0] for node in steps))
        references = dict(zip(names, self._original.evaluate({name: reference}, names), strict=True))
        mixed, gated, expanded, projected, output = (references[node.output[0]] for node in steps)
        # Tensors that are added must have the same scales.
        scale = np.max([_ranges(each) for each in ((gated, projected, output) if residual else (gated,))], axis=0) / 127
        mixed_scale = _ranges(mixed) / 127 if gate else scale
        tensor = self._convolve(source, *self._parameters(*depthwise), mixed_scale, 128, depthwise[0])
        if gate:
            tensor = self._gate(tensor, gate, scale)

        inputs = tensor.rows()
        expand, _ = self._parameters(*feed_forward[:2])
        project, _ = self._parameters(*feed_forward[-2:])
        expanded = _rows([each.transpose(0, 2, 3, 1) for each in expanded])
        target = _rows([each.transpose(0, 2, 3, 1) for each in output])
        maximum = np.quantile(expanded.max(axis=1), _RANGE_QUANTILE)
        hidden = self._expand(tensor, *_refit(inputs, expanded, expand), maximum)
        weights, bias = _refit(hidden.rows(), target - inputs if residual else target, project)
        result = self._convolve(hidden, weights, bias, scale if residual else _ranges(output) / 127, 128)
        if residual:
            total = self._add("QLinearAdd", *tensor.arguments, *result.arguments, _ONE, _byte(128))
            result = self._evaluate(total, [tensor, result], scale, 128)
        error = np.mean((result.rows() - target)[::5].var(axis=0)) / np.mean(target[::5].var(axis=0))
        print(f"  A block of {len(scale)} channels: the error is {error:.2%} of the variance.", flush=True)
        return result, names[-1], output

    def _gate(self, source: _Quantized, nodes: list[onnx.NodeProto], scale: Array) -> _Quantized:
        """The gate has one value for each channel, so it costs little in floating point."""
        squeeze, squeeze_bias = self._parameters(*nodes[1:3])
        excite, excite_bias = self._parameters(*nodes[4:6])
        add = self._new.add
        gate = self._add("QLinearGlobalAveragePool", *source.arguments, _ONE, _byte(source.zero), channels_last=1)
        gate = add("DequantizeLinear", gate, _ONE, _byte(source.zero))
        gate = add("Relu", add("Add", add("MatMul", gate, (squeeze[:, :, 0, 0] * source.scale).T), squeeze_bias))
        gate = add(
            "HardSigmoid", add("Add", add("MatMul", gate, excite[:, :, 0, 0].T), excite_bias), **_attributes(nodes[6])
        )
        # Gates are often far below 1, so the product needs its own `scale`. The gate's values make the conversion.
        gate = add("Mul", gate, (source.scale / scale).astype(np.float32))
        [values] = self._new.evaluate({source.name: source.values}, [gate])
        step = _float(_GATE_HEADROOM * np.max(values) / 255)
        gate = add("QuantizeLinear", gate, step, _byte(0))
        gated = self._add("QLinearMul", *source.arguments, gate, step, _byte(0), _ONE, _byte(source.zero))
        return self._evaluate(gated, [source], scale, source.zero)

    def _expand(self, source: _Quantized, weights: Array, bias: Array, maximum: float) -> _Quantized:
        """Add the expanding convolution and its GELU."""
        step = (maximum - _GELU_FLOOR) / 255
        linear = self._convolve(source, weights, bias, np.full(len(bias), step, np.float32), round(-_GELU_FLOOR / step))
        sigmoid = self._add(
            "QLinearSigmoid", linear.name, _float(step * _GELU_SLOPE), _byte(linear.zero), _float(1 / 255), _byte(0)
        )
        output_step = (maximum - _GELU_MINIMUM) / 255
        zero = int(np.ceil(-_GELU_MINIMUM / output_step))
        factor = sigmoid, _float(1 / 255), _byte(0)
        product = self._add("QLinearMul", *linear.arguments, *factor, _float(output_step / step), _byte(zero))
        return self._evaluate(product, [linear], np.full(len(bias), output_step, np.float32), zero)

    def _convolve(
        self,
        source: _Quantized,
        weights: Array,
        bias: Array,
        scale: Array,
        zero: int,
        like: onnx.NodeProto | None = None,
    ) -> _Quantized:
        """Add a convolution whose output has the given scale and zero point, and the strides and padding of `like`."""
        attributes = _attributes(like) if like else {}
        is_depthwise = attributes.get("group", 1) != 1
        input_scale = source.scale[:, None, None, None] if is_depthwise else source.scale[None, :, None, None]
        weights = weights * input_scale / scale[:, None, None, None]
        limit = _MAX_DEPTHWISE_WEIGHT if is_depthwise else _MAX_WEIGHT
        steps = np.maximum(abs(weights).max(axis=(1, 2, 3)) / limit, _MIN_WEIGHT_STEP).astype(np.float32)
        rounded = np.rint(weights / steps[:, None, None, None])
        # Rounding shifts each output's mean, which the bias takes back.
        mean = _rows(source.values)[::7].mean(axis=0) - source.zero
        shortfall = (weights / steps[:, None, None, None] - rounded).sum(axis=(2, 3))
        shift = shortfall[:, 0] * mean if is_depthwise else shortfall @ mean
        integers = rounded.astype(np.int8), steps, np.zeros((), np.int8)
        output = _ONE, _byte(zero), np.rint(bias / scale / steps + shift).astype(np.int32)
        name = self._add("QLinearConv", *source.arguments, *integers, *output, channels_last=1, **attributes)
        return self._evaluate(name, [source], scale, zero)

    def _add(self, operator: str, *inputs: str | Array, **attributes: object) -> str:
        return self._new.add(operator, *inputs, domain=ONNX_RUNTIME_DOMAIN, **attributes)

    def _evaluate(self, name: str, sources: list[_Quantized], scale: Array, zero: int) -> _Quantized:
        [values] = self._new.evaluate({source.name: source.values for source in sources}, [name])
        return _Quantized(name, values, scale.astype(np.float32), zero)

    def _parameters(self, convolution: onnx.NodeProto, add: onnx.NodeProto) -> tuple[Array, Array]:
        return self._original.constants[convolution.input[1]], self._original.constants[add.input[1]].ravel()

    def _comes_next(self, operators: list[str]) -> bool:
        return [node.op_type for node in self._remaining[: len(operators)]] == operators

    def _take(self, count: int) -> list[onnx.NodeProto]:
        return [self._remaining.pop(0) for _ in range(count)]


def _refit(inputs: Array, targets: Array, weights: Array) -> tuple[Array, Array]:
    """Fit a pointwise convolution by ridge regression towards `weights`. Return its weights and bias."""
    mean = inputs.mean(axis=0, dtype=np.float64).astype(np.float32)
    target_mean = targets.mean(axis=0, dtype=np.float64).astype(np.float32)
    centred = inputs - mean
    gram = (centred.T @ centred).astype(np.float64)
    penalty = np.diag(_RIDGE * (gram.diagonal() + _MIN_RELATIVE_RANGE * gram.diagonal().mean()))
    fitted = np.linalg.solve(gram + penalty, centred.T @ (targets - target_mean) + penalty @ weights[:, :, 0, 0].T).T
    return fitted[:, :, None, None], target_mean - fitted @ mean


def _ranges(tensor: list[Array]) -> Array:
    """Return the largest magnitude in each channel of a tensor that has its channels first."""
    return _floored(np.max([abs(each).max(axis=(0, 2, 3)) for each in tensor], axis=0))


def _floored(sizes: Array) -> Array:
    return np.maximum(sizes, _MIN_RELATIVE_RANGE * np.median(sizes[sizes > 0]))


def _rows(tensor: list[Array]) -> Array:
    """Return one row for each position in all the samples of a tensor that has its channels last."""
    return np.concatenate([each.reshape(-1, each.shape[-1]) for each in tensor])


def _attributes(node: onnx.NodeProto) -> dict[str, object]:
    return {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}


def _byte(value: int) -> Array:
    return np.array(value, np.uint8)


def _float(value: float) -> Array:
    return np.array(value, np.float32)
