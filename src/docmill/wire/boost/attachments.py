"""Gives each attachment among TextExtractor's subdocuments an id, and the properties of its event."""

import uuid
from collections.abc import Iterator
from typing import NamedTuple

from docmill.core.document import Data
from docmill.core.escaping import escape_controls

_ID_NAMESPACE = uuid.UUID("6f1d1c0e-5a57-4c0b-9d0e-3b7c8a2e41f5")  # It is arbitrary, but must never change.
_MAX_NAME_CHARACTERS = 255  # All properties must fit in one frame of the protocol.


class Attachment(NamedTuple):
    """One attachment's event. `error` is a code and a message."""

    id: str
    fields: Data
    properties: dict[str, str]
    error: tuple[str, str] | None


def attachments_of(document: Data, parent_id: str, root_id: str | None = None) -> Iterator[Attachment]:
    """Yield the attachments at every depth. A repeated command gives the same ids, so consumers can drop repeats."""
    root_id = root_id or parent_id
    for number, child in enumerate(document.get("subdocuments") or (), 1):
        values = {name: field[0]["data"] for name, field in child["fields"].items()}
        own_id = str(uuid.uuid5(_ID_NAMESPACE, f"{parent_id}/{number}"))
        properties = {
            "parentDocumentUUID": parent_id,
            "rootDocumentUUID": root_id,
            "attachmentName": escape_controls(values["ATTACHMENT_NAME"])[-_MAX_NAME_CHARACTERS:],
            "attachmentPath": escape_controls(values["ATTACHMENT_PATH"])[-_MAX_NAME_CHARACTERS:],
            "attachmentType": values["CONTENT_TYPE"],
        }
        error = (values["ERROR_CODE"], values["ERROR_MESSAGE"]) if "ERROR_CODE" in values else None
        yield Attachment(own_id, child["fields"], properties, error)
        yield from attachments_of(child, own_id, root_id)
