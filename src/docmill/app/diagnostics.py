"""The checks of `docmill doctor`: the settings, the broker, the store and extraction."""

import os
import tempfile
import textwrap
import uuid
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple

from docmill.app.boost import load_settings
from docmill.app.service import connect
from docmill.brokers import redact_url
from docmill.core.errors import ConfigError, DocmillError, TransientError
from docmill.core.queue_names import backlog_queue
from docmill.extraction import ExtractionPool
from docmill.extraction.run import engine_for
from docmill.runtime.retries import MAX_QUEUED_SECONDS
from docmill.samples import write_samples
from docmill.settings.bucket_rules import BucketRules
from docmill.settings.extractor import ExtractorSettings
from docmill.settings.loading import Config
from docmill.stores.base import Store, WriteConflict
from docmill.stores.factory import open_store
from docmill.stores.s3.store import S3Store
from docmill.text_extractor.metered_pool import check_tenant_engines, extraction_options
from docmill.wire.boost import TENANT

_RABBITMQ_CONSUMER_TIMEOUT_SECONDS = 1800  # RabbitMQ's default.
_EXCERPT_CHARACTERS = 40
_TEST_OBJECT = b"Written by docmill doctor. Safe to delete."
_RACE_WARNING = "if a.pdf and a.png are processed at the same time, one's text can replace the other's"


class Finding(NamedTuple):
    """One result of a check. A warning or a failure says what to change."""

    level: Literal["ok", "warn", "FAIL"]
    text: str


def diagnose(config_path: Path | None, bucket: str | None) -> Iterator[tuple[str, Finding]]:
    """Run all checks, and yield each finding with its subject. A check ends at its first failure."""
    try:
        config, settings = load_settings(config_path)
    except ConfigError as error:
        yield "settings", Finding("FAIL", str(error))
        return
    checks = {
        "settings": check_settings(config, settings),
        "broker": check_broker(config),
        "store": check_store(settings, bucket),
        "reading": check_extraction(settings),
    }
    for subject, findings in checks.items():
        try:
            for finding in findings:
                yield subject, finding
        except DocmillError as error:
            yield subject, Finding("FAIL", str(error))


def check_settings(config: Config, settings: ExtractorSettings) -> Iterator[Finding]:
    yield Finding("ok", f"Every value is valid. {config.settings.processes} pages are read at once.")
    for warning in config.warnings:
        yield Finding("warn", warning)
    log_file = config.settings.log_file
    if log_file.lower() != "none" and not _can_write(Path(log_file).parent):
        yield Finding("warn", f"{log_file} cannot be written. Set log_file to a path that can, or to none.")
    if settings.temp_dir and not _can_write(settings.temp_dir):
        yield Finding("warn", f"{settings.temp_dir} cannot be written. Fix temp_dir, or leave it out.")


def _can_write(folder: Path) -> bool:
    """Whether the folder can be written to, or created."""
    nearest = next(path for path in (folder.absolute(), *folder.absolute().parents) if os.path.lexists(path))
    return nearest.is_dir() and os.access(nearest, os.W_OK)


def check_broker(config: Config) -> Iterator[Finding]:
    settings = config.settings
    with connect(config) as broker:
        yield Finding("ok", f"Connected to {broker.product} at {redact_url(config.broker_url)}.")
        for queue in (settings.input_queue, backlog_queue(settings.input_queue)):
            if waiting := broker.depth(queue):
                yield Finding("ok", f"{waiting} waiting on {queue}.")
        if dead := broker.depth(settings.dead_letter_queue):
            yield Finding("warn", f"{dead} dead-lettered on {settings.dead_letter_queue}. See `docmill dead list`.")
        if broker.product != "RabbitMQ":
            return
    if TENANT not in settings.output_queue or TENANT not in settings.error_queue:
        yield Finding(
            "warn",
            "RabbitMQ ignores selectors on queues, so a consumer that selects on tenantUUID gets every tenant's "
            f"events. For a queue each, put {TENANT} in output_queue and error_queue.",
        )
    longest_timeout = _RABBITMQ_CONSUMER_TIMEOUT_SECONDS - MAX_QUEUED_SECONDS
    if settings.document_timeout_seconds > longest_timeout:
        yield Finding(
            "warn",
            "By default RabbitMQ takes a message back after 30 minutes, and one may wait 5 before its work begins. "
            f"Lower document_timeout_seconds to {longest_timeout}, or raise the broker's consumer_timeout.",
        )


