"""The BOOST command: which file, of which document and tenant."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from docmill.brokers.base import Message

BUCKET_PREFIX = "boost.app."
_LONGEST_ID = 255  # a tenant's id travels in a message property, which must fit in a frame
_UNSPEAKABLE = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff]")


@dataclass(frozen=True, slots=True)
class Command:
    """As much as could be read. `problem` says why it is no command, if it is none."""

    document: str | None
    entity: str | None
    tenant: str
    bucket: str | None
    key: str | None
    content_type: str | None
    force: bool
    problem: str | None


def read_command(body: Mapping[str, Any], message: Message) -> Command:
    """`body` has its numbers as text, which is how Jackson reads them into strings."""
    problems: list[str] = []

    def text(name: str, *, needed: bool = False, source: Mapping[str, Any] = body) -> str | None:
        value = source.get(name)
        if value is not None and not isinstance(value, str):
            problems.append(f"{name} is not text")
        elif value and value.strip():
            return value
        elif needed:
            problems.append(f"{name} is missing")
        return None

    def identifier(name: str, *, needed: bool = False, source: Mapping[str, Any] = body) -> str | None:
        value = (text(name, needed=needed, source=source) or "").strip()
        if len(value) > _LONGEST_ID or _UNSPEAKABLE.search(value):
            problems.append(f"{name} is longer than {_LONGEST_ID} characters, or has one that no id has")
            return None
        return value or None

    document, entity = identifier("UUID", needed=True), identifier("entityUUID")
    key, location = text("serverFilename", needed=True), text("location", needed=True)
    bucket = _bucket(location) if location else None
    if location and not bucket:
        problems.append("location names no bucket")
    stamped = message.properties.get("tenantUUID")
    tenant = (
        identifier("organizationId")
        or identifier("tenantUUID")
        or identifier("tenantUUID", source={"tenantUUID": str(stamped) if type(stamped) is int else stamped})
        or (bucket or "").removeprefix(BUCKET_PREFIX)
    )
    force = str(message.properties.get("force")).strip().lower() == "true"
    content_type = text("contentType")
    problem = f"This is not a command: {'; '.join(problems)}. Mend its sender." if problems else None
    return Command(document, entity, tenant, bucket, key, content_type, force, problem)


def _bucket(location: str) -> str | None:
    """From `https://host/bucket`, `host:9000/bucket`, `s3://bucket` or a bare name. The host is never used."""
    scheme, _, rest = re.split(r"[?#]", location.strip())[0].rpartition("://")
    parts = [part for part in rest.split("/") if part]
    if scheme.lower() == "s3":
        parts = parts[:1]
    elif scheme:
        parts = parts[1:]
    name = next((part for part in parts if part.startswith(BUCKET_PREFIX)), parts[-1] if parts else "")
    return name if 0 < len(name) <= _LONGEST_ID and not _UNSPEAKABLE.search(name) else None
