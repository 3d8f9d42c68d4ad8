"""`docmill backlog`"""

import typer

from docmill.app.service import connect
from docmill.brokers.base import Message
from docmill.cli.browsing import AnyWireOption, go_through, wires_of
from docmill.cli.options import ConfigOption
from docmill.core.queue_names import backlog_queue
from docmill.wire.base import Outgoing

command = typer.Typer(no_args_is_help=True)


@command.callback()
def _group() -> None:
    """Work the queue that holds tenants' overflow."""


@command.command()
def restore(config: ConfigOption = None, wire: AnyWireOption = None) -> None:
    """Move the backlog to the input queue, for a return to the Java service. Stop docmill first."""
    loaded, wires = wires_of(wire, config)
    with connect(loaded) as broker:
        for queue in dict.fromkeys(each.input_queue for each in wires):
            moved = 0

            def move(message: Message, queue: str = queue) -> Outgoing:
                nonlocal moved
                moved += 1
                return Outgoing(queue, message)

            go_through(broker, backlog_queue(queue), move)
            print(f"{moved} moved from {backlog_queue(queue)} to {queue}")
