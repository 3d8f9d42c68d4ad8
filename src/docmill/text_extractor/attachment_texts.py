"""The texts of a source's attachments. Each is an object of its own, and an index lists them.

They are in a folder that is named by a hash of the source's key and version, under their positions, such as 2.1.txt.
So no sender's name gets into a key, a repeated command writes the same keys, and an old version of a source cannot
replace the texts of a new one.
"""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass

from pydantic import TypeAdapter, ValidationError

from docmill.core.errors import ExtractionError
from docmill.extraction import Extraction
from docmill.invoices import Invoice
from docmill.stores.base import Store
from docmill.text_extractor.json_outputs import JSON_CONTENT_TYPE, JsonOutputs, attachment_invoices, invoice_json
from docmill.text_extractor.text_keys import TEXT_CONTENT_TYPE, TEXT_FOLDER, details_key, invoice_key
from docmill.text_extractor.text_metadata import Summary

_VERSION = 1
_HASH_DIGITS = 32


@dataclass(frozen=True)
class AttachmentText:
    """What became of one attachment. It has either a `summary` or an `error`."""

    name: str
    path: str
    media_type: str
    error: str | None = None
    warnings: tuple[str, ...] = ()
    summary: Summary | None = None
    text_key: str | None = None
    details_key: str | None = None
    invoice_key: str | None = None
    attachments: tuple["AttachmentText", ...] = ()


def index_key(source_key: str, source_version: str) -> str:
    folder, slash, _ = source_key.rpartition("/")
    digest = hashlib.sha256(f"{source_key}\0{source_version}".encode()).hexdigest()[:_HASH_DIGITS]
    return f"{folder}{slash}{TEXT_FOLDER}/attachments/{digest}/index.json"


def describe_attachments(
    result: Extraction, key_prefix: str | None = None, *, has_details: bool = False, has_invoices: bool = False
) -> tuple[AttachmentText, ...]:
    """Describe a result's children. With a `key_prefix`, each one that was read gets its keys."""
    described = []
    for number, child in enumerate(result.children, 1):
        stem = None if key_prefix is None else f"{key_prefix}{number}."
        text_key = f"{stem}txt" if stem and not child.error else None
        attachment = AttachmentText(
            name=child.name,
            path=child.path,
            media_type=child.media_type,
            error=child.error,
            warnings=child.warnings,
            summary=None if child.error else Summary.of(child, milliseconds=0),  # Only the whole input is timed.
            text_key=text_key,
            details_key=details_key(text_key) if text_key and has_details else None,
            invoice_key=invoice_key(text_key) if text_key and has_invoices else None,
            attachments=describe_attachments(child, stem, has_details=has_details, has_invoices=has_invoices),
        )
        described.append(attachment)
    return tuple(described)


def write_attachments(
    store: Store, bucket: str, key: str, result: Extraction, outputs: JsonOutputs, invoice: Invoice | None
) -> tuple[AttachmentText, ...]:
    """Store each attachment's text, and then their index at `key`."""
    attachments = describe_attachments(
        result, f"{key.rpartition('/')[0]}/", has_details=outputs.has_details, has_invoices=outputs.has_invoices
    )
    invoices = attachment_invoices(invoice, result) if invoice else {}
    for attachment, child in with_results(attachments, result):
        if attachment.text_key:
            store.put(bucket, attachment.text_key, child.text.encode(), content_type=TEXT_CONTENT_TYPE)
        if attachment.details_key:
            store.put(bucket, attachment.details_key, outputs.details_json(child), content_type=JSON_CONTENT_TYPE)
        if attachment.invoice_key:
            store.put(bucket, attachment.invoice_key, invoice_json(invoices[id(child)]), content_type=JSON_CONTENT_TYPE)
    index = {"version": _VERSION, "attachments": list(map(asdict, attachments))}
    store.put(bucket, key, json.dumps(index, ensure_ascii=False).encode(), content_type=JSON_CONTENT_TYPE)
    return attachments


def parse_index(text: str) -> tuple[AttachmentText, ...] | None:
    """Return None if the index is damaged, so that it is made again."""
    try:
        index = json.loads(text)
        if index["version"] != _VERSION:
            raise ExtractionError("NEWER_FORMAT", "The index of attachments has a later version. Upgrade docmill.")
        return TypeAdapter(tuple[AttachmentText, ...]).validate_python(index["attachments"])
    except (ValueError, TypeError, KeyError, RecursionError, ValidationError):
        return None


def all_attachments(attachments: Sequence[AttachmentText]) -> Iterator[AttachmentText]:
    """Yield the attachments at every depth, each before those that it holds."""
    for attachment in attachments:
        yield attachment
        yield from all_attachments(attachment.attachments)


def with_results(
    attachments: Sequence[AttachmentText], result: Extraction
) -> Iterator[tuple[AttachmentText, Extraction]]:
    """Pair the attachments at every depth with the children that they describe."""
    for attachment, child in zip(attachments, result.children, strict=True):
        yield attachment, child
        yield from with_results(attachment.attachments, child)
