"""Build the recognizer for Latin scripts from PP-OCRv6's."""

import random
import re
from collections.abc import Iterable, Iterator

import numpy as np
from onnx import helper

from docmill.extraction.ocr.line_crop import LineCrop
from docmill.extraction.ocr.pixels import Array
from docmill.extraction.ocr.recognizer import ACCURATE, FAST, model_input
from training.adapter import Adapter, Example
from training.graph import Graph
from training.quantization import INPUT, INPUTS
from training.texts import CHARACTERS

_IDEOGRAPHIC = re.compile("[\u2e80-\ua4cf\uf900-\ufaff\ufe30-\uffef\U00020000-\U0003ffff]")
_SYMBOLS = re.compile("[\u2190-\u2bff\U0001f000-\U0001ffff]")
# Phonetic, Coptic and rare Latin letters are in no supported language, and each class costs time in every frame.
_RARE_LETTERS = re.compile("[\u0180-\u02af\u03d0-\u03ff]")
_USEFUL_SYMBOLS = "←↑→↓−√∞≈≠≤≥⌀■□▪▲▶▼◆○●★☐☑☒✓✔✘"
_ALL_CLASSES = 1 << 30
_ACCURATE_SHARE = 0.35  # One model serves both passes, so it learns from both sizes.
_WIDTH_JITTER = (0.8, 1.05)
# At full strength, the adapter misreads more of real receipts than the original model does. At this one, fewer.
_GENERAL_STRENGTH = 0.35


def model_inputs(lines: Iterable[tuple[str, LineCrop]], seed: int) -> Iterator[tuple[str, Array]]:
    """Scale each line for one of the two passes."""
    rng = random.Random(seed)
    for text, crop in lines:
        size = ACCURATE if rng.random() < _ACCURATE_SHARE else FAST
        size = size._replace(columns_per_stroke=size.columns_per_stroke * rng.uniform(*_WIDTH_JITTER))
        yield text, model_input(crop, size, crop.left, crop.right)[0]


class LatinRecognizer:
    """Rewrites a recognizer's graph to take lines of any height, to leave out ideographs, and to hold an adapter."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        projection, bias, softmax = graph.nodes[-3:]
        self._logits = bias.output[0]
        self._probabilities = softmax.output[0]
        classes = ["", *graph.metadata["character"].splitlines(), " "]
        # The trained classes begin with the blank and end with the space. Keeping them together saves copying.
        trained = [index for index, text in enumerate(classes) if text in CHARACTERS or not text]
        untrained = [index for index, text in enumerate(classes) if _is_needed(text) and index not in trained]
        for name in (projection.input[1], bias.input[1]):
            graph.constants[name] = graph.constants[name][..., untrained + trained]
        graph.metadata = {"character": "\n".join(classes[index] for index in untrained + trained[1:-1])}
        self._labels = {classes[index]: label for label, index in enumerate(trained)}
        self._untrained_count = len(untrained)
        self._trained_logits = self._classes_of(self._logits, start=len(untrained))
        self._features = graph.add("Concat", *self._average_all_rows(), projection.input[0], axis=2)

    def examples(self, lines: Iterable[tuple[str, Array]]) -> Iterator[Example]:
        session = self._graph.session(INPUTS, [self._features, self._trained_logits])
        for text, pixels in lines:
            features, logits = session.run(None, {INPUT: pixels[None, :, :, None]})
            labels = [self._labels[character] for character in text]
            yield Example(features[0].astype(np.float16), logits[0].astype(np.float16), labels)

    def add_adapter(self, adapter: Adapter) -> str:
        """Let the adapter share out the probability that the trained classes have together, and return the output.

        The output holds two arrays of frames: a general one with a part of the corrections, and one for accents with
        all of them. The decoder blends the two.
        """
        add = self._graph.add
        strengths = np.array([_GENERAL_STRENGTH, 1], np.float32)[:, None, None]
        corrections = add("Mul", adapter.add_to(self._graph, self._features), strengths)
        corrected = add("Softmax", add("Add", self._trained_logits, corrections), axis=2)
        total = add("ReduceSum", self._classes_of(self._probabilities, start=self._untrained_count), axes=[2])
        trained = add("Mul", corrected, total)
        untrained = self._classes_of(self._probabilities, end=self._untrained_count)
        blank = self._classes_of(trained, end=1)
        both = add("Concat", blank, add("Concat", untrained, untrained, axis=0), self._classes_of(trained, 1), axis=2)
        return add("Unsqueeze", both, axes=[0])

    def _classes_of(self, frames: str, start: int = 0, end: int = _ALL_CLASSES) -> str:
        return self._graph.add("Slice", frames, np.array([start]), np.array([end]), np.array([2]))

    def _average_all_rows(self) -> list[str]:
        """Lines had to be 48 pixels high only because one layer averaged exactly three rows. Make it average them all.

        Return that average and the top row, where the accents are, as features for each frame.
        """
        graph = self._graph
        index, pool = next((index, node) for index, node in enumerate(graph.nodes) if node.op_type == "AveragePool")
        graph.nodes[index : index + 1] = [
            helper.make_node("AveragePool", [pool.input[0]], ["frames"], kernel_shape=[1, 2], strides=[1, 2]),
            helper.make_node("ReduceMean", ["frames"], [pool.output[0]], axes=[2]),
        ]
        rows = [graph.add("Gather", name, np.array(0), axis=2) for name in (pool.output[0], "frames")]
        return [graph.add("Transpose", row, perm=[0, 2, 1]) for row in rows]


def _is_needed(text: str) -> bool:
    is_left_out = any(pattern.match(text) for pattern in (_IDEOGRAPHIC, _SYMBOLS, _RARE_LETTERS))
    return not is_left_out or text in _USEFUL_SYMBOLS
