"""Makes sure that a source file in a bucket has its text stored beside it.

A new document costs three requests in two round trips: the source is opened while its text is looked up, and then
the text is written. Every write is conditional. After a conflict everything is looked up again, the source too, so
that a slow extraction of an old source cannot replace the text of a new one.
"""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import structlog

from docmill.core.errors import ExtractionError, OutageError
from docmill.extraction import Extraction, Preview
from docmill.extraction.language import detect_language
from docmill.invoices import Invoice
from docmill.settings.languages import split_languages
from docmill.stores.base import Download, ObjectInfo, ObjectNotFound, Store, WriteConflict, check_address
from docmill.text_extractor import memory_budget, metrics
from docmill.text_extractor.attachment_texts import (
    AttachmentText,
    all_attachments,
    index_key,
    parse_index,
    write_attachments,
)
from docmill.text_extractor.daemon_executor import DaemonExecutor
from docmill.text_extractor.json_outputs import JSON_CONTENT_TYPE, JsonOutputs, invoice_json
from docmill.text_extractor.metered_pool import MeteredPool
from docmill.text_extractor.text_keys import TEXT_CONTENT_TYPE, details_key, invoice_key, text_keys
from docmill.text_extractor.text_lookup import TextLocation, find_text, is_newer
from docmill.text_extractor.text_metadata import (
    Summary,
    attachment_metadata,
    attachment_settings_of,
    has_attachment_index,
    has_invoice_data,
    invoice_data_metadata,
    is_current,
    is_same_reading,
    is_text_of,
    ocr_language_of,
    read_summary,
    source_version_of,
    write_metadata,
    written_by_docmill,
)

# A source can lose the race for each of its three possible keys, and can be replaced meanwhile.
_CONFLICT_RETRIES = 4
_JAVA_OCR_CONFIDENCE = 0.5  # The Java service stores no confidence, so we report neither a good nor a bad one.
# A text can be larger than its compressed source, so a low max_file_bytes does not apply to texts under this size.
_MIN_TEXT_LIMIT_BYTES = 128 << 20

log = structlog.get_logger()


@dataclass(slots=True)
class TextRequest:
    """A request for the text of one object."""

    bucket: str
    key: str
    content_type: str = ""
    tenant: str = ""
    force: bool = False
    document: str | None = None
    language: str | None = None
    """The languages that the request itself names for OCR."""
    started: float = field(default_factory=time.monotonic)
    extraction: Extraction | None = None
    """Kept across write conflicts, so that the source is not extracted twice."""
    extracted_etag: str | None = None
    """The ETag of the source that `extraction` came from."""

    @property
    def milliseconds(self) -> int:
        return round(1000 * (time.monotonic() - self.started))


class StoredText(NamedTuple):
    """A text in the store."""

    key: str
    summary: Summary
    text: str | None = None
    """None if the text was already stored, and has not been downloaded."""
    details_key: str | None = None
    index_key: str | None = None
    attachments: tuple[AttachmentText, ...] = ()
    invoice_key: str | None = None


