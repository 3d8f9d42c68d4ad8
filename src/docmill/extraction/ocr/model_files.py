"""Find the detector and the recognizer: the built-in ones, a user's, or those that were fetched from a model hub."""

import os
import re
from importlib.util import find_spec
from pathlib import Path

from docmill.core.errors import ConfigError

# `python -m training` builds these from PaddlePaddle's originals, for Latin scripts.
BUILT_IN_FOLDER = Path(__file__).with_name("models")
BUILT_IN_DETECTOR = BUILT_IN_FOLDER / "detector.onnx"
BUILT_IN_RECOGNIZER = BUILT_IN_FOLDER / "latin_recognizer.onnx"


def original_models() -> tuple[Path, Path]:
    """Return PaddlePaddle's PP-OCRv6 small detector and recognizer, as RapidOCR converts and ships them."""
    folder = package_folder("rapidocr") / "models"
    return folder / "PP-OCRv6_det_small.onnx", folder / "PP-OCRv6_rec_small.onnx"


def model_files(folder: Path) -> tuple[Path, Path]:
    """Return the detector and the recognizer in a folder. If it has no detector, the original one is used."""
    detector, recognizer = original_models()
    originals = detector.parent
    if folder == BUILT_IN_FOLDER:
        detector = BUILT_IN_DETECTOR
        recognizer = BUILT_IN_RECOGNIZER
    elif folder != originals:
        if not folder.is_dir():
            raise ConfigError(f"ocr_model_dir is {folder}, which is not a folder. Correct the setting, or remove it.")
        detectors = find_models(folder, "det")
        recognizers = find_models(folder, "rec")
        if len(recognizers) != 1 or len(detectors) > 1:
            raise ConfigError(
                f"ocr_model_dir ({folder}) must hold one recognizer, such as rec.onnx, and at most one detector, such "
                f"as det.onnx. It has {len(recognizers)} and {len(detectors)}."
            )
        detector = detectors[0] if detectors else detector
        recognizer = recognizers[0]
    fixes = {BUILT_IN_FOLDER: "Reinstall docmill.", originals: "Reinstall rapidocr."}
    for file in (detector, recognizer):
        if not os.access(file, os.R_OK):
            fix = fixes.get(file.parent, "Check its permissions.")
            raise ConfigError(f"The OCR model {file} is missing or cannot be read. {fix}")
    return detector, recognizer


def find_models(folder: Path, role: str) -> list[Path]:
    """Return the models whose names hold `role`, which is "det" or "rec".

    PaddlePaddle names every file inference.onnx. So if the folder itself has no models, its subfolders' names count.
    """
    files = list(folder.glob("[!.]*.onnx")) or list(folder.glob("[!.]*/[!.]*.onnx"))
    names = {file: file.parent.name if file.stem in ("inference", "model") else file.stem for file in files}
    return [file for file in files if any(part.startswith(role) for part in re.split("[^a-z]+", names[file].lower()))]


def fetched_folder(repositories: str, model_dir: str | Path | None) -> Path:
    """Return where the models of `ocr_model_repository` are kept, whether or not they have been fetched yet."""
    from platformdirs import user_data_path  # Few installations use a hub, and the others start faster without this.

    parent = Path(model_dir).expanduser().absolute() if model_dir else user_data_path("docmill") / "models"
    return parent / "+".join(sorted(name.replace("/", "--") for name in repositories.replace(",", " ").split()))


def package_folder(name: str) -> Path:
    spec = find_spec(name)
    if spec is None or spec.origin is None:
        raise ConfigError(f"OCR needs the package {name}, which is not installed. Run: pip install {name}")
    return Path(spec.origin).parent
