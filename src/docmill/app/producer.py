"""The client's side of the extraction service, for `docmill send` and `docmill demo`."""

import json
import mimetypes
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from docmill.app.request_reply import send_requests
from docmill.brokers.base import Broker, Message
from docmill.core.errors import ConfigError, ExtractionError
from docmill.extraction.formats.detect import detect_media_type
from docmill.extraction.formats.registry import SERVED_TYPES
from docmill.settings.bucket_rules import BucketRules
from docmill.settings.extractor import ExtractorSettings
from docmill.stores.base import ObjectNotFound, check_bucket
from docmill.stores.factory import open_store
from docmill.text_extractor.attachment_texts import all_attachments, parse_index
from docmill.text_extractor.content_types import UNKNOWN


class Event(NamedTuple):
    """The service's reply for one file."""

    file: Path
    body: dict[str, Any]
    properties: Mapping[str, object]


class Producer:
    """Uploads files and sends their commands, as the service's producers do."""

    def __init__(self, settings: ExtractorSettings, queue: str, tenant: str) -> None:
        self._queue = queue
        self._tenant = tenant
        self._rules = BucketRules(settings.allowed_buckets, settings.tenant_buckets)
        self._bucket = self._rules.bucket_of(tenant)
        self._store = open_store(settings)

    def check(self) -> None:
        """Raise an error unless the store can be reached and the tenant has a bucket that the service accepts."""
        self._store.check()
        try:
            check_bucket(self._bucket)
            self._rules.check(self._tenant, self._bucket)
        except ExtractionError as error:
            cause = f"{self._bucket!r} is not a valid bucket name." if error.code == "BAD_BUCKET" else error.message
            raise ConfigError(f"--tenant {self._tenant!r} has no bucket to upload to. {cause}") from None

    def send(
        self,
        broker: Broker,
        files: Sequence[Path],
        *,
        timeout_seconds: float,
        on_not_sent: Callable[[Path, str], None],
    ) -> Iterator[Event]:
        """Yield the events in the files' order. A file that cannot be sent goes to `on_not_sent` with the reason."""
        sent = [(file, command) for file in files if (command := self._prepare_command(file, on_not_sent))]
        commands = [command for _, command in sent]
        replies: dict[int, Message] = {}
        next_index = 0
        for index, reply in send_requests(broker, self._queue, commands, timeout_seconds=timeout_seconds):
            replies[index] = reply
            while event := replies.pop(next_index, None):
                yield Event(sent[next_index][0], json.loads(event.body), event.properties)
                next_index += 1

    def read_text(self, event: Event) -> str:
        return self._store.get(self._bucket, event.body["textRef"]).decode(errors="replace")

    def read_attachments(self, event: Event) -> Iterator[tuple[str, str]]:
        """Yield the path of each of an event's attachments, with its text or the reason why it has none."""
        if key := event.properties.get("attachmentsRef"):
            index = self._store.get(self._bucket, str(key)).decode(errors="replace")
            for attachment in all_attachments(parse_index(index) or ()):
                if attachment.text_key:
                    yield attachment.path, self._store.get(self._bucket, attachment.text_key).decode(errors="replace")
                else:
                    yield attachment.path, f"Not read: {attachment.error}"

    def locate_text(self, event: Event) -> str:
        return self._store.locate(self._bucket, event.body["textRef"])

    def _prepare_command(self, file: Path, on_not_sent: Callable[[Path, str], None]) -> Message | None:
        document = str(uuid.uuid4())
        key = f"{document}/{file.name}"
        try:
            data = file.read_bytes()
            content_type = detect_media_type(data, SERVED_TYPES) or mimetypes.guess_type(file)[0] or UNKNOWN
            self._upload(key, data, content_type)
        except (OSError, ExtractionError) as error:
            on_not_sent(file, f"Not sent: {error.strerror if isinstance(error, OSError) else error}")
            return None
        location = self._store.locate(self._bucket)
        body = {
            "UUID": document,
            "entityUUID": str(uuid.uuid4()),
            "organizationId": self._tenant,
            "clientFilename": file.name,
            "serverFilename": key,
            "contentType": content_type,
            "location": location if "://" in location else self._bucket,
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
