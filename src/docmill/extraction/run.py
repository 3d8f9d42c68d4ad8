"""One file's way through the pools: text layers a range of pages at a time, then a job for each page of OCR."""

import math
import time
from collections import deque
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from dataclasses import dataclass
from functools import cached_property
from queue import Empty, SimpleQueue
from typing import Any, Literal

from docmill.core.errors import CrashError, ExtractionError, OutageError, TransientError
from docmill.extraction.failures import explained
from docmill.extraction.formats.detect import PDF, sniff
from docmill.extraction.jobs import Progress, Surveyed
from docmill.extraction.model import Extraction, Page, Preview
from docmill.extraction.ocr.engines import Engine, choose_engine
from docmill.extraction.sources import Source
from docmill.isolation import Job, Pool
from docmill.settings.extraction import Options

# PDFium keeps what it has parsed until the file is closed, and others wait for the process meanwhile.
_PAGES_PER_JOB = 100
_WATCH_SECONDS = 0.2


@dataclass
class _Job:
    name: str
    start: int = 0
    stop: int = 0
    in_ocr: bool = False


class ExtractionRun:
    def __init__(
        self,
        source: Source,
        options: Options,
        parsers: Pool,
        recognisers: Pool,
        width: int,
        group: Hashable,
        is_closed: Callable[[], bool],
    ) -> None:
        media_type = sniff(source.block(0))
        if media_type is None:
            raise ExtractionError(
                "UNSUPPORTED_TYPE", "Unsupported type of file. Send a PDF, or a PNG, JPEG, TIFF, BMP or GIF image."
            )
        self._source, self._media_type, self._options = source, media_type, options
        self._parsers, self._recognisers, self._width = parsers, recognisers, width
        self._group, self._is_closed = group, is_closed
        self._began, self._waited_seconds = time.monotonic(), 0.0
        self._running: dict[Future[Any], tuple[_Job, list[Progress]]] = {}
        self._ended: SimpleQueue[Future[Any]] = SimpleQueue()
        self._abandoned = False
        self._count = 0
        self._pages: dict[int, Page] = {}
        self._ranges: deque[tuple[int, int]] = deque()
        self._for_ocr: deque[int] = deque()
        self._crashed: set[int] = set()
        self._losses: list[ExtractionError | CrashError] = []

    def read(self, on_page: Callable[[int, int], object] | None) -> Extraction:
        if self._media_type != PDF and self._options.ocr_mode == "never":
            raise ExtractionError("OCR_DISABLED", "An image needs OCR, which is off. Set ocr_mode (--ocr) to auto.")
        self._begin()
        while self._top_up(with_ocr=True):
            self._take_next()
            if on_page:
                on_page(len(self._pages), self._count)
        pages = tuple(self._pages[index] for index in range(self._count))
        if all(page.method == "missing" for page in pages):
            raise self._losses[0]
        return Extraction(pages, self._media_type, self._options.languages)

    def look(self) -> Preview:
        self._begin()
        while not self._for_ocr and self._top_up(with_ocr=False):
            self._take_next()
        return Preview(self._count, bool(self._for_ocr))

    def pictures(self, numbers: list[int], longest_side: int) -> list[bytes]:
        is_pdf = self._media_type == PDF
        jobs = [_Job("picture_of_page", number - 1) for number in numbers]
        futures = [self._submit(job, is_pdf, job.start, longest_side, self._options) for job in jobs]
        for number, future in zip(numbers, futures, strict=True):
            if error := future.exception():
                raise explained(error, number, in_ocr=False) from error
        return [future.result() for future in futures]

    def abandon(self) -> None:
        self._abandoned = True
        for future in self._running:
            future.cancel()

    def _begin(self) -> None:
        if self._media_type == PDF:
            self._ranges.append((0, _PAGES_PER_JOB))
        else:
            self._submit(_Job("count_image_pages"), self._options)

    def _top_up(self, *, with_ocr: bool) -> bool:
        """Keep enough jobs in the pools for every process, and the next ones waiting. False when all is done."""
        recognising = sum(job.in_ocr for job, _ in self._running.values())
        for _ in range(min(len(self._ranges), self._width - len(self._running) + recognising)):
            job = _Job("survey_pdf", *self._ranges.popleft())
            self._submit(job, job.start, job.stop, self._options)
        for _ in range(min(len(self._for_ocr), 2 * self._width - recognising) if with_ocr else 0):
            name = "recognise_pdf" if self._media_type == PDF else "recognise_image"
            job = _Job(name, self._for_ocr.popleft(), in_ocr=True)
            self._submit(job, job.start, self._options, self._engine)
        return bool(self._running)

    @cached_property
    def _engine(self) -> Engine:
        options = self._options
        return choose_engine(
            options.ocr_engine,
            "+".join(options.languages),
            model_dir=options.ocr_model_dir,
            tesseract_data_path=options.tesseract_data_path,
        )

    def _submit(self, job: _Job, *arguments: object) -> Future[Any]:
        reports: list[Progress] = []
        future: Future[Any] = Future()
        future.set_running_or_notify_cancel()
        pool_job = Job(
            f"docmill.extraction.jobs:{job.name}",
            self._source.parcel,
            *arguments,
            timeout_seconds=self._options.ocr_timeout_seconds if job.in_ocr else self._options.parse_timeout_seconds,
            on_done=lambda done: future.set_exception(done.error) if done.error else future.set_result(done.result),
            on_ask=lambda number: self._while_wanted(self._source.block, number),
            on_report=lambda progress: self._while_wanted(reports.append, progress),
        )
        pool = self._recognisers if job.in_ocr else self._parsers
        pool.submit(pool_job, group=self._group, rank=self._began + self._count)
        self._running[future] = job, reports
        future.add_done_callback(self._ended.put)
        return future

    def _while_wanted(self, answer: Callable[[Any], object], message: object) -> object:
        """Raising ends the job. Its file may be closed by now."""
        if self._abandoned:
            raise OutageError("Nobody waits for this job any more.")
        return answer(message)

    def _next_ended(self) -> Future[Any]:
        limit = self._options.document_timeout_seconds
        if math.isinf(limit):
            return self._ended.get()
        while (spent := time.monotonic() - self._began) < limit:
            # Early, because whoever runs this task has a clock too, and would blame the document.
            if spent > 0.9 * limit and self._waited_seconds > spent / 2:
                raise TransientError(
                    f"The file waited for a free process for most of its {limit:g} seconds. "
                    "Add processes or instances, or raise document_timeout_seconds."
                )
            interval = min(limit / 50, _WATCH_SECONDS)
            try:
                return self._ended.get(timeout=interval)
            except Empty:
                self._waited_seconds += interval * (not any(future.running() for future in self._running))
        raise ExtractionError(
            "DOCUMENT_TIMEOUT",
            f"The file timed out: it was not read within {limit:g} seconds. "
            "Split it, add processes, or raise document_timeout_seconds.",
        )

    def _take_next(self) -> None:
        future = self._next_ended()
        job, reports = self._running.pop(future)
        error = future.exception()
        if error and self._is_closed():
            raise OutageError("The extractor is shutting down.") from error
        if job.name == "survey_pdf":
            self._take_survey(job, reports if error else [*reports, future.result()], error)
        elif error:
            self._lose(job.start if self._count else None, error, in_ocr=job.in_ocr)
        elif job.in_ocr:
            self._pages[job.start] = future.result()
        else:
            self._count = future.result()
            self._for_ocr.extend(range(self._count))

    def _take_survey(self, job: _Job, reports: list[Progress], error: BaseException | None) -> None:
        if reports and not self._count:
            self._count = reports[0].page_count
            starts = range(job.stop, self._count, _PAGES_PER_JOB)
            self._ranges.extend((start, start + _PAGES_PER_JOB) for start in starts)
        surveyed: list[Surveyed] = [progress.page for progress in reports if progress.page is not None]
        for index, page in enumerate(surveyed, job.start):
            if isinstance(page, Page):
                self._pages[index] = page
            elif isinstance(page, ExtractionError):
                self._lose(index, page, in_ocr=False)
            else:
                self._for_ocr.append(index)
        if error:
            index = job.start + len(surveyed)
            self._lose(index if self._count else None, error, in_ocr=False)
            if index + 1 < min(job.stop, self._count):
                self._ranges.appendleft((index + 1, job.stop))

    def _lose(self, index: int | None, cause: BaseException, *, in_ocr: bool) -> None:
        """Fail the document or, if a partial result is allowed, leave a page that says what is missing."""
        error = explained(cause, None if index is None else index + 1, in_ocr=in_ocr)
        if index is None or not self._options.allow_partial or not isinstance(error, ExtractionError | CrashError):
            raise error from (None if error is cause else cause)
        if isinstance(error, CrashError) and index not in self._crashed:
            # The process may have been killed for no fault of the page's.
            self._crashed.add(index)
            if in_ocr:
                self._for_ocr.append(index)
            else:
                self._ranges.append((index, index + 1))
            return
        self._losses.append(error)
        unit: Literal["pt", "px"] = "pt" if self._media_type == PDF else "px"
        self._pages[index] = Page(index + 1, "", "missing", 0.0, "none", 0, 0, unit, (f"{error.code}: {error}",))
