"""`docmill send`"""

import json
from pathlib import Path
from typing import Annotated

import typer

from docmill.app.boost import Producer, load_settings
from docmill.app.service import connect
from docmill.cli.options import ConfigOption
from docmill.cli.output import print_warnings
from docmill.cli.reading import tell
from docmill.core.errors import ConfigError, ExtractionError
from docmill.core.escaping import escape_controls
from docmill.settings.bucket_rules import BucketRules
from docmill.stores.base import check_bucket
from docmill.stores.factory import open_store


def command(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="PDFs and pictures.")],
    config: ConfigOption = None,
    tenant: Annotated[
        str, typer.Option(metavar="ID", help="Whose files they are. Its bucket is made if missing.")
    ] = "demo",
    text: Annotated[bool, typer.Option("--text", help="Print each text after its event.")] = False,
    timeout: Annotated[float, typer.Option(metavar="SECONDS", min=0, help="How long to wait for each event.")] = 120,
) -> None:
    """Upload files, send their commands, and print each event as a line of JSON. Consumers see none of them."""
    loaded, settings = load_settings(config)
    print_warnings(loaded.warnings)
    rules = BucketRules(settings.allowed_buckets, settings.tenant_buckets)
    bucket = rules.bucket_of(tenant)
    store = open_store(settings)
    store.check()
    try:
        check_bucket(bucket)
        rules.check(tenant, bucket)
    except ExtractionError as error:
        cause = f"{bucket!r} is not a bucket's name." if error.code == "BAD_BUCKET" else error.message
        raise ConfigError(f"--tenant {tenant!r} has no bucket to upload to. {cause}") from None
    done = 0
    with connect(loaded) as broker:
        producer = Producer(broker, loaded.settings.input_queue, store, bucket, tenant)
        for event in producer.send(files, timeout_seconds=timeout, on_not_sent=tell):
            line = json.dumps(event.body, ensure_ascii=False)
            print(line if line.isprintable() else json.dumps(event.body), flush=True)
            done += event.body["success"]
            if text and event.body["success"]:
                content = store.get(bucket, event.body["textRef"]).decode(errors="replace")
                print("\n".join(map(escape_controls, content.splitlines())), flush=True)
    raise typer.Exit(done < len(files))
