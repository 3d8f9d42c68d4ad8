"""How files are read, and the limits past which they are refused."""

from dataclasses import dataclass
from pathlib import Path

from docmill.core.errors import ConfigError
from docmill.extraction.ocr.engines import ENGINES

OCR_MODES = ("auto", "never", "always")
LAYOUTS = ("physical", "reading")

_LIMITS = (
    "ocr_timeout_seconds",
    "parse_timeout_seconds",
    "document_timeout_seconds",
    "max_file_bytes",
    "max_pages",
    "max_pixels",
)


@dataclass(frozen=True, kw_only=True)
class Options:
    languages: tuple[str, ...] = ("eng",)
    engine: str = "auto"
    ocr: str = "auto"
    layout: str = "physical"
    min_text_length: int = 50
    ocr_timeout_seconds: float = 120  # for each page
    parse_timeout_seconds: float = 60  # for each page's text layer
    document_timeout_seconds: float | None = 1500  # waits for a free process included
    allow_partial: bool = False
    max_file_bytes: int = 512 << 20
    max_pages: int = 10_000
    max_pixels: int = 200_000_000
    words: bool = False
    tesseract_data_path: str | Path | None = None
    ocr_model_dir: str | Path | None = None
    temp_dir: str | Path | None = None

    def __post_init__(self) -> None:
        for name, choices in (("engine", ENGINES), ("ocr", OCR_MODES), ("layout", LAYOUTS)):
            if (value := getattr(self, name)) not in choices:
                raise ConfigError(f"{name} cannot be {value!r}. Choose one of: {', '.join(choices)}.")
        if not self.languages:
            raise ConfigError("No language is given. Name one as Tesseract does, such as eng, or several, as eng+swe.")
        for name in _LIMITS:
            if (value := getattr(self, name)) is not None and not value > 0:
                raise ConfigError(f"{name} must be above 0, and is {value}.")


def split_languages(text: str) -> tuple[str, ...]:
    return tuple(text.replace("+", " ").replace(",", " ").split())
