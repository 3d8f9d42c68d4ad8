"""`docmill submit`"""

from typing import Annotated

import typer

from docmill.app.document_files import read_tasks
from docmill.app.document_runs import submit
from docmill.app.wires import WireName, load_wire
from docmill.cli.changes import print_changes
from docmill.cli.options import ConfigOption, DocumentFilesArgument, JsonOption, WireOption
from docmill.cli.output import print_problem, print_warnings


def command(
    files: DocumentFilesArgument,
    config: ConfigOption = None,
    wire: WireOption = WireName.json,
    timeout: Annotated[
        float, typer.Option(min=0, metavar="SECONDS", help="How long to wait for the next result.")
    ] = 60,
    json: JsonOption = False,
) -> None:
    """Put documents on a worker's queue, and show the results."""
    loaded = load_wire(wire, config).config
    print_warnings(loaded.warnings)
    no_scripts = None if wire is WireName.caf else "Only --wire caf can send them."
    tasks, passed = read_tasks(files, loaded.settings, print_problem, no_scripts=no_scripts)
    for task, changes in submit(loaded, wire, tasks, timeout_seconds=timeout):
        passed &= print_changes(task, changes, as_json=json)
    raise typer.Exit(0 if passed else 1)
