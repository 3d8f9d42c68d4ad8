"""`docmill inspect`"""

import os
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from docmill.app.inspect_page import write_inspect_page
from docmill.app.local_extraction import label_files, open_pool
from docmill.cli.extract import with_flags
from docmill.cli.extract_flags import setting_overrides
from docmill.cli.output import print_problem
from docmill.core.errors import DocmillError
from docmill.extraction.formats.registry import type_names
from docmill.invoices import load_labels
from docmill.settings.conversion import expand_home


@with_flags("--lang", "--engine", "--ocr", "--layout", "--config")
def command(
    file: Annotated[Path, typer.Argument(help=f"A {type_names()} file.", readable=False)],
    out: Annotated[Path | None, typer.Option(help="The HTML file to write.", show_default="STEM.html")] = None,
    labels: Annotated[
        list[Path] | None, typer.Option(help="A TOML file with invoice labels. It may be repeated.", readable=False)
    ] = None,
    **flags: Any,
) -> None:
    """Write an HTML file with each page's image beside its text, and with tables, fields and doubts marked."""
    out = Path(expand_home(str(out or ".")))
    target = out / f"{file.stem}.html" if out.is_dir() else out
    if os.path.realpath(target) == os.path.realpath(file):
        print_problem(file, "The output would replace the file itself. Name another with --out.")
        raise typer.Exit(1)
    config = flags["config"]
    overrides = setting_overrides(flags) | {"allow_partial": True, "words": True, "blocks": True, "invoice_data": True}
    known_labels = load_labels(label_files(config, labels))
    with open_pool(config, overrides, partial(print_problem, config or "settings")) as pool:
        try:
            write_inspect_page(pool, file, target, known_labels)
        except (DocmillError, OSError) as error:
            print_problem(file, error)
            raise typer.Exit(1) from error
    print(target.resolve().as_uri())
