"""`docmill demo`"""

import json
import os
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from docmill.app.boost import EXTRACTOR, Event, Producer, boost_wire
from docmill.app.service import connect, running
from docmill.cli.reading import tell
from docmill.core.escaping import escape_controls
from docmill.runtime import logs
from docmill.samples import write_samples
from docmill.settings.bucket_rules import BucketRules
from docmill.settings.extractor import ExtractorSettings
from docmill.settings.loading import load
from docmill.settings.store import EMBEDDED
from docmill.stores.base import Store
from docmill.stores.factory import open_store

_TENANT = "demo"
_SHOWN_LINES = 40


def command(
    files: Annotated[list[Path] | None, typer.Argument(metavar="[FILE...]", help="By default, three samples.")] = None,
) -> None:
    """Run the real service on an embedded queue and store, send it files, and show what comes back."""
    folder = Path(tempfile.mkdtemp(prefix="docmill-demo-"))
    # No settings file is read and no variable can name a server, so a demo never touches a real queue or bucket.
    config = load(Path(os.devnull), overrides={"broker_url": EMBEDDED, "s3_endpoint": EMBEDDED, "data_dir": folder})
    settings = config.parse(ExtractorSettings)
    store, bucket = (
        open_store(settings),
        BucketRules(settings.allowed_buckets, settings.tenant_buckets).bucket_of(_TENANT),
    )
    chosen = files or write_samples(folder)
    typer.echo(f"The service runs on an embedded queue and store in {escape_controls(str(folder))}")
    done = 0
    with connect(config) as broker, running(config, EXTRACTOR, boost_wire(config)):
        logs.configure("error", json=False, file=None, stream=2)  # a refusal is shown as its event
        producer = Producer(broker, config.settings.input_queue, store, bucket, _TENANT)
        for event in producer.send(chosen, timeout_seconds=settings.document_timeout_seconds + 60, on_not_sent=tell):
            _show(event, store)
            done += event.body["success"]
    typer.echo(
        "\nNext: run `docmill serve`, and `docmill send FILE` beside it. Or, with no queue, `docmill extract FILE`."
    )
    raise typer.Exit(done < len(chosen) - (not files))  # one of the samples is there to be refused


def _show(event: Event, store: Store) -> None:
    body = event.body
    outcome = (
        f"read by {event.properties['engine']}" if body["success"] else f"refused ({event.properties['errorCode']})"
    )
    typer.secho(
        f"\n{escape_controls(event.file.name)}: {outcome}", bold=True, fg="green" if body["success"] else "yellow"
    )
    typer.secho("Event", bold=True)
    _indented(json.dumps(body, ensure_ascii=False, indent=2).split("\n"))
    if body["success"]:
        place = body["textBucket"], body["textRef"]
        typer.secho(f"Text, in {escape_controls(store.locate(*place))}", bold=True)
        lines = store.get(*place).decode().splitlines()
        _indented(lines[:_SHOWN_LINES])
        if len(lines) > _SHOWN_LINES:
            _indented([f"... and {len(lines) - _SHOWN_LINES} more lines"])


def _indented(lines: list[str]) -> None:
    for line in lines:
        typer.echo(f"  {escape_controls(line)}".rstrip())
