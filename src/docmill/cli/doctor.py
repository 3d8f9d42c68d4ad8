"""`docmill doctor`"""

import os
import tempfile
import textwrap
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from docmill.app.boost import load_settings
from docmill.app.service import connect
from docmill.brokers import redact_url
from docmill.cli.options import ConfigOption
from docmill.core.errors import ConfigError, DocmillError, TransientError
from docmill.core.escaping import escape_controls
from docmill.core.queue_names import backlog_queue
from docmill.extraction import ExtractionPool
from docmill.extraction.ocr.engines import choose_engine
from docmill.samples import write_samples
from docmill.settings.bucket_rules import BucketRules
from docmill.settings.extractor import ExtractorSettings
from docmill.settings.loading import Config
from docmill.stores.base import Store, WriteConflict
from docmill.stores.factory import open_store
from docmill.stores.folder import FolderStore
from docmill.text_extractor.metered_pool import extraction_options
from docmill.wire.boost import TENANT

Finding = tuple[Literal["ok", "warn", "FAIL"], str]

_COLOURS = {"ok": "green", "warn": "yellow", "FAIL": "red"}
_RABBITMQ_CONSUMER_SECONDS = 1800


def command(
    config: ConfigOption = None,
    bucket: Annotated[
        str | None, typer.Option(metavar="NAME", help="Where to try a write. By default the first allowed bucket.")
    ] = None,
) -> None:
    """Check the settings, broker, store, engines and languages, and say how to mend each fault."""
    try:
        loaded, settings = load_settings(config)
    except ConfigError as error:
        _report("settings", ("FAIL", str(error)))
        raise typer.Exit(1) from None
    checks: dict[str, Callable[[], Iterator[Finding]]] = {
        "settings": lambda: _settings(loaded, settings),
        "broker": lambda: _broker(loaded),
        "store": lambda: _store(settings, bucket),
        "reading": lambda: _reading(settings),
    }
    failed = False
    for subject, check in checks.items():
        try:
            for finding in check():
                _report(subject, finding)
        except DocmillError as error:
            _report(subject, ("FAIL", str(error)))
            failed = True
    raise typer.Exit(failed)


def _report(subject: str, finding: Finding) -> None:
    level, text = finding
    typer.echo(f"{typer.style(f'{level:4}', fg=_COLOURS[level])}  {subject:8}  {escape_controls(text)}")


def _settings(config: Config, settings: ExtractorSettings) -> Iterator[Finding]:
    yield "ok", f"Every value is valid. {config.settings.processes} pages are read at once."
    for warning in config.warnings:
        yield "warn", warning
    log_file = config.settings.log_file
    if log_file.lower() != "none" and not _can_write(Path(log_file).parent):
        yield "warn", f"{log_file} cannot be written. Set log_file to a place that can, or to none."
    if settings.temp_dir and not _can_write(settings.temp_dir):
        yield "warn", f"{settings.temp_dir} cannot be written. Mend temp_dir, or leave it out."


def _can_write(folder: Path) -> bool:
    nearest = next(path for path in (folder.absolute(), *folder.absolute().parents) if os.path.lexists(path))
    return nearest.is_dir() and os.access(nearest, os.W_OK)


def _broker(config: Config) -> Iterator[Finding]:
    settings = config.settings
    with connect(config) as broker:
        yield "ok", f"Connected to {broker.product} at {redact_url(config.broker_url)}."
        for queue in (settings.input_queue, backlog_queue(settings.input_queue)):
            if waiting := broker.depth(queue):
                yield "ok", f"{waiting} waiting on {queue}."
        if dead := broker.depth(settings.dead_letter_queue):
            yield "warn", f"{dead} set aside on {settings.dead_letter_queue}. See `docmill dead list`."
        if broker.product != "RabbitMQ":
            return
    if TENANT not in settings.output_queue or TENANT not in settings.error_queue:
        yield (
            "warn",
            "RabbitMQ ignores selectors on queues, so a consumer that selects on tenantUUID gets every tenant's "
            f"events. For a queue each, put {TENANT} in output_queue and error_queue.",
        )
    if settings.document_timeout_seconds + 300 > _RABBITMQ_CONSUMER_SECONDS:
        yield (
            "warn",
            "By default RabbitMQ takes a message back after 30 minutes, and one may wait 5 before its work begins. "
            "Lower document_timeout_seconds to 1500, or raise the broker's consumer_timeout.",
        )


def _store(settings: ExtractorSettings, bucket: str | None) -> Iterator[Finding]:
    store = open_store(settings)
    store.check()
    if isinstance(store, FolderStore):
        yield "ok", f"The folder store at {store.locate('')} can be written."
        return
    yield "ok", f"{settings.s3_endpoint} answers, and takes the keys."
    rules = BucketRules(settings.allowed_buckets, settings.tenant_buckets)
    if bucket is None:
        with suppress(TransientError):  # keys need not be allowed to list buckets
            bucket = next(filter(rules.allows, store.buckets()), None)
    if bucket is None:
        yield "warn", "No bucket among allowed_buckets can be seen, so no write was tried. Name one with --bucket."
    elif ignored := _ignored_conditions(store, bucket):
        yield (
            "warn",
            f"The store ignores {' and '.join(ignored)} on writes, so if a.pdf and a.png are in work at once, one's "
            "text can replace the other's. Upgrade the store, or give each file a folder of its own.",
        )
    else:
        yield "ok", f"{bucket} takes writes, and heeds their conditions."


def _ignored_conditions(store: Store, bucket: str) -> list[str]:
    key, ignored = f"docmill-doctor-{uuid.uuid4().hex}", []
    store.stat(bucket, key)
    store.put(bucket, key, b"Written by docmill doctor. Safe to delete.", if_absent=True)
    try:
        with suppress(WriteConflict):
            store.put(bucket, key, store.get(bucket, key), if_absent=True)
            ignored.append("If-None-Match")
        with suppress(WriteConflict):
            store.put(bucket, key, store.get(bucket, key), if_etag=f'"{uuid.uuid4().hex}"')
            ignored.append("If-Match")
    finally:
        with suppress(TransientError):  # the service itself never deletes, so its keys may not be allowed to
            store.delete(bucket, key)
    return ignored


def _reading(settings: ExtractorSettings) -> Iterator[Finding]:
    options = extraction_options(settings)
    with tempfile.TemporaryDirectory() as folder:
        digital, scan, _ = (file.read_bytes() for file in write_samples(Path(folder)))
    with ExtractionPool(replace(options, processes=1)) as reader:
        result = reader.read(digital, options=replace(options, ocr_mode="never"))
        yield "ok", f"PDFium read a sample: {_beginning(result.text)}"
        if settings.ocr_mode == "never":
            yield "warn", "ocr_mode is never, so scans are refused. Set it to auto to read them."
            return
        language = "+".join(options.languages)
        engine = choose_engine(
            options.ocr_engine,
            language,
            model_dir=options.ocr_model_dir,
            tesseract_data_path=options.tesseract_data_path,
        )
        for warning in engine.warnings:
            yield "warn", warning
        yield "ok", f"{engine.name} read a sample in {language}: {_beginning(reader.read(scan).text)}"


def _beginning(text: str) -> str:
    return repr(textwrap.shorten(text, 40, placeholder="..."))
