"""An extraction's figures, and the metadata that keeps them on its text object."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self
from urllib.parse import quote

from docmill.core.errors import ExtractionError
from docmill.extraction import Extraction
from docmill.stores.base import ObjectInfo

_VERSION = "1"
_LONGEST_SOURCE = 1024  # S3 allows 2 KB of metadata in all


@dataclass(frozen=True, slots=True)
class Summary:
    pages: int
    method: str
    """"text" if all came from the text layer, else "ocr"."""
    engine: str
    confidence: float
    language: str
    milliseconds: int
    missing_pages: tuple[int, ...] = ()

    @classmethod
    def of(cls, result: Extraction, milliseconds: int) -> Self:
        method = "ocr" if result.used_ocr else "text"
        confidence = round(float(result.confidence), 4)
        pages = len(result.pages)
        return cls(pages, method, result.engine, confidence, result.language, milliseconds, result.missing_pages)


def write_metadata(source: ObjectInfo, summary: Summary) -> dict[str, str]:
    metadata = {
        "docmill-version": _VERSION,
        "docmill-source": _source(source.key),
        "docmill-source-etag": _etag(source),
        "docmill-pages": str(summary.pages),
        "docmill-method": summary.method,
        "docmill-engine": summary.engine,
        "docmill-confidence": str(summary.confidence),
        "docmill-language": summary.language,
        "docmill-milliseconds": str(summary.milliseconds),
    }
    return metadata | ({"docmill-missing-pages": str(len(summary.missing_pages))} if summary.missing_pages else {})


def read_summary(metadata: Mapping[str, str]) -> Summary | None:
    """None if the text is to be made again: pages were missing, or the figures were damaged."""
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
        )
    except (KeyError, ValueError):
        return None


def written_by_docmill(text: ObjectInfo) -> bool:
    """Whether docmill wrote it. If not, the Java service did."""
    version = text.metadata.get("docmill-version")
    if version not in (None, _VERSION):
        raise ExtractionError(
            "NEWER_FORMAT", f"The metadata of {text.key!r} has version {version!r}. Upgrade docmill to read it."
        )
    return version is not None


def is_text_of(text: ObjectInfo, key: str) -> bool:
    return written_by_docmill(text) and text.metadata.get("docmill-source") == _source(key)


def is_current(text: ObjectInfo, source: ObjectInfo) -> bool:
    return text.metadata.get("docmill-source-etag") == _etag(source)


def _source(key: str) -> str:
    """Headers are ASCII. A quoted key has no colon, so it cannot pass for a hash."""
    quoted = quote(key)
    return quoted if len(quoted) <= _LONGEST_SOURCE else f"sha256:{hashlib.sha256(key.encode()).hexdigest()}"


def _etag(source: ObjectInfo) -> str:
    return source.etag.strip('"') or f"{source.size}@{source.modified}"
