"""The `docmill` command."""

import io
import os
import signal
import sys
from collections.abc import Callable

from docmill.core.errors import ConfigError, DocmillError
from docmill.core.importing import CollectorPaused

# Each command lives in the module of its name, and only the one that was asked for is imported.
COMMANDS = (
    "demo",
    "extract",
    "invoice",
    "inspect",
    "serve",
    "http",
    "send",
    "doctor",
    "fetch-models",
    "compare",
    "new",
    "try",
    "run",
    "submit",
    "dead",
    "backlog",
)
_SERVICES = ("serve", "run")
_FILE_READERS = ("extract", "invoice")
_EXIT_INTERRUPTED = 128 + signal.SIGINT  # Shells report a process that a signal ended in this way.


def main() -> None:
    """Run a command. The exit status is 1 if its work failed, and 2 if its arguments or settings are wrong."""
    # A KeyboardInterrupt inside an import may surface as any error, and there is nothing to clean up yet.
    interrupt_handler = signal.getsignal(signal.SIGINT)
    if interrupt_handler is not signal.SIG_IGN:
        signal.signal(signal.SIGINT, lambda *_: os._exit(_EXIT_INTERRUPTED))
    name = sys.argv[1] if len(sys.argv) > 1 else ""
    with CollectorPaused():
        run = _load_command(name)
    if sys.stderr is None:  # It was closed, and `print` would send errors to stdout, among the results.
        sys.stderr = io.StringIO()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # The terminal's encoding may lack a character.
    try:
        if name not in _SERVICES:  # A service goes on loading, and then installs a handler of its own.
            signal.signal(signal.SIGINT, interrupt_handler)
        run()
    except KeyboardInterrupt:
        sys.exit(_EXIT_INTERRUPTED)
    except DocmillError as error:
        print(f"docmill: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, ConfigError) else 1)


def _load_command(name: str) -> Callable[[], object]:
    """Import only what this command needs, and return a call that runs it and exits."""
    if name in _FILE_READERS:
        from docmill.isolation.process import start_ahead
        from docmill.settings.child_environment import parser_environment

        start_ahead(parser_environment())
    if name == "extract":
        from docmill.cli.extract_flags import quick_parse
        from docmill.cli.extract_output import extract_files

        if parsed := quick_parse(sys.argv[2:]):
            return lambda: sys.exit(extract_files(*parsed))
    if name == "invoice":
        from docmill.cli.extract_flags import quick_parse
        from docmill.cli.invoice_output import INVOICE_FLAGS, read_invoices

        if arguments := quick_parse(sys.argv[2:], INVOICE_FLAGS):
            return lambda: sys.exit(read_invoices(*arguments))
    from docmill.cli.parser import build_parser

    parser = build_parser([name] if name in COMMANDS else COMMANDS)
    return lambda: parser(prog_name="docmill")
