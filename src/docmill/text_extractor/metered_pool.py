"""The extractor's use of a ExtractionPool: limits on what the main process holds, and metrics."""

import collections
import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import structlog

from docmill.core.errors import ExtractionError
from docmill.extraction import Extraction, ExtractionPool, Options, Preview, details
from docmill.extraction.model import pages_by_warning
from docmill.extraction.ocr.engines import choose_engine
from docmill.isolation import JobError, JobOutOfMemory, JobTimedOut
from docmill.settings.extractor import ExtractorSettings
from docmill.text_extractor import metrics
from docmill.text_extractor.content_types import check_bytes

SMALL_FILE_BYTES = 8 << 20
_LARGE_FILES_BYTES = 512 << 20

log = structlog.get_logger()


class MeteredPool:
    def __init__(self, settings: ExtractorSettings) -> None:
        """Raises ConfigError now for an engine or a language that would fail the first scan."""
        self.options = extraction_options(settings)
        if settings.ocr_mode != "never":
            engine = choose_engine(
                settings.ocr_engine,
                "+".join(self.options.languages),
                model_dir=settings.ocr_model_dir,
                tesseract_data_path=settings.tesseract_data_path,
            )
            for warning in engine.warnings:
                log.warning("A setting needs attention", problem=warning)
        self._reader = ExtractionPool(self.options, on_loss=_count_loss)
        self._held_bytes = 0
        self._waiting: collections.deque[object] = collections.deque()
        self._room = threading.Condition()

    def check_size(self, size: int) -> None:
        if size > self.options.max_file_bytes:
            raise ExtractionError(
                "FILE_TOO_LARGE",
                f"The file has {size} bytes, and max_file_bytes is {self.options.max_file_bytes}. "
                "Split the file, or raise the limit.",
            )

    @contextmanager
    def room_for(self, size: int) -> Iterator[None]:
        """Wait in line until a large file fits in memory beside the others. Alone, it always does."""
        ticket = object()
        with self._room:
            self._waiting.append(ticket)
            self._room.wait_for(
                lambda: (
                    self._waiting[0] is ticket
                    and (not self._held_bytes or self._held_bytes + size <= _LARGE_FILES_BYTES)
                )
            )
            self._waiting.popleft()
            self._held_bytes += size
            self._room.notify_all()
        try:
            yield
        finally:
            with self._room:
                self._held_bytes -= size
                self._room.notify_all()

    def read(self, data: bytes, content_type: str, tenant: str, document: str | None) -> Extraction:
        self.check_size(len(data))
        check_bytes(content_type, data)
        with metrics.EXTRACT.time():
            result = self._reader.read(data, group=tenant)
        for method, count in collections.Counter(page.method for page in result.pages).items():
            metrics.PAGES.labels(method).inc(count)
        metrics.WARNED_PAGES.inc(sum(bool(page.warnings) for page in result.pages))
        for warning, pages in pages_by_warning(result).items():
            log.warning("Pages need attention", problem=warning, pages=pages, document=document, tenant=tenant or None)
        return result

    def look(self, data: bytes, tenant: str) -> Preview:
        return self._reader.look(data, group=tenant)

    def close(self) -> None:
        self._reader.close()


def extraction_options(settings: ExtractorSettings) -> Options:
    return Options.from_settings(settings, words=settings.write_details)


def details_json(result: Extraction) -> bytes:
    return json.dumps(details(result), ensure_ascii=False, separators=(",", ":")).encode()


def _count_loss(error: JobError) -> None:
    cause = "timeout" if isinstance(error, JobTimedOut) else "memory" if isinstance(error, JobOutOfMemory) else "crash"
    metrics.RESTARTS.labels(cause).inc()
