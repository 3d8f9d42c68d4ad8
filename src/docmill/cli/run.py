"""`docmill run`"""

from docmill.cli.wires import TargetArgument, WireName, WireOption, set_up
from docmill.cli.wiring import ConfigOption, serve


def command(target: TargetArgument, config: ConfigOption = None, wire: WireOption = WireName.json) -> None:
    """Serve a worker or a chain on its queue."""
    setup = set_up(wire, config, target)
    serve(setup.config, target, setup.wire, listeners=setup.listeners)
