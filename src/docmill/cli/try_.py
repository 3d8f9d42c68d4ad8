"""`docmill try`"""

import sys
from contextlib import redirect_stdout

import typer

from docmill.app.document_files import read_tasks
from docmill.app.document_runs import local_runner
from docmill.cli.changes import print_changes
from docmill.cli.options import ConfigOption, DocumentFilesArgument, JsonOption, WorkerArgument
from docmill.cli.output import print_problem, print_warnings
from docmill.settings.loading import load


def command(
    target: WorkerArgument, files: DocumentFilesArgument, config: ConfigOption = None, json: JsonOption = False
) -> None:
    """Run a worker over documents in files, with no broker, and show its changes."""
    loaded = load(config)
    with redirect_stdout(sys.stderr):  # What the worker prints must not mix with the results.
        run = local_runner(target, loaded)
        print_warnings(loaded.warnings)
        tasks, passed = read_tasks(files, loaded.settings, print_problem)
        results = run(tasks)
    for task, result in zip(tasks, results, strict=True):
        passed &= print_changes(task, result.changes, as_json=json)
    raise typer.Exit(0 if passed else 1)
