"""Schedules the jobs that read one file: parsing in ranges of pages, then OCR page by page, then embedded files."""

from collections import deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from queue import Empty, SimpleQueue
from typing import IO, NamedTuple

from docmill.core.errors import CrashError, ExtractionError, OutageError
from docmill.extraction.budget import Budget, BudgetExceeded
from docmill.extraction.failures import explain
from docmill.extraction.formats.base import NeedsOcr, UnreadablePage, existing_pages
from docmill.extraction.formats.detect import matching_types, unsupported_type
from docmill.extraction.formats.registry import FileType
from docmill.extraction.jobs import EmbeddedData, FileInfo, Progress
from docmill.extraction.model import Extraction, Page, Preview
from docmill.extraction.ocr.engines import Engine, choose_engine
from docmill.extraction.sources import Source, open_source
from docmill.isolation import Job, Pool
from docmill.settings.extraction import Options

File = bytes | PathLike[str] | IO[bytes]
OnPage = Callable[[int, int], object]

_UNKNOWN_MEDIA_TYPE = "application/octet-stream"
_OCR_JOBS_IN_FLIGHT = 2  # For each process one job runs and one waits, so that it is never idle.
_TIME_CHECK_SECONDS = 0.2  # The longest time between two checks of the time limit.
_MIN_TIME_CHECKS = 50  # A short time limit is checked more often.


class RunContext(NamedTuple):
    """What the run for an input shares with the runs for its embedded files."""

    options: Options
    file_types: Sequence[FileType]
    parse_pool: Pool
    ocr_pool: Pool
    group: Hashable
    budget: Budget


class _PageRange(NamedTuple):
    """The pages of one job, and what it has reported. `pages` is None until the file's first job has opened it."""

    pages: range | None
    is_ocr: bool
    reports: list[Progress]


