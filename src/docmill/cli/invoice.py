"""`docmill invoice`, as Typer parses it. Most command lines take the quick parser in `extract_flags` instead."""

from pathlib import Path
from typing import Annotated, Any

import typer

from docmill.cli.extract import with_flags
from docmill.cli.invoice_output import INVOICE_FLAGS, read_invoices


@with_flags(*INVOICE_FLAGS)
def command(
    files: Annotated[
        list[Path], typer.Argument(help="Invoices, receipts, folders of them, or - for standard input.", readable=False)
    ],
    labels: Annotated[
        list[Path] | None, typer.Option(help="A TOML file with labels of your own. It may be repeated.", readable=False)
    ] = None,
    **flags: Any,
) -> None:
    """Print each invoice's fields as a line of JSON, with the evidence for every value."""
    raise typer.Exit(read_invoices(files, flags | {"labels": labels}))
