"""Choose an OCR engine and check that it can run, without loading it."""

import os
import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from docmill.core.errors import ConfigError
from docmill.extraction.ocr.languages import IDEOGRAPHIC, KNOWN, MISREAD
from docmill.extraction.ocr.model_files import (
    BUILT_IN_FOLDER,
    fetched_folder,
    model_files,
    original_models,
    package_folder,
)
from docmill.settings.extraction import ENGINES

# A PDF's page is rasterized for OCR at this resolution or more, but to no more pixels a side than this.
RENDER_DPI = 200
RENDER_MAX_SIDE = 4000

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
    model_repository: str | None = None,
    tesseract_data_path: str | Path | None = None,
) -> Engine:
    """Return the engine that will read `language`, such as "eng+swe". Raise ConfigError if none can."""
    name = engine.strip().lower()
    if name not in ENGINES:
        raise ConfigError(f"There is no OCR engine {engine!r}. Set ocr_engine to one of: {', '.join(ENGINES)}.")
    languages = _parse_languages(language)
    if model_repository:
        model_dir = fetched_folder(model_repository, model_dir)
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
    package_folder("onnxruntime")
    if model_dir:
        folder = Path(model_dir).expanduser().absolute()
    else:
        folder = BUILT_IN_FOLDER if IDEOGRAPHIC.isdisjoint(languages) else original_models()[0].parent
    if model_repository and not folder.is_dir():
        raise ConfigError(f"The models of {model_repository} are not in {folder} yet. Run: docmill fetch-models")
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


def _parse_languages(language: str) -> tuple[str, ...]:
    codes = [code.strip() for code in language.split("+")]
    if not all(re.fullmatch(r"(script/)?[A-Za-z][\w-]{2,}", code) for code in codes):
        raise ConfigError(
            f"{language!r} is not a language as Tesseract spells them. Set tesseract_language (or --lang) to "
            "three-letter codes, such as eng or eng+swe."
        )
    return tuple(dict.fromkeys(code.lower() if len(code) == 3 else code for code in codes))


def _tesseract_engine(languages: tuple[str, ...], data_path: str | Path | None) -> Engine:
    package_folder("tesserocr")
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
