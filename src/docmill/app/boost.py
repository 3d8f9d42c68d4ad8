"""What the extraction service's commands share: its settings, its wire, and the producer's side of it."""

import json
import mimetypes
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from docmill.app.replies import exchange
from docmill.brokers.base import Broker, Message
from docmill.core.errors import ConfigError, ExtractionError
from docmill.extraction import sniff
from docmill.settings.extractor import ExtractorSettings
from docmill.settings.loading import Config, load
from docmill.settings.store import EMBEDDED
from docmill.stores.base import ObjectNotFound, Store
from docmill.text_extractor.content_types import UNKNOWN
from docmill.wire.boost import BoostWire

EXTRACTOR = "docmill.text_extractor.worker:TextExtractor"


class Event(NamedTuple):
    file: Path
    body: dict[str, Any]
    properties: Mapping[str, object]


def load_settings(path: Path | None) -> tuple[Config, ExtractorSettings]:
    config = load(path, defaults={"log_file": "logs/document-extractor.log"})
    settings = config.parse(ExtractorSettings)
    # A forgotten key must not leave real commands looking for their files in an empty folder, or the reverse.
    if not config.embedded_queue and settings.s3_endpoint is None:
        problem = f"broker_url is set, but s3_endpoint is not. Set it, or write s3_endpoint={EMBEDDED} for the folder"
    elif settings.s3_endpoint not in (None, EMBEDDED) and "broker_url" not in config.values:
        problem = f"s3_endpoint is set, but broker_url is not. Set it, or write broker_url={EMBEDDED} for a local one"
    else:
        if settings.s3_endpoint is None and (settings.s3_access_key or settings.s3_secret_key):
            config.warnings.append("The S3 keys are ignored, because s3_endpoint is not set.")
        return config, settings
    raise ConfigError(" ".join([f"{problem}.", *config.warnings]))


def boost_wire(config: Config) -> BoostWire:
    settings = config.settings
    return BoostWire(
        settings.input_queue,
        settings.output_queue,
        settings.error_queue,
        settings.dead_letter_queue,
        max_depth=settings.max_message_depth,
    )


class Producer:
    """Uploads files and sends their commands, as the service's producers do."""

    def __init__(self, broker: Broker, queue: str, store: Store, bucket: str, tenant: str) -> None:
        self._broker, self._queue, self._store, self._bucket, self._tenant = broker, queue, store, bucket, tenant

    def send(
        self, files: Sequence[Path], *, timeout_seconds: float, on_not_sent: Callable[[Path, str], None]
    ) -> Iterator[Event]:
        """The events, in the files' order. A file that cannot be sent goes to `on_not_sent` with the reason."""
        sent = [(file, message) for file in files if (message := self._command(file, on_not_sent))]
        messages = [message for _, message in sent]
        early: dict[int, Message] = {}
        shown = 0
        for index, answer in exchange(self._broker, self._queue, messages, timeout_seconds=timeout_seconds):
            early[index] = answer
            while event := early.pop(shown, None):
                yield Event(sent[shown][0], json.loads(event.body), event.properties)
                shown += 1

    def _command(self, file: Path, on_not_sent: Callable[[Path, str], None]) -> Message | None:
        document = str(uuid.uuid4())
        key = f"{document}/{file.name}"
        try:
            data = file.read_bytes()
            content_type = sniff(data) or mimetypes.guess_type(file)[0] or UNKNOWN
            self._upload(key, data, content_type)
        except (OSError, ExtractionError) as error:
            on_not_sent(file, f"Not sent: {error.strerror if isinstance(error, OSError) else error}")
            return None
        place = self._store.locate(self._bucket)
        body = {
            "UUID": document,
            "entityUUID": str(uuid.uuid4()),
            "organizationId": self._tenant,
            "clientFilename": file.name,
            "serverFilename": key,
            "contentType": content_type,
            "location": place if "://" in place else self._bucket,
            "metaData": {},
            "createdByUUID": "SYSTEM",
            "createdAt": datetime.now().isoformat(timespec="seconds"),
        }
        return Message(json.dumps(body, ensure_ascii=False).encode(), {"tenantUUID": self._tenant})

    def _upload(self, key: str, data: bytes, content_type: str) -> None:
        try:
            self._store.put(self._bucket, key, data, content_type=content_type)
        except ObjectNotFound:
            self._store.make_bucket(self._bucket)
            self._store.put(self._bucket, key, data, content_type=content_type)
