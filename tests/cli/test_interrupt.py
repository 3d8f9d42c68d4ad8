"""Ctrl+C while a command loads."""

import signal

import pytest

from tests.support.running import docmill

# This stands in for a library that turns an interrupt during its import into another error, as NumPy does.
INTERRUPTED_IMPORT = """
import signal
try:
    signal.raise_signal(signal.SIGINT)
except KeyboardInterrupt as error:
    raise ImportError("The import failed.") from error
"""


@pytest.fixture(autouse=True)
def _interrupts_are_not_ignored():
    """A shell's background job ignores SIGINT, and its children would inherit that."""
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, earlier)


@pytest.mark.parametrize(
    ("arguments", "module"),
    [("serve", "structlog"), ("--help", "typer"), ("extract a.pdf", "dataclasses"), ("run slow:Worker", "slow")],
)
def test_an_interrupt_during_an_import_ends_the_command_quietly(tmp_path, arguments, module):
    (tmp_path / f"{module}.py").write_text(INTERRUPTED_IMPORT)
    done = docmill(*arguments.split(), cwd=tmp_path, PYTHONPATH=str(tmp_path))
    assert (done.returncode, done.stderr) == (130, "")
