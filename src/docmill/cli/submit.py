"""`docmill submit`"""

from typing import Annotated

import typer

from docmill.app.replies import exchange
from docmill.app.service import connect
from docmill.app.wires import WireName, WireOption, set_up
from docmill.cli.document_files import FilesArgument, read_tasks
from docmill.cli.options import ConfigOption
from docmill.cli.output import print_warnings
from docmill.cli.showing import JsonOption, show
from docmill.wire import json as json_wire
from docmill.wire.caf import client as caf


def command(
    files: FilesArgument,
    config: ConfigOption = None,
    wire: WireOption = WireName.json,
    timeout: Annotated[
        float, typer.Option(min=0, metavar="SECONDS", help="How long to wait for the next result.")
    ] = 60,
    json: JsonOption = False,
) -> None:
    """Put documents on a worker's queue, and show the results."""
    setup = set_up(wire, config)
    print_warnings(setup.config.warnings)
    queue, depth = setup.wire.input_queue, 3 * setup.config.settings.max_message_depth
    tasks, passed = read_tasks(files, setup.config.settings)
    messages = [
        caf.request(task.document, task.custom_data, queue)
        if wire is WireName.caf
        else json_wire.request(task.document, task.custom_data)
        for task in tasks
    ]
    with connect(setup.config) as broker:
        for index, reply in exchange(broker, queue, messages, timeout_seconds=timeout):
            changes = (
                caf.changes_in_reply(reply, depth) if wire is WireName.caf else json_wire.read_result(reply, depth)[0]
            )
            task = tasks[index]
            passed &= show(
                task.name, task.document.get("reference"), json_wire.result(None, changes)["changes"], as_json=json
            )
    raise typer.Exit(0 if passed else 1)
