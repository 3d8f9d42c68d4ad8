"""An extraction's figures, and the metadata that keeps them on its text object."""

import hashlib
from collections.abc import Mapping, Set
from dataclasses import dataclass
from typing import Self
from urllib.parse import quote, unquote

from docmill.core.errors import ExtractionError
from docmill.extraction import Extraction
from docmill.stores.base import ObjectInfo

_VERSION = "1"
_CONFIDENCE_DECIMALS = 4
_MAX_SOURCE_LENGTH = 1024  # S3 allows 2 KB of metadata in all.


@dataclass(frozen=True, slots=True)
class Summary:
    """The figures of an extraction that events and output fields report."""

    pages: int
    method: str
    """This is "text" if every page came from the text layer, and otherwise "ocr"."""
    engine: str
    confidence: float
    language: str
    milliseconds: int
    missing_pages: tuple[int, ...] = ()
    warning_count: int | None = None
    """This and the next counts are None for a text that was stored without them. Zero would call it checked."""
    doubtful_numbers: int | None = None
    unread_attachments: int | None = None

    @classmethod
    def of(cls, result: Extraction, milliseconds: int) -> Self:
        method = "ocr" if result.used_ocr else "text"
        confidence = round(float(result.confidence), _CONFIDENCE_DECIMALS)
        return cls(
            pages=len(result.pages),
            method=method,
            engine=result.engine,
            confidence=confidence,
            language=result.language,
            milliseconds=milliseconds,
            missing_pages=result.missing_pages,
            warning_count=sum(len(page.warnings) for page in result.pages),
            doubtful_numbers=sum(page.doubtful_numbers for page in result.pages),
            unread_attachments=result.unread_attachments,
        )


def write_metadata(source: ObjectInfo, summary: Summary, ocr_language: str) -> dict[str, str]:
    """A new key needs no new version, since a reader ignores those that it does not know."""
    metadata = {
        "docmill-version": _VERSION,
        "docmill-source": _encode_key(source.key),
        "docmill-source-etag": _version_of(source),
        "docmill-pages": str(summary.pages),
        "docmill-method": summary.method,
        "docmill-engine": summary.engine,
        "docmill-confidence": str(summary.confidence),
        "docmill-language": summary.language,
        "docmill-milliseconds": str(summary.milliseconds),
        "docmill-warnings": str(summary.warning_count),
        "docmill-doubtful-numbers": str(summary.doubtful_numbers),
        "docmill-unread-attachments": str(summary.unread_attachments),
        "docmill-ocr-language": quote(ocr_language, safe="+/"),
    }
    return metadata | ({"docmill-missing-pages": str(len(summary.missing_pages))} if summary.missing_pages else {})


def read_summary(metadata: Mapping[str, str]) -> Summary | None:
    """Return None if the text must be extracted again, because pages were missing or the metadata is damaged."""
    if "docmill-missing-pages" in metadata:
        return None
    try:
        return Summary(
            int(metadata["docmill-pages"]),
            metadata["docmill-method"],
            metadata["docmill-engine"],
            float(metadata["docmill-confidence"]),
            metadata["docmill-language"],
            int(metadata["docmill-milliseconds"]),
            warning_count=_optional_count(metadata, "docmill-warnings"),
            doubtful_numbers=_optional_count(metadata, "docmill-doubtful-numbers"),
            unread_attachments=_optional_count(metadata, "docmill-unread-attachments"),
        )
    except (KeyError, ValueError):
        return None


def written_by_docmill(text: ObjectInfo) -> bool:
    """Whether docmill wrote the text. If not, the Java service did."""
    version = text.metadata.get("docmill-version")
    if version not in (None, _VERSION):
        raise ExtractionError(
            "NEWER_FORMAT", f"The metadata of {text.key!r} has version {version!r}. Upgrade docmill to read it."
        )
    return version is not None


def is_text_of(text: ObjectInfo, key: str) -> bool:
    return written_by_docmill(text) and text.metadata.get("docmill-source") == _encode_key(key)


def is_current(text: ObjectInfo, source: ObjectInfo) -> bool:
    return text.metadata.get("docmill-source-etag") == _version_of(source)


def ocr_language_of(text: ObjectInfo) -> str:
    """Return the languages that the text was read with, or nothing if it was stored without them."""
    return unquote(text.metadata.get("docmill-ocr-language", ""))


def attachment_metadata(result: Extraction, settings_on: Set[str]) -> dict[str, str]:
    """Record that there is an index of attachments, and the settings with which some of them stayed unread."""
    metadata = {"docmill-attachments": str(len(result.children))} if result.children else {}
    if result.unread_attachments and settings_on:
        metadata["docmill-attachment-settings"] = ",".join(sorted(settings_on))
    return metadata


def invoice_data_metadata(is_written: bool) -> dict[str, str]:
    return {"docmill-invoice-data": "true"} if is_written else {}


def has_invoice_data(details: ObjectInfo) -> bool:
    return "docmill-invoice-data" in details.metadata


def is_same_reading(one: ObjectInfo, other: ObjectInfo) -> bool:
    """Whether two objects come from one version of a source, read with the same outcome."""
    timing = {"docmill-milliseconds": ""}
    return {**one.metadata, **timing} == {**other.metadata, **timing}


def has_attachment_index(text: ObjectInfo) -> bool:
    return "docmill-attachments" in text.metadata


def attachment_settings_of(text: ObjectInfo) -> set[str]:
    return set(text.metadata.get("docmill-attachment-settings", "").split(","))


def source_version_of(metadata: Mapping[str, str]) -> str:
    return metadata.get("docmill-source-etag", "")


def _optional_count(metadata: Mapping[str, str], name: str) -> int | None:
    return int(metadata[name]) if name in metadata else None


def _encode_key(key: str) -> str:
    """Encode a key for a header, which must be ASCII. A quoted key has no colon, so it never looks like a hash."""
    quoted = quote(key)
    return quoted if len(quoted) <= _MAX_SOURCE_LENGTH else f"sha256:{hashlib.sha256(key.encode()).hexdigest()}"


def _version_of(source: ObjectInfo) -> str:
    return source.etag.strip('"') or f"{source.size}@{source.modified}"
