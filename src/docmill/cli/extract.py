"""`docmill extract`: its arguments. The work is in extract_files, which starts faster without them."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from docmill.cli.extract_files import extract_files
from docmill.cli.reading import open_reader


class Format(StrEnum):
    text = "text"
    json = "json"


Lang = Annotated[str | None, typer.Option(help="Languages as Tesseract spells them: eng+swe.", show_default="eng")]
Engine = Annotated[str | None, typer.Option(help="auto, rapidocr or tesseract.", show_default="auto")]
Ocr = Annotated[str | None, typer.Option(help="auto (where a page needs it), never or always.", show_default="auto")]
Layout = Annotated[
    str | None,
    typer.Option(help="physical keeps rows and columns; reading goes column by column.", show_default="physical"),
]
Config = Annotated[Path | None, typer.Option(help="Read as the service would with these settings, limits included.")]


def command(
    files: Annotated[list[Path], typer.Argument(help="PDFs, or PNG, JPEG, TIFF, BMP or GIF images.", readable=False)],
    lang: Lang = None,
    engine: Engine = None,
    ocr: Ocr = None,
    layout: Layout = None,
    form: Annotated[Format, typer.Option("--format", help="json adds each page's method and words.")] = Format.text,
    out: Annotated[Path | None, typer.Option(help="Write STEM.txt (or .json) for each file to this folder.")] = None,
    jobs: Annotated[int | None, typer.Option(min=1, help="Pages at a time.", show_default="one for each core")] = None,
    allow_partial: Annotated[bool, typer.Option("--allow-partial", help="Go on past unreadable pages.")] = False,
    config: Config = None,
) -> None:
    """Print the text of PDFs and scans, with a form feed between pages."""
    as_json = form is Format.json
    with open_reader(
        config, jobs, lang=lang, engine=engine, ocr=ocr, layout=layout, allow_partial=allow_partial, words=as_json
    ) as reader:
        status = extract_files(reader, files, out, as_json=as_json)
    raise typer.Exit(status)
