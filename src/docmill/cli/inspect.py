"""`docmill inspect`: one HTML page that shows how a file was read."""

from pathlib import Path
from typing import Annotated

import typer

from docmill.cli.extract import Config, Engine, Lang, Layout, Ocr
from docmill.cli.inspect_page import render
from docmill.cli.reading import open_reader, tell
from docmill.core.errors import DocmillError

_LONGEST_SIDE = 1800  # pixels


def command(
    file: Annotated[Path, typer.Argument(help="A PDF or an image.", readable=False)],
    out: Annotated[Path | None, typer.Option(help="The page to write.", show_default="STEM.html")] = None,
    lang: Lang = None,
    engine: Engine = None,
    ocr: Ocr = None,
    layout: Layout = None,
    config: Config = None,
) -> None:
    """Write a page with each page's picture and word boxes beside its text, and doubtful words marked."""
    out = out or Path()
    target = out / f"{file.stem}.html" if out.is_dir() else out
    if target.resolve() == file.resolve():
        tell(file, "The page would replace the file itself. Name another with --out.")
        raise typer.Exit(1)
    flags = {"engine": engine, "ocr": ocr, "layout": layout, "allow_partial": True, "words": True}
    with open_reader(config, None, lang=lang, **flags) as reader:
        try:
            result = reader.read(file)
            numbers = [page.number for page in result.pages if page.method != "missing"]
            pictures = dict(zip(numbers, reader.page_images(file, numbers, _LONGEST_SIDE), strict=True))
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_text(render(file.name, result, pictures), encoding="utf-8", errors="replace")
        except (DocmillError, OSError) as error:
            tell(file, error)
            raise typer.Exit(1) from error
    print(target.resolve().as_uri())
