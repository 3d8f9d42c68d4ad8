"""Choose an OCR engine and check that it can run, without loading it."""

import os
import re
import sys
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from docmill.core.errors import ConfigError
from docmill.extraction.ocr.languages import KNOWN, MISREAD
from docmill.settings.extraction import ENGINES

# A PDF's page is rasterized for OCR at this resolution or more, but to no more pixels a side than this.
RENDER_DPI = 200
RENDER_MAX_SIDE = 4000

DEFAULT_DETECTOR = "PP-OCRv6_det_small.onnx"
DEFAULT_RECOGNIZER = "PP-OCRv6_rec_small.onnx"

# The libraries read these as they are imported. A process for each core is faster than threads.
CHILD_ENVIRONMENT = {
    "OMP_THREAD_LIMIT": "1",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "ORT_DISABLE_TELEMETRY": "1",
}

_TESSDATA_FOLDERS = (
    "/usr/share/tesseract-ocr/5/tessdata",
    "/usr/share/tesseract-ocr/4.00/tessdata",
    "/usr/share/tesseract/tessdata",
    "/usr/share/tessdata",
    "/usr/local/share/tessdata",
    "/opt/homebrew/share/tessdata",
)


class Engine(NamedTuple):
    """An engine that is ready for some languages. `folder` holds its models or its language data."""

    name: str
    languages: tuple[str, ...]
    folder: str
    warnings: tuple[str, ...] = ()  # These are about the configuration, and are reported once.
    page_warnings: tuple[str, ...] = ()  # These go on every page that the engine reads.


def choose_engine(
    engine: str = "auto",
    language: str = "eng",
    *,
    model_dir: str | Path | None = None,
    tesseract_data_path: str | Path | None = None,
) -> Engine:
    """Return the engine that will read `language`, such as "eng+swe". Raise ConfigError if none can."""
    name = engine.strip().lower()
    if name not in ENGINES:
        raise ConfigError(f"There is no OCR engine {engine!r}. Set ocr_engine to one of: {', '.join(ENGINES)}.")
    languages = _parse_languages(language)
    unsupported = [code for code in languages if code not in KNOWN]
    if name == "tesseract" or (name == "auto" and unsupported):
        chosen = _tesseract_engine(languages, tesseract_data_path)
        if model_dir and name == "auto":
            unused = f"ocr_model_dir is not used: Tesseract reads {'+'.join(unsupported)}. Set ocr_engine to rapidocr."
            return chosen._replace(warnings=(*chosen.warnings, unused))
        return chosen
    if unsupported and not model_dir:
        raise ConfigError(
            f"RapidOCR's own model does not cover {'+'.join(unsupported)}. Set ocr_engine to auto or tesseract, "
            "or name a model for that language in ocr_model_dir."
        )
    misread = {code: MISREAD[code] for code in languages if code in MISREAD and not model_dir}
    if misread and name == "auto":
        with suppress(ConfigError):
            return _tesseract_engine(languages, tesseract_data_path)
    installed = _package_folder("rapidocr")
    _package_folder("onnxruntime")
    folder = Path(model_dir).expanduser().absolute() if model_dir else installed / "models"
    model_files(folder)
    warnings = []
    if tesseract_data_path and not Path(tesseract_data_path).expanduser().is_dir():
        warnings.append(
            f"tesseract_data_path is {tesseract_data_path}, which is not a folder. RapidOCR reads "
            f"{'+'.join(languages)} without it, so the setting can be removed."
        )
    page_warnings = tuple(
        f"RapidOCR misreads {' '.join(letters)} in {code}. With Tesseract's data for {'+'.join(languages)} "
        "installed, the engine auto reads them."
        for code, letters in misread.items()
    )
    return Engine("rapidocr", languages, str(folder), (*warnings, *page_warnings), page_warnings)


def model_files(folder: Path) -> tuple[Path, Path]:
    """Return the detector and the recognizer in a folder. If it has no detector, the default one is used."""
    own = _package_folder("rapidocr") / "models"
    detector = own / DEFAULT_DETECTOR
    recognizer = own / DEFAULT_RECOGNIZER
    if folder != own:
        if not folder.is_dir():
            raise ConfigError(f"ocr_model_dir is {folder}, which is not a folder. Correct the setting, or remove it.")
        detectors = _find_models(folder, "det")
        recognizers = _find_models(folder, "rec")
        if len(recognizers) != 1 or len(detectors) > 1:
            raise ConfigError(
                f"ocr_model_dir ({folder}) must hold one recognizer, such as rec.onnx, and at most one detector, such "
                f"as det.onnx. It has {len(recognizers)} and {len(detectors)}."
            )
        detector = detectors[0] if detectors else detector
        recognizer = recognizers[0]
    for file in (detector, recognizer):
        if not os.access(file, os.R_OK):
            fix = "Reinstall rapidocr." if file.parent == own else "Check its permissions."
            raise ConfigError(f"The OCR model {file} is missing or cannot be read. {fix}")
    return detector, recognizer


def _find_models(folder: Path, role: str) -> list[Path]:
    return [
        file
        for file in folder.glob("[!.]*.onnx")
        if any(part.startswith(role) for part in re.split(r"[^a-z]+", file.stem.lower()))
    ]


def _parse_languages(language: str) -> tuple[str, ...]:
    codes = [code.strip() for code in language.split("+")]
    if not all(re.fullmatch(r"(script/)?[A-Za-z][\w-]{2,}", code) for code in codes):
        raise ConfigError(
            f"{language!r} is not a language as Tesseract spells them. Set tesseract_language (or --lang) to "
            "three-letter codes, such as eng or eng+swe."
        )
    return tuple(dict.fromkeys(code.lower() if len(code) == 3 else code for code in codes))


def _tesseract_engine(languages: tuple[str, ...], data_path: str | Path | None) -> Engine:
    _package_folder("tesserocr")
    named = [Path(path).expanduser().absolute() for path in (data_path, os.environ.get("TESSDATA_PREFIX")) if path]
    folders = [folder for path in named for folder in (path, path / "tessdata")]
    folders += [Path(prefix, "share/tessdata") for prefix in (sys.prefix, sys.base_prefix)]
    folders += map(Path, _TESSDATA_FOLDERS)
    missing_in = {
        folder: [code for code in languages if not os.access(folder / f"{code}.traineddata", os.R_OK)]
        for folder in folders
    }
    folder = min(missing_in, key=lambda folder: len(missing_in[folder]))
    if missing := missing_in[folder]:
        packages = " ".join("tesseract-ocr-" + re.sub(r"[_/]", "-", code.lower()) for code in missing)
        where = f" in tesseract_data_path ({data_path}) or the usual folders" if data_path else ""
        raise ConfigError(
            f"Tesseract has no language data for {'+'.join(missing)}{where}. Check the spelling, then install it "
            f"(Debian and Ubuntu: apt-get install {packages}), or set tesseract_data_path to a folder with "
            f"{', '.join(f'{code}.traineddata' for code in languages)}."
        )
    warnings = []
    if data_path and folder not in folders[:2]:
        warnings.append(
            f"tesseract_data_path ({data_path}) has no data for {'+'.join(languages)}, so {folder} is used. "
            "Correct the setting, or remove it."
        )
    return Engine("tesseract", languages, str(folder), tuple(warnings))


def _package_folder(name: str) -> Path:
    spec = find_spec(name)
    if spec is None or spec.origin is None:
        raise ConfigError(f"OCR needs the package {name}, which is not installed. Run: pip install {name}")
    return Path(spec.origin).parent