class TextRepository:
    """Finds, reuses and writes the texts in an object store."""

    def __init__(self, store: Store, pool: MeteredPool, outputs: JsonOutputs) -> None:
        self._store = store
        self._pool = pool
        self._outputs = outputs
        self._lookups = DaemonExecutor("lookup")
        self._closed = False

    def ensure_text(self, request: TextRequest) -> StoredText:
        """Return the source's stored text. Extract and store it first if it is missing or out of date."""
        check_address(request.bucket, request.key)
        for _ in range(_CONFLICT_RETRIES):
            with suppress(WriteConflict):
                return self._attempt(request)
        return self._attempt(request)

    def read_text(self, bucket: str, key: str) -> str:
        """Download a stored text. Anyone may have written it, so its size is checked first."""
        limit = max(self._pool.options.max_file_bytes, _MIN_TEXT_LIMIT_BYTES)
        with self._store.open(bucket, key) as download:
            if download.info.size > limit:
                raise ExtractionError(
                    "FILE_TOO_LARGE",
                    f"The stored text {key!r} has over {limit} bytes. Delete it to have it made again.",
                )
            with self._read_within_budget(bucket, download) as data:
                return data.decode(errors="replace")

    def close(self) -> None:
        self._closed = True
        self._lookups.shutdown()

    def _attempt(self, request: TextRequest) -> StoredText:
        if self._closed:
            raise OutageError("The extractor is stopping.")
        with ExitStack() as downloads:
            with metrics.LOOKUP.time():
                source, location = self._look_up(request.bucket, request.key, downloads)
            if location.text and not request.force and (stored := self._reuse(request, location.text, source)):
                return stored
            if source is None:
                raise ObjectNotFound(request.bucket, request.key)
            result = self._extract(request, source)
        return self._write(request, location, source.info, result)

    def _extract(self, request: TextRequest, source: Download) -> Extraction:
        if request.extraction is None or request.extracted_etag != source.info.etag:
            with self._read_source(request.bucket, source) as data:
                request.extraction = self._pool.read(
                    data, request.content_type, request.tenant, request.document, request.language
                )
            request.extracted_etag = source.info.etag
        return request.extraction

    def _look_up(self, bucket: str, key: str, downloads: ExitStack) -> tuple[Download | None, TextLocation]:
        """Open the source, if it exists, and find its text at the same time."""
        preferred_key = text_keys(key)[0]
        preferred = self._lookups.submit(lambda: self._store.stat(bucket, preferred_key))
        source = None
        with suppress(ObjectNotFound):
            source = downloads.enter_context(self._store.open(bucket, key))
        return source, find_text(self._store, bucket, key, preferred.result())

    def _reuse(self, request: TextRequest, text: ObjectInfo, source: Download | None) -> StoredText | None:
        """Return the existing text unless it is out of date. A text stays valid when its source is deleted."""
        if written_by_docmill(text):
            return self._reuse_own_text(request, text, source)
        if source and is_newer(self._store, request.bucket, source.info, text):
            return None
        return self._reuse_java_text(request, text, source)

    def _reuse_own_text(self, request: TextRequest, text: ObjectInfo, source: Download | None) -> StoredText | None:
        summary = read_summary(text.metadata)
        if summary is None or (source and not is_current(text, source.info)):
            return None
        if source and request.language and summary.method == "ocr" and ocr_language_of(text) != request.language:
            return None
        details = self._store.stat(request.bucket, details_key(text.key)) if self._outputs.has_details else None
        if self._outputs.has_details and source and not (details and is_current(details, source.info)):
            return None
        if source and details and self._outputs.has_invoice_data and not has_invoice_data(details):
            return None
        if source and details and ocr_language_of(details) != ocr_language_of(text):
            return None  # The text was read again in another language, and writing its details failed.
        if source and summary.unread_attachments and self._pool.attachment_settings - attachment_settings_of(text):
            return None  # A setting that has been turned on since may let more of them be read.
        index = index_key(request.key, source_version_of(text.metadata)) if has_attachment_index(text) else None
        attachments = self._read_index(request.bucket, index) if index else ()
        if attachments is None:
            return None
        invoice = self._stat_invoice(request.bucket, text.key)
        invoice = invoice if invoice and is_same_reading(invoice, text) else None
        lacks_invoice = not invoice or any(
            each.text_key and not each.invoice_key for each in all_attachments(attachments)
        )
        if source and self._outputs.has_invoices and lacks_invoice:
            return None
        if summary.unread_attachments is None and (preview := self._preview(request, source)):
            summary = replace(summary, unread_attachments=preview.attachment_count)  # Release 0.1.0 read none.
        metrics.TEXTS.labels("reused").inc()
        return StoredText(
            text.key,
            summary,
            None,
            details.key if details else None,
            index,
            attachments,
            invoice.key if invoice else None,
        )

    def _stat_invoice(self, bucket: str, text_key: str) -> ObjectInfo | None:
        return self._store.stat(bucket, invoice_key(text_key)) if self._outputs.has_invoices else None

    def _read_index(self, bucket: str, key: str) -> tuple[AttachmentText, ...] | None:
        try:
            return parse_index(self.read_text(bucket, key))
        except ObjectNotFound:
            return None

    def _preview(self, request: TextRequest, source: Download | None) -> Preview | None:
        if source is None:
            return None
        try:
            with self._read_source(request.bucket, source) as data:
                return self._pool.preview(data, request.tenant)
        except ExtractionError as error:
            log.warning(
                "A stored text's source cannot be read", bucket=request.bucket, key=request.key, code=error.code
            )
            return None

    def _reuse_java_text(self, request: TextRequest, text: ObjectInfo, source: Download | None) -> StoredText:
        """The Java service stores no figures, so they come from a preview of the source. Without one, pages is 0."""
        invoice = self._invoice_beside_java_text(request, text) if self._outputs.has_invoices else None
        preview = self._preview(request, source)
        used_ocr = preview is not None and preview.used_ocr
        content = self.read_text(request.bucket, text.key)
        languages = split_languages(self._pool.language_for(request.tenant, request.language))
        summary = Summary(
            pages=preview.page_count if preview else 0,
            method="ocr" if used_ocr else "text",
            engine="java",
            confidence=_JAVA_OCR_CONFIDENCE if used_ocr else 1.0,
            language=detect_language([content], languages),
            milliseconds=request.milliseconds,
            unread_attachments=preview.attachment_count if preview else None,
        )
        metrics.TEXTS.labels("java").inc()
        return StoredText(text.key, summary, content, invoice_key=invoice)

    def _invoice_beside_java_text(self, request: TextRequest, text: ObjectInfo) -> str | None:
        """The text stays, and the source is read for the fields alone. Return None if it is gone or is refused."""
        existing = self._stat_invoice(request.bucket, text.key)
        is_own = existing is not None and is_text_of(existing, request.key)
        try:
            with self._store.open(request.bucket, request.key) as source:
                if existing and is_own and is_current(existing, source.info) and read_summary(existing.metadata):
                    return existing.key
                result = self._extract(request, source)
        except ObjectNotFound:
            return existing.key if existing and is_own else None
        except ExtractionError as error:
            log.warning("A stored text gets no invoice fields", bucket=request.bucket, key=request.key, code=error.code)
            return None
        language = self._pool.language_for(request.tenant, request.language)
        metadata = write_metadata(source.info, Summary.of(result, request.milliseconds), language)
        return self._write_invoice(request.bucket, text.key, self._outputs.invoice_of(result), metadata, existing)

    def _write_invoice(
        self, bucket: str, text_key: str, invoice: Invoice | None, metadata: dict[str, str], replaced: ObjectInfo | None
    ) -> str | None:
        """The write is conditional, so that the amounts of a source's old version cannot replace those of its new."""
        if invoice is None:
            return None
        key = invoice_key(text_key)
        self._store.put(
            bucket,
            key,
            invoice_json(invoice),
            content_type=JSON_CONTENT_TYPE,
            metadata=metadata,
            if_absent=replaced is None,
            if_etag=replaced.etag if replaced else None,
        )
        return key

    def _write(
        self, request: TextRequest, location: TextLocation, source: ObjectInfo, result: Extraction
    ) -> StoredText:
        summary = Summary.of(result, request.milliseconds)
        metadata = write_metadata(source, summary, self._pool.language_for(request.tenant, request.language))
        details = details_key(location.key) if self._outputs.has_details else None
        metadata |= attachment_metadata(result, self._pool.attachment_settings)
        metadata |= invoice_data_metadata(self._outputs.has_invoice_data)
        invoice = self._outputs.invoice_of(result)
        old_invoice = self._stat_invoice(request.bucket, location.key)
        index = index_key(source.key, source_version_of(metadata)) if result.children else None
        attachments: tuple[AttachmentText, ...] = ()
        with metrics.UPLOAD.time():
            # The attachments come first, because the text's metadata says that they are there.
            if index:
                attachments = write_attachments(self._store, request.bucket, index, result, self._outputs, invoice)
            self._store.put(
                request.bucket,
                location.key,
                result.text.encode(),
                content_type=TEXT_CONTENT_TYPE,
                metadata=metadata,
                if_absent=location.text is None,
                if_etag=location.text.etag if location.text else None,
            )
            # The details come second, because only the text's conditional write proves that the name is ours.
            if details:
                data = self._outputs.details_json(result)
                self._store.put(request.bucket, details, data, content_type=JSON_CONTENT_TYPE, metadata=metadata)
            stored_invoice = self._write_invoice(request.bucket, location.key, invoice, metadata, old_invoice)
        metrics.TEXTS.labels("written").inc()
        return StoredText(location.key, summary, result.text, details, index, attachments, stored_invoice)

    @contextmanager
    def _read_source(self, bucket: str, source: Download) -> Iterator[bytes]:
        self._pool.check_size(source.info.size)
        with self._read_within_budget(bucket, source) as data:
            yield data

    @contextmanager
    def _read_within_budget(self, bucket: str, download: Download) -> Iterator[bytes]:
        info = download.info
        with self._pool.memory.reserve(bucket, info.size), ExitStack() as downloads:
            if info.size > memory_budget.LARGE_FILE_BYTES:
                # The object is opened again, because the wait for memory must not count against the time limit.
                download = downloads.enter_context(self._store.open(bucket, info.key))
                if download.info.etag != info.etag:
                    raise WriteConflict(bucket, info.key)
            with metrics.DOWNLOAD.time():
                data = download.read()
            yield data
