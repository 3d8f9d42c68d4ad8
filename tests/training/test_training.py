"""The scripts that build the OCR models still work, on a scale small enough for a test."""

import itertools

import numpy as np

from docmill.extraction.ocr.ctc import BUILT_IN_PRIORS, CtcDecoder
from docmill.extraction.ocr.model_files import original_models
from docmill.extraction.ocr.recognizer import FAST, model_input
from docmill.extraction.ocr.sessions import run
from tests.extraction.ocr.lines import crop_of
from tests.support.files import picture
from training.adapter import Adapter, ctc_posteriors
from training.detector_head import simplify_head
from training.graph import Graph
from training.quantization import INPUTS, quantize
from training.recognizer import LatinRecognizer, model_inputs


def test_ctc_posteriors_agree_with_the_sum_over_all_paths():
    probabilities = np.random.default_rng(0).dirichlet(np.ones(3), 9).astype(np.float32)
    lines = [(probabilities[:5], [1, 1, 2]), (probabilities[5:], [2])]
    expected_loss = 0
    expected = []
    for frames, labels in lines:
        totals = np.zeros(frames.shape)
        for path in itertools.product(range(3), repeat=len(frames)):
            if [label for label, _ in itertools.groupby(path) if label] == labels:
                totals[range(len(frames)), path] += frames[range(len(frames)), path].prod()
        expected_loss -= np.log(totals[0].sum())
        expected.append(totals / totals[0].sum())

    loss, posteriors = ctc_posteriors(probabilities, [5, 4], [labels for _, labels in lines])

    np.testing.assert_allclose(loss, expected_loss, rtol=1e-5)
    np.testing.assert_allclose(posteriors, np.concatenate(expected), atol=1e-5)


def test_the_detector_s_simplified_head_gives_the_same_output():
    graph = Graph.load(original_models()[0])
    pixels = np.asarray(picture("Total due 67.80", (320, 128)))
    inputs = {"x": [np.repeat(pixels[None, None] / np.float32(127.5) - 1, 3, axis=1)]}
    [[before]] = graph.evaluate(inputs, graph.nodes[-1].output)
    [[after]] = graph.evaluate(inputs, [simplify_head(graph)])
    assert before.min() < 0.1 < 0.9 < before.max()
    np.testing.assert_allclose(after, before, atol=1e-4)


def test_a_newly_built_recognizer_learns_the_letters_that_the_original_misreads():
    lines = [(text, crop_of(text)) for text in ("ÆRØ TRÆ 13,45", "Total due 67.80", "quick jumps 2-9")]
    samples = list(model_inputs(lines * 2, seed=0))
    graph = quantize(Graph.load(original_models()[1]), [pixels for _, pixels in samples])
    recognizer = LatinRecognizer(graph)
    examples = list(recognizer.examples(samples))
    adapter = Adapter(examples, seed=0)
    adapter.train(examples, epochs=60)
    session = graph.session(INPUTS, [recognizer.add_adapter(adapter)])
    decoder = CtcDecoder(["", *graph.metadata["character"].splitlines(), " "], ["dan"], BUILT_IN_PRIORS)
    for text, crop in lines:
        output = run(session, model_input(crop, FAST, crop.left, crop.right)[0])
        assert "".join(each.text for each in decoder.decode(output, 0, 1)) == text.replace(" ", "")
