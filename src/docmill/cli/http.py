"""`docmill http`"""

from typing import Annotated

import typer

from docmill.cli.options import ConfigOption
from docmill.http_api.server import TIKA_PORT, serve_http


def command(
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="The port. 0 picks a free one.", show_default=str(TIKA_PORT))
    ] = None,
    host: Annotated[str | None, typer.Option(help="The address to listen on.", show_default="127.0.0.1")] = None,
    config: ConfigOption = None,
) -> None:
    """Serve extraction over HTTP, for Tika's clients and on /extract."""
    serve_http(config, host, port)
