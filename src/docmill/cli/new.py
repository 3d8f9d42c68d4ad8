"""`docmill new`"""

from pathlib import Path
from typing import Annotated

import typer

from docmill.scaffold import write_project


def command(
    name: Annotated[Path, typer.Argument(metavar="NAME", help="The project's folder, such as supplier-lookup.")],
    single: Annotated[bool, typer.Option("--single", help="Leave out the bulk method.")] = False,
) -> None:
    """Make a project with an example worker, its settings and its tests."""
    print(write_project(name, single=single))
