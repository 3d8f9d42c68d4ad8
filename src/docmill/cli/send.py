"""`docmill send`"""

import json
from pathlib import Path
from typing import Annotated

import typer

from docmill.app.boost import load_settings
from docmill.app.producer import Producer
from docmill.app.service import connect
from docmill.cli.options import ConfigOption
from docmill.cli.output import print_lines, print_problem, print_warnings


def command(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="The files to extract text from.")],
    config: ConfigOption = None,
    tenant: Annotated[
        str, typer.Option(metavar="ID", help="The tenant, whose bucket is created if it is missing.")
    ] = "demo",
    text: Annotated[bool, typer.Option("--text", help="Print each text after its event.")] = False,
    timeout: Annotated[float, typer.Option(metavar="SECONDS", min=0, help="How long to wait for each event.")] = 120,
) -> None:
    """Upload files, send their commands, and print each event as a line of JSON. Consumers see none of them."""
    loaded, settings = load_settings(config)
    print_warnings(loaded.warnings)
    producer = Producer(settings, loaded.settings.input_queue, tenant)
    producer.check()
    succeeded = 0
    with connect(loaded) as broker:
        for event in producer.send(broker, files, timeout_seconds=timeout, on_not_sent=print_problem):
            line = json.dumps(event.body, ensure_ascii=False)
            print(line if line.isprintable() else json.dumps(event.body), flush=True)
            if event.body["success"]:
                succeeded += 1
                if text:
                    print_lines(producer.read_text(event).splitlines())
                    for path, content in producer.read_attachments(event):
                        print_lines([f"=== {path} ===", *content.splitlines()])
    raise typer.Exit(0 if succeeded == len(files) else 1)
