"""The `docmill` command."""

import sys

# Each command lives in the module of its name, and only the one that was asked for is imported.
COMMANDS = (
    "demo",
    "extract",
    "inspect",
    "serve",
    "send",
    "doctor",
    "compare",
    "new",
    "try",
    "run",
    "submit",
    "dead",
    "backlog",
)


def main() -> None:
    if sys.argv[1:2] == ["extract"]:
        from docmill.cli.extract_files import shortcut

        shortcut(sys.argv[2:])

    from docmill.cli.app import run

    run([sys.argv[1]] if sys.argv[1:] and sys.argv[1] in COMMANDS else COMMANDS)