class ExtractionRun:
    """Reads one file, on the caller's thread. All that depends on the file's type happens in `jobs`."""

    def __init__(self, source: Source, context: RunContext, depth: int) -> None:
        self._source = source
        self._context = context
        self._options = context.options
        self._depth = depth
        self._file_types = matching_types(source.read_chunk(0), context.file_types)
        if not self._file_types:
            raise unsupported_type(context.file_types)
        self._info: FileInfo | None = None
        self._engine: Engine | None = None
        self._ranges_to_parse: deque[range | None] = deque([None])
        self._pages_to_ocr: deque[int] = deque()
        self._submitted: dict[Job, _PageRange] = {}
        self._finished: SimpleQueue[Job] = SimpleQueue()
        self._is_cancelled = False
        self._page_count = 0  # It counts only the pages that are asked for.
        self._pages: dict[int, Page] = {}
        self._embedded: deque[EmbeddedData] = deque()
        self._crashed_pages: set[int] = set()
        self._page_errors: list[ExtractionError | CrashError] = []

    def read(self, on_page: OnPage | None = None) -> Extraction:
        """Read every page, and then every embedded file."""
        while self._ranges_to_parse or self._pages_to_ocr or self._submitted:
            self._submit_parse_jobs()
            self._submit_ocr_jobs()
            self._collect_one_job()
            if on_page and self._page_count:
                on_page(len(self._pages), self._page_count)
        if self._page_errors and len(self._page_errors) == self._page_count and not self._embedded:
            raise self._page_errors[0]
        pages = tuple(self._pages[number] for number in sorted(self._pages))
        children = tuple(self._read_embedded(self._embedded.popleft()) for _ in range(len(self._embedded)))
        return Extraction(pages, self._file_types[0].media_type, self._options.languages, children=children)

    def preview(self) -> Preview:
        """Parse until a page needs OCR, or to the end."""
        while not self._pages_to_ocr and (self._ranges_to_parse or self._submitted):
            self._submit_parse_jobs()
            self._collect_one_job()
        return Preview(self._page_count, bool(self._pages_to_ocr))

    def page_images(self, numbers: Sequence[int], longest_side: int) -> list[bytes]:
        jobs = {
            self._submit("draw_page", _single_page(number), number, self._options, longest_side): number
            for number in numbers
        }
        for _ in jobs:
            job = self._wait_for_job()
            if job.error:
                raise explain(job.error, jobs[job], is_ocr=False) from job.error
        return [job.result for job in jobs]

    def cancel(self) -> None:
        """Keep waiting jobs from starting. A running job is ended when it next asks or reports."""
        self._is_cancelled = True
        for job in self._submitted:
            job.cancel()

    def _submit_parse_jobs(self) -> None:
        submitted = sum(not page_range.is_ocr for page_range in self._submitted.values())
        for _ in range(min(len(self._ranges_to_parse), self._context.parse_pool.size - submitted)):
            pages = self._ranges_to_parse.popleft()
            self._submit("parse", pages, pages, self._context.budget.embedded_bytes_left, self._options)

    def _submit_ocr_jobs(self) -> None:
        if not self._pages_to_ocr:
            return
        if self._options.ocr_mode == "never":
            raise ExtractionError("OCR_DISABLED", "An image needs OCR, which is off. Set ocr_mode (--ocr) to auto.")
        self._engine = self._engine or engine_for(self._options)
        submitted = sum(page_range.is_ocr for page_range in self._submitted.values())
        for _ in range(min(len(self._pages_to_ocr), _OCR_JOBS_IN_FLIGHT * self._context.ocr_pool.size - submitted)):
            number = self._pages_to_ocr.popleft()
            self._submit("recognize", _single_page(number), number, self._options, self._engine, is_ocr=True)

    def _submit(self, function: str, pages: range | None, *arguments: object, is_ocr: bool = False) -> Job:
        """Queue a function of `jobs`. It gets the file and its possible types, and then `arguments`."""
        page_range = _PageRange(pages, is_ocr, [])
        job = Job(
            f"docmill.extraction.jobs:{function}",
            self._source.handle,
            self._file_types,
            *arguments,
            timeout_seconds=self._options.ocr_timeout_seconds if is_ocr else self._options.parse_timeout_seconds,
            on_done=self._finished.put,
            on_ask=self._read_chunk,
            on_report=lambda progress: self._keep_report(page_range, progress),
        )
        pool = self._context.ocr_pool if is_ocr else self._context.parse_pool
        # Ranking by start time finishes a tenant's documents one by one, instead of all of them late. Each page
        # counts as a second, so that a short document overtakes a long one.
        pool.submit(job, group=self._context.group, rank=self._context.budget.started_at + self._page_count)
        self._submitted[job] = page_range
        return job

    def _read_chunk(self, index: int) -> bytes:
        """This runs on a thread of the pool, where an error ends the job."""
        self._raise_if_cancelled()
        return self._source.read_chunk(index)

    def _keep_report(self, page_range: _PageRange, progress: list[Progress]) -> None:
        """This runs on a thread of the pool too, so a decompression bomb is stopped while it is being read."""
        self._raise_if_cancelled()
        for item in progress:
            if isinstance(item, EmbeddedData):
                size = len(item.content) if isinstance(item.content, bytes) else 0
                self._context.budget.add_embedded_file(size, self._depth + 1)
        page_range.reports.extend(progress)

    def _raise_if_cancelled(self) -> None:
        if self._is_cancelled:
            raise OutageError("Nobody waits for this job any more.")

    def _wait_for_job(self) -> Job:
        budget = self._context.budget
        interval = min(self._options.document_timeout_seconds / _MIN_TIME_CHECKS, _TIME_CHECK_SECONDS)
        while True:
            budget.check_time()
            try:
                job = self._finished.get(timeout=interval)
            except Empty:
                if not any(job.has_started for job in self._submitted):
                    budget.queued_seconds += interval
                continue
            if job.error and (self._context.parse_pool.is_closed or self._context.ocr_pool.is_closed):
                raise OutageError("The extractor is shutting down.") from job.error
            return job

    def _collect_one_job(self) -> None:
        job = self._wait_for_job()
        pages, is_ocr, reports = self._submitted.pop(job)
        if not job.error:
            reports += [job.result] if is_ocr else job.result
        pages_done = 0
        for item in reports:
            if isinstance(item, EmbeddedData):
                self._embedded.append(item)
            elif isinstance(item, FileInfo):
                pages = pages or self._plan_ranges(item)
            else:
                self._keep_page(item)
                pages_done += 1
        if not job.error:
            return
        unread = pages[pages_done:] if pages else None
        if not unread:
            error = explain(job.error, None, is_ocr=is_ocr)
            raise error from (None if error is job.error else job.error)
        self._fail_page(unread[0], job.error, is_ocr=is_ocr)
        if unread[1:]:
            self._ranges_to_parse.appendleft(unread[1:])

    def _plan_ranges(self, info: FileInfo) -> range:
        """Queue the pages that the first job did not have, and return those that it had."""
        self._context.budget.add_pages(info.page_count)
        self._info = info
        self._file_types = (info.file_type,)
        all_pages = range(1, info.page_count + 1)
        selected = [existing_pages(pages, info.page_count) for pages in self._options.page_ranges] or [all_pages]
        self._page_count = sum(map(len, selected))
        if all_pages and not self._page_count:
            raise ExtractionError("NO_SUCH_PAGE", f"The file's last page is {info.page_count}. Ask for earlier pages.")
        step = info.pages_per_job
        ranges = [pages[start : start + step] for pages in selected for start in range(0, len(pages), step)]
        had_pages = bool(ranges) and not self._options.page_ranges
        first_job_pages = ranges.pop(0) if had_pages else range(0)
        self._ranges_to_parse.extend(ranges)
        return first_job_pages

    def _keep_page(self, result: Page | NeedsOcr | UnreadablePage) -> None:
        if isinstance(result, NeedsOcr):
            self._pages_to_ocr.append(result.number)
        elif isinstance(result, UnreadablePage):
            self._fail_page(result.number, result.error, is_ocr=False)
        else:
            self._pages[result.number] = result

    def _fail_page(self, number: int, cause: Exception, *, is_ocr: bool) -> None:
        """Fail the file or, if a partial result is allowed, leave a page that says what is missing."""
        error = explain(cause, number, is_ocr=is_ocr)
        if not self._options.allow_partial or not isinstance(error, ExtractionError | CrashError):
            raise error from (None if error is cause else cause)
        if isinstance(error, CrashError) and number not in self._crashed_pages:
            # The process may have been killed for a reason that has nothing to do with this page, so try once more.
            self._crashed_pages.add(number)
            if is_ocr:
                self._pages_to_ocr.append(number)
            else:
                self._ranges_to_parse.append(_single_page(number))
            return
        assert self._info is not None
        self._page_errors.append(error)
        self._pages[number] = Page(number, "", "missing", 0.0, "none", 0, 0, self._info.unit, (_describe(error),))

    def _read_embedded(self, embedded: EmbeddedData) -> Extraction:
        """An embedded file that is refused is named in the result, and the others are still read."""
        try:
            if isinstance(embedded.content, ExtractionError):
                raise embedded.content
            context = self._context._replace(options=replace(self._options, page_ranges=()))
            with start_run(embedded.content, context, self._depth + 1) as run:
                return replace(run.read(), name=embedded.name)
        except BudgetExceeded:
            raise
        except (ExtractionError, CrashError) as error:
            if isinstance(error, CrashError) and not self._options.allow_partial:
                raise  # Another attempt may succeed.
            languages = self._options.languages
            return Extraction((), _UNKNOWN_MEDIA_TYPE, languages, name=embedded.name, error=_describe(error))


@contextmanager
def start_run(file: File, context: RunContext, depth: int = 0) -> Iterator[ExtractionRun]:
    """Open a file for one run. At the end of the block, the run's remaining jobs are cancelled."""
    with open_source(file, context.options.max_file_bytes) as source:
        run = ExtractionRun(source, context, depth)
        try:
            yield run
        finally:
            run.cancel()


def engine_for(options: Options) -> Engine:
    """Choose the OCR engine. Raise ConfigError if it, or one of the languages, is not installed."""
    return choose_engine(
        options.ocr_engine,
        "+".join(options.languages),
        model_dir=options.ocr_model_dir,
        tesseract_data_path=options.tesseract_data_path,
    )


def _single_page(number: int) -> range:
    return range(number, number + 1)


def _describe(error: ExtractionError | CrashError) -> str:
    return f"{error.code}: {error}"
