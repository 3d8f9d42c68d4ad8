"""`docmill try`"""

import sys
from contextlib import ExitStack, redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from docmill.app.document_files import read_tasks
from docmill.app.document_runs import local_runner
from docmill.app.workflow_trial import WorkflowTrial
from docmill.cli.changes import print_changes
from docmill.cli.options import ConfigOption, DocumentFilesArgument, JsonOption
from docmill.cli.output import print_problem, print_warnings
from docmill.cli.routes import print_route
from docmill.core.errors import ConfigError
from docmill.settings.caf import CafSettings
from docmill.settings.loading import Config, load


def command(
    target: Annotated[
        str,
        typer.Argument(metavar="MODULE:CLASS", help="A worker, a chain's .toml file, or a CAF workflow's .yaml file."),
    ],
    files: DocumentFilesArgument,
    config: ConfigOption = None,
    json: JsonOption = False,
    action: Annotated[
        list[str] | None, typer.Option(metavar="NAME=MODULE:CLASS", help="The worker for one of a workflow's actions.")
    ] = None,
) -> None:
    """Run a worker or a workflow over documents in files, with no broker, and show the changes."""
    loaded = load(config)
    if target.lower().endswith((".yaml", ".yml")):
        passed = _try_workflow(Path(target), action or [], files, loaded, as_json=json)
    elif action:
        raise ConfigError("--action is for a workflow's .yaml file. Leave it out.")
    else:
        passed = _try_worker(target, files, loaded, as_json=json)
    raise typer.Exit(0 if passed else 1)


def _try_worker(target: str, files: list[Path], config: Config, *, as_json: bool) -> bool:
    no_scripts = "Set caf_scripts=run to run them." if config.parse(CafSettings).caf_scripts == "fail" else None
    with redirect_stdout(sys.stderr):  # What the worker prints must not mix with the results.
        run = local_runner(target, config, _warn)
        print_warnings(config.warnings)
        tasks, passed = read_tasks(files, config.settings, print_problem, no_scripts=no_scripts)
        results = run(tasks)
    for task, result in zip(tasks, results, strict=True):
        passed &= print_changes(task, result.changes, as_json=as_json)
    return passed


def _try_workflow(path: Path, actions: list[str], files: list[Path], config: Config, *, as_json: bool) -> bool:
    if not all("=" in pair for pair in actions):
        raise ConfigError("Write --action as NAME=MODULE:CLASS.")
    targets = {name: target for name, _, target in (pair.partition("=") for pair in actions)}
    with ExitStack() as stack, redirect_stdout(sys.stderr):
        trial = WorkflowTrial(path, targets, config, stack, _warn)
        print_warnings(config.warnings)
        tasks, passed = read_tasks(files, config.settings, print_problem, no_scripts=None)
        routes = [trial.run(task) for task in tasks]
    for task, route in zip(tasks, routes, strict=True):
        passed &= print_route(task, route, as_json=as_json)
    return passed


def _warn(message: str) -> None:
    print_warnings([message])