def check_store(settings: ExtractorSettings, bucket: str | None) -> Iterator[Finding]:
    """Check the store, and try writes in `bucket`, or else in the first allowed bucket."""
    store = open_store(settings)
    if not isinstance(store, S3Store):
        store.check()
        yield Finding("ok", f"The folder store at {store.locate('')} can be written.")
        return
    if settings.s3_access_key is None and "AWS_PROFILE" in os.environ:
        yield Finding("warn", "AWS_PROFILE is not read. For that profile's keys, set s3_access_key and s3_secret_key.")
    store.check()
    yield Finding("ok", f"{settings.s3_endpoint} responds, and does not refuse the credentials.")
    if bucket is None:
        rules = BucketRules(settings.allowed_buckets, settings.tenant_buckets)
        with suppress(TransientError):  # The service does not need the right to list buckets.
            bucket = next(filter(rules.allows, store.buckets()), None)
    if bucket is None:
        yield Finding("warn", "No bucket in allowed_buckets is listed, so no write was tried. Name one with --bucket.")
        return
    ignored = _try_writes(store, bucket)
    if not settings.s3_conditional_writes:
        yield Finding("ok", f"{bucket} accepts writes.")
        yield Finding("warn", f"s3_conditional_writes is false, so {_RACE_WARNING}. Give each file its own folder.")
    elif ignored:
        yield Finding(
            "warn",
            f"The store ignores {' and '.join(ignored)} on writes, so {_RACE_WARNING}. Upgrade the store, give each "
            "file its own folder, or set s3_conditional_writes=false to have docmill check just before it writes.",
        )
    else:
        yield Finding("ok", f"{bucket} accepts writes, and enforces their conditions.")
    if store.needs_unquoted_etags:
        yield Finding("ok", "The store wants If-Match without quotes. docmill adapts to that, with no setting.")


def _try_writes(store: Store, bucket: str) -> list[str]:
    """Create and replace an object as the service does. Return the conditional headers that the store ignores."""
    key = f"docmill-doctor-{uuid.uuid4().hex}"
    ignored = []
    store.stat(bucket, key)  # S3 denies this for a missing key unless we may list the bucket.
    store.put(bucket, key, _TEST_OBJECT, if_absent=True)
    try:
        with store.open(bucket, key) as download:
            store.put(bucket, key, download.read(), if_etag=download.info.etag)
        with suppress(WriteConflict):
            store.put(bucket, key, _TEST_OBJECT, if_absent=True)
            ignored.append("If-None-Match")
        with suppress(WriteConflict):
            store.put(bucket, key, _TEST_OBJECT, if_etag=f'"{uuid.uuid4().hex}"')
            ignored.append("If-Match")
    except WriteConflict:
        raise DocmillError("The store refuses a correct If-Match. Set s3_conditional_writes=false.") from None
    finally:
        with suppress(TransientError):  # The service never deletes, so its keys may not have that right.
            store.delete(bucket, key)
    return ignored


def check_extraction(settings: ExtractorSettings) -> Iterator[Finding]:
    options = extraction_options(settings)
    with tempfile.TemporaryDirectory() as folder:
        digital, scan, *_ = (file.read_bytes() for file in write_samples(Path(folder)))
    with ExtractionPool(replace(options, processes=1)) as pool:
        result = pool.read(digital, options=replace(options, ocr_mode="never"))
        yield Finding("ok", f"PDFium read a sample: {_excerpt(result.text)}")
        if settings.ocr_mode == "never":
            yield Finding("warn", "ocr_mode is never, so scans are refused. Set it to auto to read them.")
            return
        language = "+".join(options.languages)
        engine = engine_for(options)
        for warning in dict.fromkeys([*engine.warnings, *check_tenant_engines(settings)]):
            yield Finding("warn", warning)
        yield Finding("ok", f"{engine.name} read a sample in {language}: {_excerpt(pool.read(scan).text)}")


def _excerpt(text: str) -> str:
    return repr(textwrap.shorten(text, _EXCERPT_CHARACTERS, placeholder="..."))
