"""The flags of `docmill extract`, from which both of its parsers are built. Other commands share some.

Loading Typer takes longer than extracting an invoice, so `quick_parse` handles the usual command lines without it.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from docmill.extraction.render.registry import RENDERERS


class Flag(NamedTuple):
    """One flag. A `bool` is a switch, and an `int` is at least 1."""

    kind: type
    help: str
    default_text: str = ""
    setting: str | None = None
    """The extraction setting that the flag overrides."""
    choices: tuple[str, ...] = ()


_FORMAT_HELP = " ".join(f"{name}: {renderer.description}." for name, renderer in RENDERERS.items())
_FORMAT_HELP += " pdf: the source with invisible text over its scans."

FLAGS = {
    "--lang": Flag(str, "Languages as Tesseract spells them: eng+swe.", "eng", "tesseract_language"),
    "--engine": Flag(str, "The OCR engine: auto, rapidocr or tesseract.", "auto", "ocr_engine"),
    "--ocr": Flag(str, "When to run OCR: auto (where a page needs it), never or always.", "auto", "ocr_mode"),
    "--layout": Flag(str, "physical keeps rows and columns; reading goes column by column.", "physical", "layout"),
    "--format": Flag(str, _FORMAT_HELP, "text", choices=(*RENDERERS, "pdf")),
    "--out": Flag(Path, "Write one file for each input to this folder, such as STEM.txt."),
    "--jobs": Flag(int, "The number of pages to read at a time.", "one for each core", "processes"),
    "--attachments": Flag(bool, "Read the files inside any document, as is done for mail.", setting="attachments"),
    "--allow-partial": Flag(bool, "Continue past unreadable pages.", setting="allow_partial"),
    "--include-hidden-text": Flag(bool, "Keep text that a PDF does not show.", setting="include_hidden_text"),
    "--redo-ocr": Flag(bool, "With --format pdf: replace the invisible text of an earlier OCR."),
    "--straighten": Flag(bool, "With --format pdf: turn scanned pages so that their print is upright and level."),
    "--invalidate-signatures": Flag(bool, "With --format pdf: take a signed file. The copy's signature is invalid."),
    "--pages": Flag(str, "The pages to read, such as 1-3,7,10-.", "all"),
    "--password": Flag(str, "The password of encrypted PDFs. Other users of this machine can see a command line."),
    "--password-file": Flag(Path, "A file whose first line is that password."),
    "--skip-done": Flag(bool, "With --out: skip each file whose output is newer than it."),
    "--timeout": Flag(int, "The seconds that one file may take.", "no limit"),
    "--max-pages": Flag(int, "Refuse a file with more pages.", setting="max_pages"),
    "--max-file-bytes": Flag(int, "Refuse a larger file.", setting="max_file_bytes"),
    "--config": Flag(Path, "Use this settings file, limits included. No other is read."),
}


def parameter_name(flag: str) -> str:
    return flag.removeprefix("--").replace("-", "_")


def setting_overrides(values: Mapping[str, Any]) -> dict[str, Any]:
    """Translate the flags that were given, by their parameter names, into extraction settings."""
    settings = {flag.setting: values.get(parameter_name(name)) for name, flag in FLAGS.items() if flag.setting}
    return {setting: value for setting, value in settings.items() if value is not None and value is not False}


def quick_parse(arguments: list[str], flags: Mapping[str, Flag] = FLAGS) -> tuple[list[Path], dict[str, Any]] | None:
    """Return the files and the flags' values, or None to leave help, errors and rarer spellings to Typer."""
    files = []
    values: dict[str, Any] = {}
    remaining = iter(arguments)
    for argument in remaining:
        flag = flags.get(argument)
        if argument == "-" or not argument.startswith("-"):
            files.append(Path(argument))
        elif flag and flag.kind is bool:
            values[parameter_name(argument)] = True
        elif flag and _is_valid(flag, text := next(remaining, "")):
            values[parameter_name(argument)] = flag.kind(text)
        else:
            return None
    return (files, values) if files else None


def _is_valid(flag: Flag, text: str) -> bool:
    if flag.kind is int:
        return text.isdecimal() and int(text) > 0
    return text in flag.choices if flag.choices else bool(text)
