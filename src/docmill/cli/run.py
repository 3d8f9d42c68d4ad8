"""`docmill run`"""

from docmill.app.service import serve
from docmill.app.wires import WireName, load_wire
from docmill.cli.options import ConfigOption, WireOption, WorkerArgument


def command(target: WorkerArgument, config: ConfigOption = None, wire: WireOption = WireName.json) -> None:
    """Serve a worker or a chain on its queue."""
    setup = load_wire(wire, config, target)
    serve(setup.config, setup.target, setup.wire, listeners=setup.listeners)
