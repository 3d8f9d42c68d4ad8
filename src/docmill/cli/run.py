"""`docmill run`"""

from docmill.app.service import serve
from docmill.app.wires import TargetArgument, WireName, WireOption, set_up
from docmill.cli.options import ConfigOption


def command(target: TargetArgument, config: ConfigOption = None, wire: WireOption = WireName.json) -> None:
    """Serve a worker or a chain on its queue."""
    setup = set_up(wire, config, target)
    serve(setup.config, target, setup.wire, listeners=setup.listeners)
