"""The text extractor, as a worker: fields in, fields out."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from docmill.core.document import Document, StorageRef
from docmill.core.errors import ExtractionError
from docmill.core.worker import DocumentWorker
from docmill.settings.bucket_rules import BucketRules
from docmill.settings.extractor import ExtractorSettings
from docmill.settings.tenant_languages import normalize_languages
from docmill.stores.factory import open_store

if TYPE_CHECKING:
    from docmill.text_extractor.text_metadata import Summary

_OPTIONAL_OUTPUTS = ("TEXT", "TEXT_KEY", "DETAILS", "DETAILS_KEY", "MISSING_PAGES", "WARNING_COUNT", "DOUBTFUL_NUMBERS")
_MAX_QUOTED_CHARACTERS = 60


class TextExtractor(DocumentWorker):
    """Reads the text of a PDF or an image into the field TEXT.

    The source is FILE (bytes or a storage reference), or the object that BUCKET and KEY name. An object's text is
    also stored beside it, at TEXT_KEY, and is not made again unless the object changes or FORCE is "true".
    CONTENT_TYPE, TENANT and OCR_LANGUAGE are optional. PAGE_COUNT, METHOD, ENGINE, CONFIDENCE, LANGUAGE,
    PROCESSING_MS, WARNING_COUNT and DOUBTFUL_NUMBERS are set too. A file that is refused gives a failure. With the
    custom data `text_field` = "false", an object's text stays in the store alone.
    """

    settings: ExtractorSettings
    threads = 32  # The threads mostly wait, for the store and for the extraction processes.

    # Methods import the extraction and S3 libraries when they need them, so that importing this class is fast.

    def start(self) -> None:
        from docmill.text_extractor.metered_pool import MeteredPool
        from docmill.text_extractor.text_repository import TextRepository

        self._rules = BucketRules(self.settings.allowed_buckets, self.settings.tenant_buckets)
        self._object_store = open_store(self.settings)
        self._uses_object_store = self.settings.s3_endpoint is not None
        self._pool = MeteredPool(self.settings)
        self._texts = TextRepository(self._object_store, self._pool, write_details=self.settings.write_details)

    def process_document(self, document: Document) -> None:
        try:
            if document.field("FILE"):
                self._extract_from_field(document)
            elif document.field("KEY") or document.field("BUCKET"):
                self._extract_from_object(document)
            elif document.parent is None and not document.subdocuments:
                raise _no_source("The document has no source")
        except ExtractionError as error:
            document.add_failure(error.code, error.message)

    def check_health(self) -> None:
        # A chain that only passes files in fields must run without a folder store to write to.
        if self._uses_object_store:
            self._object_store.check()

    def close(self) -> None:
        self._pool.close()
        self._texts.close()

    def _extract_from_field(self, document: Document) -> None:
        from docmill.text_extractor.content_types import check_declared
        from docmill.text_extractor.metered_pool import details_json
        from docmill.text_extractor.text_metadata import Summary

        started = time.monotonic()
        content_type = _first_value(document, "CONTENT_TYPE")
        tenant = _first_value(document, "TENANT")
        language = _requested_language(document)
        check_declared(content_type)
        with self._load_file(document, tenant) as data:
            result = self._pool.read(data, content_type, tenant, document.reference, language)
        summary = Summary.of(result, round(1000 * (time.monotonic() - started)))
        details = details_json(result).decode() if self.settings.write_details else None
        _set_outputs(document, summary, TEXT=result.text, DETAILS=details)

    @contextmanager
    def _load_file(self, document: Document, tenant: str) -> Iterator[bytes]:
        match document.field("FILE").raw_values:
            case [bytes(data)]:
                yield data
            case [StorageRef() as ref]:
                # The DataStore interface has no sizes, so a user's own store for tests is checked after the read.
                size = self.store.size(ref) if hasattr(self.store, "size") else 0
                self._pool.check_size(size)
                with self._pool.memory.reserve(tenant, size):
                    yield self.store.read(ref)
            case [_]:
                raise _no_source("FILE is text")
            case _:
                raise _no_source("FILE has several values")

    def _extract_from_object(self, document: Document) -> None:
        from docmill.text_extractor.content_types import check_declared
        from docmill.text_extractor.text_repository import TextRequest

        if len(document.field("BUCKET").values) != 1 or len(document.field("KEY").values) != 1:
            raise _no_source("BUCKET and KEY need one value each")
        request = TextRequest(
            bucket=_first_value(document, "BUCKET"),
            key=document.field("KEY").values[0],
            content_type=_first_value(document, "CONTENT_TYPE"),
            tenant=_first_value(document, "TENANT"),
            force=_first_value(document, "FORCE").lower() == "true",
            document=document.reference,
            language=_requested_language(document),
        )
        self._rules.check(request.tenant, request.bucket)
        check_declared(request.content_type)
        self._uses_object_store = True
        stored = self._texts.ensure_text(request)
        text = stored.text
        if document.custom_data.get("text_field") == "false":
            text = None
        elif text is None:
            text = self._texts.read_text(request.bucket, stored.key)
        _set_outputs(document, stored.summary, TEXT=text, TEXT_KEY=stored.key, DETAILS_KEY=stored.details_key)


def _first_value(document: Document, name: str) -> str:
    return next(iter(document.field(name).values), "").strip()


def _requested_language(document: Document) -> str | None:
    if not (text := " ".join(document.field("OCR_LANGUAGE").values).strip()):
        return None
    try:
        return normalize_languages(text)
    except ValueError as error:
        quoted = repr(text[:_MAX_QUOTED_CHARACTERS])
        raise ExtractionError("BAD_LANGUAGE", f"The language for OCR cannot be {quoted}: {error}.") from None


def _no_source(problem: str) -> ExtractionError:
    return ExtractionError(
        "NO_SOURCE", f"{problem}. Give one file in FILE, as bytes or a storage reference, or set BUCKET and KEY."
    )


def _set_outputs(document: Document, summary: "Summary", **values: str | None) -> None:
    for name in _OPTIONAL_OUTPUTS:
        if document.field(name):  # It is left from an earlier extraction.
            document.field(name).clear()
    values |= {
        "PAGE_COUNT": str(summary.pages),
        "METHOD": summary.method,
        "ENGINE": summary.engine,
        "CONFIDENCE": str(summary.confidence),
        "LANGUAGE": summary.language,
        "PROCESSING_MS": str(summary.milliseconds),
        "WARNING_COUNT": None if summary.warning_count is None else str(summary.warning_count),
        "DOUBTFUL_NUMBERS": None if summary.doubtful_numbers is None else str(summary.doubtful_numbers),
    }
    for name, value in values.items():
        if value is not None:
            document.field(name).set(value)
    if summary.missing_pages:
        document.field("MISSING_PAGES").set(*map(str, summary.missing_pages))
