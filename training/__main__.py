"""Build the two models in src/docmill/extraction/ocr/models from PaddlePaddle's, on generated text alone."""

import argparse
import os
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # ONNX Runtime reads this when it is imported.

import onnx

from docmill.extraction.ocr.model_files import BUILT_IN_DETECTOR, BUILT_IN_FOLDER, BUILT_IN_RECOGNIZER, original_models
from training.adapter import Adapter
from training.detector_head import simplify_head
from training.graph import Graph
from training.images import FONT_PACKAGES, Generator
from training.quantization import INPUTS, quantize
from training.recognizer import LatinRecognizer, model_inputs

_PAGE_SIDE = 256
_SAMPLE_PAGES = 24
_SAMPLE_LINES = 200


def build_detector(fonts: list[Path]) -> onnx.ModelProto:
    generator = Generator(fonts, seed=3)
    graph = quantize(Graph.load(original_models()[0]), [generator.page(_PAGE_SIDE) for _ in range(_SAMPLE_PAGES)])
    return graph.to_model(INPUTS, [simplify_head(graph)])


def build_recognizer(fonts: list[Path], lines: int, epochs: int) -> onnx.ModelProto:
    samples = model_inputs(Generator(fonts, seed=1).line_crops(_SAMPLE_LINES), seed=1)
    graph = quantize(Graph.load(original_models()[1]), [pixels for _, pixels in samples])
    recognizer = LatinRecognizer(graph)
    examples = list(recognizer.examples(model_inputs(Generator(fonts, seed=2).line_crops(lines), seed=2)))
    adapter = Adapter(examples, seed=0)
    adapter.train(examples, epochs)
    return graph.to_model(INPUTS, [recognizer.add_adapter(adapter)])


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__, epilog=f"Fonts: {FONT_PACKAGES}")
    parser.add_argument("--fonts", type=Path, nargs="+", default=[Path("/usr/share")], help="folders to search")
    parser.add_argument("--lines", type=int, default=16_000, help="how many lines the adapter learns from")
    parser.add_argument("--epochs", type=int, default=4)
    parser.add_argument("--out", type=Path, default=BUILT_IN_FOLDER)
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    print("The detector:")
    onnx.save(build_detector(arguments.fonts), arguments.out / BUILT_IN_DETECTOR.name)
    print("The recognizer:")
    recognizer = build_recognizer(arguments.fonts, arguments.lines, arguments.epochs)
    onnx.save(recognizer, arguments.out / BUILT_IN_RECOGNIZER.name)


if __name__ == "__main__":
    main()
