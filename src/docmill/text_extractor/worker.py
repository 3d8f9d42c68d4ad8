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
    from docmill.extraction import Extraction

_MAX_QUOTED_CHARACTERS = 60


class TextExtractor(DocumentWorker):
    """Reads the text of a PDF or an image into the field TEXT.

    The source is FILE (bytes or a storage reference), or the object that BUCKET and KEY name. An object's text is
    also stored beside it, at TEXT_KEY, and is not made again unless the object changes or FORCE is "true".
    CONTENT_TYPE, TENANT and OCR_LANGUAGE are optional. PAGE_COUNT, METHOD, ENGINE, CONFIDENCE, LANGUAGE,
    PROCESSING_MS, WARNING_COUNT and DOUBTFUL_NUMBERS are set too. A file that is refused gives a failure. With the
    custom data `text_field` = "false", an object's text stays in the store alone.

    Each attachment that is opened becomes a subdocument, with these same outputs and without FILE.
    UNREAD_ATTACHMENTS counts those that were not read. With the setting `all_file_types`, the source may be a mail, an
    archive or any other file that docmill reads.
    """

    settings: ExtractorSettings
    threads = 32  # The threads mostly wait, for the store and for the extraction processes.

    # Methods import the extraction and S3 libraries when they need them, so that importing this class is fast.

    def start(self) -> None:
        from docmill.text_extractor.json_outputs import JsonOutputs
        from docmill.text_extractor.metered_pool import MeteredPool
        from docmill.text_extractor.text_repository import TextRepository

        self._rules = BucketRules(self.settings.allowed_buckets, self.settings.tenant_buckets)
        self._object_store = open_store(self.settings)
        self._uses_object_store = self.settings.s3_endpoint is not None
        self._outputs = JsonOutputs(self.settings)
        self._pool = MeteredPool(self.settings)
        self._texts = TextRepository(self._object_store, self._pool, self._outputs)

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
            if error._unread_attachments:
                document.field("UNREAD_ATTACHMENTS").set(str(error._unread_attachments))

    def check_health(self) -> None:
        # A chain that only passes files in fields must run without a folder store to write to.
        if self._uses_object_store:
            self._object_store.check()

    def close(self) -> None:
        self._pool.close()
        self._texts.close()

    def _extract_from_field(self, document: Document) -> None:
        from docmill.text_extractor.attachment_texts import describe_attachments, with_results
        from docmill.text_extractor.json_outputs import attachment_invoices, invoice_json
        from docmill.text_extractor.output_fields import add_subdocuments, set_outputs
        from docmill.text_extractor.text_metadata import Summary

        started = time.monotonic()
        content_type = _first_value(document, "CONTENT_TYPE")
        tenant = _first_value(document, "TENANT")
        language = _requested_language(document)
        self._check_declared(content_type)
        with self._load_file(document, tenant) as data:
            result = self._pool.read(data, content_type, tenant, document.reference, language)
        summary = Summary.of(result, round(1000 * (time.monotonic() - started)))
        invoice = self._outputs.invoice_of(result)
        invoices = {id(result): invoice, **attachment_invoices(invoice, result)} if invoice else {}

        def contents_of(file: "Extraction") -> dict[str, str | None]:
            return {
                "TEXT": file.text,
                "DETAILS": self._outputs.details_json(file).decode() if self._outputs.has_details else None,
                "INVOICE": invoice_json(invoices[id(file)]).decode() if invoices else None,
            }

        set_outputs(document, summary, **contents_of(result))
        attachments = describe_attachments(result)
        children = {id(attachment): child for attachment, child in with_results(attachments, result)}
        add_subdocuments(document, attachments, summary.milliseconds, lambda each: contents_of(children[id(each)]))

    def _check_declared(self, content_type: str) -> None:
        from docmill.text_extractor.content_types import check_declared

        if not self.settings.all_file_types:
            check_declared(content_type)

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
        from docmill.text_extractor.output_fields import add_subdocuments, set_outputs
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
        self._check_declared(request.content_type)
        self._uses_object_store = True
        stored = self._texts.ensure_text(request)

        def text_at(key: str | None, known: str | None = None) -> str | None:
            if key is None or document.custom_data.get("text_field") == "false":
                return None
            return self._texts.read_text(request.bucket, key) if known is None else known

        keys = {"TEXT_KEY": stored.key, "DETAILS_KEY": stored.details_key, "ATTACHMENTS_KEY": stored.index_key}
        set_outputs(
            document, stored.summary, TEXT=text_at(stored.key, stored.text), INVOICE_KEY=stored.invoice_key, **keys
        )
        milliseconds = stored.summary.milliseconds
        add_subdocuments(document, stored.attachments, milliseconds, lambda each: {"TEXT": text_at(each.text_key)})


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
