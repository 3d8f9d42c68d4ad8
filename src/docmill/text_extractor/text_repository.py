"""A source in a bucket, and its text beside it.

A new document costs three requests in two round trips: the source and a look for its text at once, then the
write. Every write is conditional. After a refusal all is looked at again, the source too, so that a slow
reading of an old source cannot replace the text of a new one.
"""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import structlog

from docmill.core.errors import ExtractionError, OutageError
from docmill.extraction import Extraction
from docmill.extraction.language import detect_language
from docmill.stores.base import Download, ObjectInfo, ObjectNotFound, Store, WriteConflict, check_address
from docmill.text_extractor import metrics
from docmill.text_extractor.metered_pool import SMALL_FILE_BYTES, MeteredPool, details_json
from docmill.text_extractor.text_keys import details_key, text_keys
from docmill.text_extractor.text_lookup import Place, find_place, is_newer
from docmill.text_extractor.text_metadata import Summary, is_current, read_summary, write_metadata, written_by_docmill

_TEXT_TYPE = "text/plain; charset=utf-8"
_RACES = 4
_UNKNOWN_CONFIDENCE = 0.5

log = structlog.get_logger()


@dataclass(slots=True)
class Request:
    bucket: str
    key: str
    content_type: str = ""
    tenant: str = ""
    force: bool = False
    document: str | None = None
    started: float = field(default_factory=time.monotonic)
    done: tuple[str, Extraction] | None = None
    """A source's ETag and its extraction, kept so that a lost race costs no second reading."""

    @property
    def milliseconds(self) -> int:
        return round(1000 * (time.monotonic() - self.started))


class Stored(NamedTuple):
    key: str
    summary: Summary
    text: str | None = None
    """None if it was there already, and nobody had to fetch it."""
    details_key: str | None = None


class Texts:
    def __init__(self, store: Store, reading: MeteredPool, *, write_details: bool, threads: int) -> None:
        self._store = store
        self._reading = reading
        self._write_details = write_details
        self._lookups = ThreadPoolExecutor(threads, thread_name_prefix="lookup")

    def provide(self, request: Request) -> Stored:
        """See to it that the source's text is in the store."""
        check_address(request.bucket, request.key)
        for _ in range(_RACES):
            with suppress(WriteConflict):
                return self._try(request)
        return self._try(request)

    def close(self) -> None:
        self._lookups.shutdown(wait=False)

    def _try(self, request: Request) -> Stored:
        bucket, key = request.bucket, request.key
        with ExitStack() as stack:
            with metrics.LOOKUP.time():
                try:
                    first = self._lookups.submit(self._store.stat, bucket, text_keys(key)[0])
                except RuntimeError:
                    raise OutageError("The extractor is stopping.") from None
                source = None
                with suppress(ObjectNotFound):
                    source = stack.enter_context(self._store.open(bucket, key))
                place = find_place(self._store, bucket, key, first.result())
            if place.text and not request.force:
                if written_by_docmill(place.text):
                    if stored := self._reuse(bucket, place.text, source):
                        return stored
                elif source and not is_newer(self._store, bucket, source.info, place.text):
                    return self._adopt(request, place.text, source)
            if source is None:
                raise ObjectNotFound(bucket, key)
            if request.done is None or request.done[0] != source.info.etag:
                with self._downloaded(bucket, source) as data:
                    result = self._reading.read(data, request.content_type, request.tenant, request.document)
                request.done = source.info.etag, result
        return self._write(request, place, source.info, request.done[1])

    def _reuse(self, bucket: str, text: ObjectInfo, source: Download | None) -> Stored | None:
        """Our own text, if it still holds. It outlives its source."""
        summary = read_summary(text.metadata)
        if summary is None or (source and not is_current(text, source.info)):
            return None
        details = self._store.stat(bucket, details_key(text.key)) if self._write_details else None
        if self._write_details and source and not (details and is_current(details, source.info)):
            return None
        metrics.TEXTS.labels("reused").inc()
        return Stored(text.key, summary, None, details.key if details else None)

    def _adopt(self, request: Request, text: ObjectInfo, source: Download) -> Stored:
        """The Java service's text, with the figures that a look at the source gives."""
        try:
            with self._downloaded(request.bucket, source) as data:
                look = self._reading.look(data, request.tenant)
            pages, used_ocr = look.page_count, look.used_ocr
        except ExtractionError as error:
            log.warning(
                "A stored text's source cannot be read", bucket=request.bucket, key=request.key, code=error.code
            )
            pages, used_ocr = 0, False
        content = self._store.get(request.bucket, text.key).decode(errors="replace")
        language = detect_language([content], self._reading.options.languages)
        method, confidence = ("ocr", _UNKNOWN_CONFIDENCE) if used_ocr else ("text", 1.0)
        metrics.TEXTS.labels("java").inc()
        return Stored(text.key, Summary(pages, method, "java", confidence, language, request.milliseconds), content)

    def _write(self, request: Request, place: Place, source: ObjectInfo, result: Extraction) -> Stored:
        summary = Summary.of(result, request.milliseconds)
        metadata = write_metadata(source, summary)
        details = details_key(place.key) if self._write_details else None
        with metrics.UPLOAD.time():
            self._store.put(
                request.bucket,
                place.key,
                result.text.encode(),
                content_type=_TEXT_TYPE,
                metadata=metadata,
                if_absent=place.text is None,
                if_etag=place.text.etag if place.text else None,
            )
            if details:  # second, because only the text's write shows that the name is ours
                data = details_json(result)
                self._store.put(request.bucket, details, data, content_type="application/json", metadata=metadata)
        metrics.TEXTS.labels("written").inc()
        return Stored(place.key, summary, result.text, details)

    @contextmanager
    def _downloaded(self, bucket: str, source: Download) -> Iterator[bytes]:
        self._reading.check_size(source.info.size)
        with ExitStack() as stack:
            if source.info.size > SMALL_FILE_BYTES:
                # Asked for again, because the wait for room must not count against the download's time.
                stack.enter_context(self._reading.room_for(source.info.size))
                etag, source = source.info.etag, stack.enter_context(self._store.open(bucket, source.info.key))
                if source.info.etag != etag:
                    raise WriteConflict(bucket, source.info.key)
            with metrics.DOWNLOAD.time():
                data = source.read()
            yield data
