"""`docmill backlog`"""

import typer

from docmill.app.queue_scan import restore_backlog
from docmill.app.service import connect
from docmill.app.wires import candidate_wires
from docmill.cli.options import ConfigOption, OptionalWireOption
from docmill.cli.output import print_warnings
from docmill.core.queue_names import backlog_queue

command = typer.Typer(no_args_is_help=True)


@command.callback()
def _group() -> None:
    """Manage the backlog queue, which holds the overflow of busy tenants."""


@command.command()
def restore(config: ConfigOption = None, wire: OptionalWireOption = None) -> None:
    """Move the backlog to the input queue, before a return to the Java service. Stop docmill first."""
    loaded, wires = candidate_wires(wire, config)
    print_warnings(loaded.warnings)
    with connect(loaded) as broker:
        for queue in dict.fromkeys(each.input_queue for each in wires):
            print(f"{restore_backlog(broker, queue)} moved from {backlog_queue(queue)} to {queue}")
