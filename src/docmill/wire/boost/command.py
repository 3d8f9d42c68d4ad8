"""Read a BOOST command, which names a file, its document and its tenant."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from docmill.brokers.base import Message

BUCKET_PREFIX = "boost.app."
_MAX_ID_LENGTH = 255  # A tenant's id is sent in a message property, which must fit in a frame.
_CONTROL_OR_SURROGATE = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff]")


@dataclass(frozen=True, slots=True)
class Command:
    """The members of a command that could be read. If the command is invalid, `problem` says why."""

    document: str | None
    entity: str | None
    tenant: str
    bucket: str | None
    key: str | None
    content_type: str | None
    force: bool
    language: str | None
    problem: str | None


def read_command(body: Mapping[str, Any], message: Message) -> Command:
    """The numbers in `body` must be text, because the Java service accepts a number for a string."""
    problems: list[str] = []

    def text(name: str, *, required: bool = False, source: Mapping[str, Any] = body) -> str | None:
        value = source.get(name)
        if value is not None and not isinstance(value, str):
            problems.append(f"{name} is not text")
        elif value and value.strip():
            return value
        elif required:
            problems.append(f"{name} is missing")
        return None

    def identifier(name: str, *, required: bool = False, source: Mapping[str, Any] = body) -> str | None:
        value = (text(name, required=required, source=source) or "").strip()
        if len(value) > _MAX_ID_LENGTH or _CONTROL_OR_SURROGATE.search(value):
            problems.append(f"{name} is longer than {_MAX_ID_LENGTH} characters, or contains a control character")
            return None
        return value or None

    document = identifier("UUID", required=True)
    entity = identifier("entityUUID")
    key = text("serverFilename", required=True)
    location = text("location", required=True)
    bucket = _bucket(location) if location else None
    if location and not bucket:
        problems.append("location names no bucket")
    tenant_property = message.properties.get("tenantUUID")
    if type(tenant_property) is int:
        tenant_property = str(tenant_property)
    tenant = (
        identifier("organizationId")
        or identifier("tenantUUID")
        or identifier("tenantUUID", source={"tenantUUID": tenant_property})
        or (bucket or "").removeprefix(BUCKET_PREFIX)
    )
    force = str(message.properties.get("force")).strip().lower() == "true"
    content_type = text("contentType")
    language = text("ocrLanguage") or text("ocrLanguage", source=message.properties)
    problem = f"This is not a command: {'; '.join(problems)}. Fix its sender." if problems else None
    return Command(document, entity, tenant, bucket, key, content_type, force, language, problem)


def _bucket(location: str) -> str | None:
    """Find the bucket in `https://host/bucket`, `host:9000/bucket`, `s3://bucket` or a bare name."""
    scheme, _, rest = re.split(r"[?#]", location.strip())[0].rpartition("://")
    parts = [part for part in rest.split("/") if part]
    if scheme.lower() == "s3":
        parts = parts[:1]
    elif scheme:
        parts = parts[1:]
    name = next((part for part in parts if part.startswith(BUCKET_PREFIX)), parts[-1] if parts else "")
    return name if 0 < len(name) <= _MAX_ID_LENGTH and not _CONTROL_OR_SURROGATE.search(name) else None
