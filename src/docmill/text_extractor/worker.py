"""The text extractor, as a worker: fields in, fields out."""

import time
from typing import TYPE_CHECKING

from docmill.core.document import Document, StorageRef
from docmill.core.errors import ExtractionError
from docmill.core.worker import DocumentWorker
from docmill.settings.bucket_rules import BucketRules
from docmill.settings.extractor import ExtractorSettings

if TYPE_CHECKING:
    from docmill.text_extractor.text_metadata import Summary

_OUTPUTS = ("TEXT", "TEXT_KEY", "DETAILS", "DETAILS_KEY", "MISSING_PAGES")


class TextExtractor(DocumentWorker):
    """Reads the text of a PDF or a picture into the field TEXT.

    The source is FILE (bytes or a storage reference), or the object that BUCKET and KEY name. An object's text is
    also stored beside it, at TEXT_KEY, and is not made again unless the object changes or FORCE is "true".
    CONTENT_TYPE and TENANT are optional. PAGE_COUNT, METHOD, ENGINE, CONFIDENCE, LANGUAGE and PROCESSING_MS are
    set too. A file that is refused gives a failure. With the custom data `text_field` = "false", an object's text
    stays in the store alone.
    """

    settings: ExtractorSettings
    threads = 32  # they wait for the store and for the processes that do the reading

    def start(self) -> None:
        from docmill.stores.factory import open_store
        from docmill.text_extractor.metered_pool import MeteredPool
        from docmill.text_extractor.text_repository import Texts

        self._rules = BucketRules(self.settings.allowed_buckets, self.settings.tenant_buckets)
        self._objects = open_store(self.settings)
        self._needs_objects = self.settings.s3_endpoint is not None
        self._reading = MeteredPool(self.settings)
        self._texts = Texts(
            self._objects, self._reading, write_details=self.settings.write_details, threads=self.threads
        )

    def process_document(self, document: Document) -> None:
        try:
            if document.field("FILE"):
                self._from_field(document)
            elif document.field("KEY") or document.field("BUCKET"):
                self._from_object(document)
            elif document.parent is None and not document.subdocuments:
                raise _no_source("The document has no source")
        except ExtractionError as error:
            document.add_failure(error.code, error.message)

    def check_health(self) -> None:
        # A chain that only passes files in fields must run without a folder store to write to.
        if self._needs_objects:
            self._objects.check()

    def close(self) -> None:
        self._reading.close()
        self._texts.close()

    def _from_field(self, document: Document) -> None:
        from docmill.text_extractor.content_types import check_declared
        from docmill.text_extractor.metered_pool import details_json
        from docmill.text_extractor.text_metadata import Summary

        started, content_type = time.monotonic(), _first(document, "CONTENT_TYPE")
        check_declared(content_type)
        match document.field("FILE").raw_values:
            case [bytes(data)]:
                pass
            case [StorageRef() as ref]:
                data = self.store.read(ref)
            case [_]:
                raise _no_source("FILE is text")
            case _:
                raise _no_source("FILE has several values")
        result = self._reading.read(data, content_type, _first(document, "TENANT"), document.reference)
        summary = Summary.of(result, round(1000 * (time.monotonic() - started)))
        details = details_json(result).decode() if self.settings.write_details else None
        _set_outputs(document, summary, TEXT=result.text, DETAILS=details)

    def _from_object(self, document: Document) -> None:
        from docmill.text_extractor.content_types import check_declared
        from docmill.text_extractor.text_repository import Request

        if len(document.field("BUCKET").values) != 1 or len(document.field("KEY").values) != 1:
            raise _no_source("BUCKET and KEY need one value each")
        request = Request(
            bucket=_first(document, "BUCKET"),
            key=document.field("KEY").values[0],
            content_type=_first(document, "CONTENT_TYPE"),
            tenant=_first(document, "TENANT"),
            force=_first(document, "FORCE").lower() == "true",
            document=document.reference,
        )
        self._rules.check(request.tenant, request.bucket)
        check_declared(request.content_type)
        self._needs_objects = True
        stored = self._texts.provide(request)
        text = stored.text
        if document.custom_data.get("text_field") == "false":
            text = None
        elif text is None:
            text = self._objects.get(request.bucket, stored.key).decode(errors="replace")
        _set_outputs(document, stored.summary, TEXT=text, TEXT_KEY=stored.key, DETAILS_KEY=stored.details_key)


def _first(document: Document, name: str) -> str:
    return next(iter(document.field(name).values), "").strip()


def _no_source(problem: str) -> ExtractionError:
    return ExtractionError(
        "NO_SOURCE", f"{problem}. Give one file in FILE, as bytes or a storage reference, or set BUCKET and KEY."
    )


def _set_outputs(document: Document, summary: "Summary", **values: str | None) -> None:
    for name in _OUTPUTS:
        if document.field(name):  # an earlier extraction's
            document.field(name).clear()
    values |= {
        "PAGE_COUNT": str(summary.pages),
        "METHOD": summary.method,
        "ENGINE": summary.engine,
        "CONFIDENCE": str(summary.confidence),
        "LANGUAGE": summary.language,
        "PROCESSING_MS": str(summary.milliseconds),
    }
    for name, value in values.items():
        if value is not None:
            document.field(name).set(value)
    if summary.missing_pages:
        document.field("MISSING_PAGES").set(*map(str, summary.missing_pages))
