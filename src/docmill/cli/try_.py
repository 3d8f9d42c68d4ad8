"""`docmill try`"""

import sys
from contextlib import redirect_stdout

import typer

from docmill.app.service import data_store
from docmill.app.wires import TargetArgument
from docmill.cli.document_files import FilesArgument, read_tasks
from docmill.cli.options import ConfigOption
from docmill.cli.output import print_warnings
from docmill.cli.showing import JsonOption, show
from docmill.runtime import logs
from docmill.runtime.loading import load_worker
from docmill.settings.loading import load
from docmill.settings.workers import worker_settings
from docmill.testing.results import run_tasks


def command(
    target: TargetArgument, files: FilesArgument, config: ConfigOption = None, json: JsonOption = False
) -> None:
    """Run a worker over documents in files, with no broker, and show its changes."""
    loaded = load(config)
    logs.configure("error", json=False, file=None, stream=2)
    with redirect_stdout(sys.stderr):  # what the worker prints is no result
        worker = load_worker(target)
        settings = worker_settings(worker, loaded)
        print_warnings(loaded.warnings)
        tasks, whole = read_tasks(files, loaded.settings)
        results = run_tasks(
            worker, tasks, settings=settings, store=data_store(loaded), runtime_settings=loaded.settings
        )
    passed = [
        show(task.name, task.document.get("reference"), result.changes, as_json=json)
        for task, result in zip(tasks, results, strict=True)
    ]
    raise typer.Exit(0 if whole and all(passed) else 1)
