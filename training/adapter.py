"""Train a small network that corrects the recognizer's output, above all for accented letters.

The recognizer's backbone does see the ring of Å and the stroke of Ø, but its output layer seldom writes them. The
adapter has one hidden layer. It reads each frame's features and adds to the frame's logits, and it is trained with the
CTC loss while the recognizer stays fixed. Characters that the generated text lacks keep their original probabilities.
"""

from typing import NamedTuple

import numpy as np

from docmill.extraction.ocr.pixels import Array
from training.graph import Graph

_HIDDEN = 256
_BATCH_LINES = 24
_LEARNING_RATE = 0.002
_MOMENTUM = 0.9
_VARIANCE_DECAY = 0.99
# Both keep the corrections small and general, since real documents differ from the generated ones.
_WEIGHT_DECAY = 0.1
_DROPOUT = 0.15
_STATISTICS_LINES = 800  # This many are enough to standardize the features.
_DEVIATION_FLOOR = 0.1  # A feature that hardly varies is not magnified without limit.
_WARM_UP_STEPS = 50
_EPSILON = 1e-6  # This avoids a division by zero.
_MIN_LIKELIHOOD = 1e-30
# These floors keep denormal numbers, which are very slow, out of the gradients.
_MIN_LOGIT = -25
_MIN_POSTERIOR = 1e-15


class Example(NamedTuple):
    """A line as the recognizer saw it, with a row for each frame. All classes are indices into the trained ones."""

    features: Array
    logits: Array
    labels: list[int]


class Adapter:
    """A perceptron with one hidden layer, trained by AdamW."""

    def __init__(self, examples: list[Example], seed: int) -> None:
        self._rng = np.random.default_rng(seed)
        features = np.concatenate([example.features for example in examples[:_STATISTICS_LINES]]).astype(np.float32)
        self._mean = features.mean(axis=0)
        self._deviation = features.std(axis=0) + _DEVIATION_FLOOR * features.std(axis=0).mean()
        inputs = features.shape[1]
        classes = examples[0].logits.shape[1]
        first = self._rng.normal(0, inputs**-0.5, (inputs, _HIDDEN))
        # The last layer starts at zero, so training starts from the recognizer's own output.
        initial = first, np.zeros(_HIDDEN), np.zeros((_HIDDEN, classes)), np.zeros(classes)
        self._parameters = [each.astype(np.float32) for each in initial]

    def train(self, examples: list[Example], epochs: int) -> None:
        means = [np.zeros_like(each) for each in self._parameters]
        variances = [np.zeros_like(each) for each in self._parameters]
        step = 0
        for epoch in range(epochs):
            # Lines of about the same length share a batch, to save padding.
            ordered = sorted(examples, key=lambda example: len(example.logits) + self._rng.uniform(0, 8))
            starts = self._rng.permutation(range(0, len(ordered), _BATCH_LINES))
            total = 0.0
            for start in starts:
                loss, gradients = self._gradients(ordered[start : start + _BATCH_LINES])
                total += loss
                step += 1
                rate = _LEARNING_RATE * min(step / _WARM_UP_STEPS, 1 - step / (epochs * len(starts)))
                for parameter, gradient, mean, variance in zip(
                    self._parameters, gradients, means, variances, strict=True
                ):
                    mean += (1 - _MOMENTUM) * (gradient - mean)
                    variance += (1 - _VARIANCE_DECAY) * (gradient * gradient - variance)
                    parameter *= 1 - rate * _WEIGHT_DECAY
                    parameter -= rate * mean / (np.sqrt(variance / (1 - _VARIANCE_DECAY**step)) + _EPSILON)
            print(f"  Epoch {epoch + 1}: the loss is {total / len(examples):.3f} a line.", flush=True)

    def add_to(self, graph: Graph, features: str) -> str:
        """Add the trained layers to a graph, and return the name of their output."""
        first, first_bias, second, second_bias = self._parameters
        hidden = graph.add("MatMul", features, first / self._deviation[:, None])
        hidden = graph.add("Relu", graph.add("Add", hidden, first_bias - (self._mean / self._deviation) @ first))
        return graph.add("Add", graph.add("MatMul", hidden, second), second_bias)

    def _gradients(self, batch: list[Example]) -> tuple[float, list[Array]]:
        first, first_bias, second, second_bias = self._parameters
        inputs = (
            np.concatenate([example.features for example in batch]).astype(np.float32) - self._mean
        ) / self._deviation
        inputs *= (self._rng.random(inputs.shape, np.float32) > _DROPOUT) / np.float32(1 - _DROPOUT)
        hidden = np.maximum(inputs @ first + first_bias, 0)
        logits = np.concatenate([example.logits for example in batch]) + hidden @ second + second_bias
        probabilities = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), _MIN_LOGIT))
        probabilities /= probabilities.sum(axis=1, keepdims=True)
        loss, targets = ctc_posteriors(
            probabilities, [len(each.logits) for each in batch], [each.labels for each in batch]
        )
        error = probabilities - targets
        hidden_error = (error @ second.T) * (hidden > 0)
        return loss, [inputs.T @ hidden_error, hidden_error.sum(axis=0), hidden.T @ error, error.sum(axis=0)]


def ctc_posteriors(probabilities: Array, lengths: list[int], labels: list[list[int]]) -> tuple[float, Array]:
    """Return the CTC loss of some lines, and how likely each class is in each frame given the true labels.

    `probabilities` has the frames of all the lines, one line after the other. Class 0 is the blank.
    """
    states = np.zeros((len(labels), 2 * max(map(len, labels)) + 1), int)
    forward_emissions = np.zeros((max(lengths), *states.shape))
    backward_emissions = np.zeros_like(forward_emissions)
    reversed_states = np.zeros_like(states)
    lines = np.split(probabilities, np.cumsum(lengths)[:-1])
    for index, (line, label) in enumerate(zip(lines, labels, strict=True)):
        size = 2 * len(label) + 1
        states[index, 1:size:2] = label
        reversed_states[index, 1:size:2] = label[::-1]
        forward_emissions[: len(line), index, :size] = line[:, states[index, :size]]
        backward_emissions[: len(line), index, :size] = line[::-1, reversed_states[index, :size]]
    forward = _arrivals(forward_emissions, states) * forward_emissions
    backward = _arrivals(backward_emissions, reversed_states)
    loss = 0.0
    targets = []
    for index, (line, label) in enumerate(zip(lines, labels, strict=True)):
        size = 2 * len(label) + 1
        paths = forward[: len(line), index, :size] * backward[: len(line), index, :size][::-1, ::-1]
        likelihood = paths[0].sum()
        if likelihood < _MIN_LIKELIHOOD:  # The line is illegible, or has too few frames. It teaches nothing.
            targets.append(line)
            continue
        loss -= np.log(likelihood)
        targets.append(
            (paths / likelihood + _MIN_POSTERIOR) @ np.eye(line.shape[1], dtype=np.float32)[states[index, :size]]
        )
    return loss, np.concatenate(targets).astype(np.float32)


def _arrivals(emissions: Array, states: Array) -> Array:
    """Return the probability of arriving at each state in each frame, before that frame's emission."""
    may_skip_blank = (states[:, 2:] != 0) & (states[:, 2:] != states[:, :-2])
    arrivals = np.zeros_like(emissions)
    arrivals[0, :, :2] = 1
    for frame in range(1, len(emissions)):
        previous = arrivals[frame - 1] * emissions[frame - 1]
        arrivals[frame] = previous
        arrivals[frame, :, 1:] += previous[:, :-1]
        arrivals[frame, :, 2:] += previous[:, :-2] * may_skip_blank
    return arrivals
