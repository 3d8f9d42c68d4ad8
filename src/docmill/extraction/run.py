"""Schedules the jobs that read one input and its attachments: parsing in ranges of pages, and OCR page by page."""

from collections import deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from queue import Empty, SimpleQueue
from typing import IO, Any, NamedTuple

from docmill.core.errors import CrashError, ExtractionError, OutageError
from docmill.extraction.attachment_store import AttachmentStore
from docmill.extraction.budget import Budget
from docmill.extraction.budget_errors import BudgetExceeded
from docmill.extraction.failures import explain
from docmill.extraction.file_progress import FileProgress
from docmill.extraction.formats.base import DecompressedParts, NeedsOcr, PageResult, UnreadablePage
from docmill.extraction.formats.registry import FileType
from docmill.extraction.jobs import EmbeddedData, FileInfo, Progress, SkippedFile
from docmill.extraction.model import Extraction, Preview, embedded_files
from docmill.extraction.ocr.engines import Engine, choose_engine
from docmill.extraction.sources import Source, open_source
from docmill.isolation import Job, Pool
from docmill.settings.extraction import Options

File = bytes | PathLike[str] | IO[bytes]
OnPage = Callable[[int, int], object]

_OCR_JOBS_IN_FLIGHT = 2  # For each process one job runs and one waits, so that it is never idle.
_TIME_CHECK_SECONDS = 0.2  # The longest time between two checks of the time limit.
_MIN_TIME_CHECKS = 50  # A short time limit is checked more often.


class RunContext(NamedTuple):
    """What a run needs from the pool that starts it."""

    options: Options
    file_types: Sequence[FileType]
    parse_pool: Pool
    ocr_pool: Pool
    group: Hashable
    budget: Budget


class _Attachment(NamedTuple):
    """An embedded file whose bytes are in the run's store, or the reason why it has none."""

    name: str
    content: Source | ExtractionError


class _PageRange(NamedTuple):
    """The pages of one job, and what it has reported. `pages` is None until the file's first job has opened it."""

    file: FileProgress
    pages: range | None
    is_ocr: bool
    reports: list[_Attachment | FileInfo | SkippedFile | PageResult]


class ExtractionRun:
    """Reads one input, on the caller's thread. All that depends on a file's type happens in `jobs`.

    Attachments are read side by side. None gets OCR before all are parsed, so an input that is past its budget is
    refused before the costly work begins.
    """

    def __init__(self, source: Source, context: RunContext) -> None:
        self._context = context
        self._options = context.options
        self._input = FileProgress(context.options)
        self._input.open(source, context.file_types)
        self._attachments = AttachmentStore(context.options.temp_dir)
        self._engine: Engine | None = None
        self._ranges_to_parse: deque[tuple[FileProgress, range | None]] = deque([(self._input, None)])
        self._pages_to_ocr: deque[tuple[FileProgress, int]] = deque()
        self._submitted: dict[Job, _PageRange] = {}
        self._finished: SimpleQueue[Job] = SimpleQueue()
        self._is_cancelled = False
        self._opens_attachments = True
        self._page_count = 0
        self._pages_done = 0

    def read(self, on_page: OnPage | None = None) -> Extraction:
        """Read every page of the input and of its attachments."""
        try:
            return self._read(on_page)
        except ExtractionError as error:
            found = self._context.budget.embedded_file_count + len(self._input.skipped_names)
            error._unread_attachments = max(error._unread_attachments, found)
            raise

    def _read(self, on_page: OnPage | None) -> Extraction:
        while self._ranges_to_parse or self._pages_to_ocr or self._submitted:
            self._submit_parse_jobs()
            self._submit_ocr_jobs()
            if self._submitted:
                self._collect_one_job()
            if on_page and self._page_count:
                on_page(self._pages_done, self._page_count)
        result = self._input.result()
        if not result.pages:
            _refuse_if_nothing_was_read(result)
        return result

    def preview(self) -> Preview:
        """Parse the input until a page needs OCR, or to the end. Its attachments are only counted."""
        self._opens_attachments = False
        while not self._pages_to_ocr and (self._ranges_to_parse or self._submitted):
            self._submit_parse_jobs()
            self._collect_one_job()
        attachment_count = len(self._input.children) + len(self._input.skipped_names)
        return Preview(self._page_count, bool(self._pages_to_ocr), attachment_count)

    def unpack(self) -> Iterator[tuple[str, bytes | None]]:
        """Parse the input without OCR, and yield its own attachments unopened."""
        self._opens_attachments = False
        while self._ranges_to_parse or self._submitted:
            self._submit_parse_jobs()
            self._collect_one_job()
        for child in self._input.ordered_children():
            yield child.name, child.source.read_all() if child.source else None

    def page_images(self, numbers: Sequence[int], longest_side: int) -> list[bytes]:
        jobs = {
            self._submit("draw_page", self._input, _single_page(number), number, self._options, longest_side): number
            for number in numbers
        }
        for _ in jobs:
            job = self._wait_for_job()
            if job.error:
                raise explain(job.error, jobs[job], is_ocr=False) from job.error
        return [job.result for job in jobs]

    def run_job(self, function: str, *arguments: object, on_report: Callable[[Any], object] | None = None) -> Any:
        """Call `module:function` in a parsing process, with the input, its possible types and `arguments`."""
        source = self._input.source
        assert source is not None

        def keep_report(value: object) -> None:
            self._raise_if_cancelled()
            if on_report:
                on_report(value)

        job = Job(
            function,
            source.handle,
            self._input.file_types,
            *arguments,
            timeout_seconds=self._options.parse_timeout_seconds,
            on_done=self._finished.put,
            on_ask=lambda index: self._read_chunk(source, index),
            on_report=keep_report,
        )
        self._context.parse_pool.submit(job, group=self._context.group, rank=self._context.budget.started_at)
        self._submitted[job] = _PageRange(self._input, None, False, [])
        del self._submitted[self._wait_for_job()]
        if job.error:
            explained = explain(job.error, None, is_ocr=False)
            raise explained from (None if explained is job.error else job.error)
        return job.result

    def cancel(self) -> None:
        """Keep waiting jobs from starting. A running job is ended when it next asks or reports."""
        self._is_cancelled = True
        for job in self._submitted:
            job.cancel()
        self._attachments.close()

    def _count_submitted(self, *, is_ocr: bool) -> int:
        return sum(page_range.is_ocr == is_ocr for page_range in self._submitted.values())

    def _submit_parse_jobs(self) -> None:
        while self._ranges_to_parse and self._count_submitted(is_ocr=False) < self._context.parse_pool.size:
            file, pages = self._ranges_to_parse.popleft()
            if not file.error:
                self._submit("parse", file, pages, pages, self._context.budget.embedded_bytes_left, file.options)

    def _submit_ocr_jobs(self) -> None:
        is_parsing = self._count_submitted(is_ocr=False) > 0
        max_jobs = _OCR_JOBS_IN_FLIGHT * self._context.ocr_pool.size
        while self._pages_to_ocr and self._count_submitted(is_ocr=True) < max_jobs:
            file, number = self._pages_to_ocr[0]
            if is_parsing and file is not self._input:
                return
            self._pages_to_ocr.popleft()
            if self._options.ocr_mode == "never":
                message = "An image needs OCR, which is off. Set ocr_mode (--ocr) to auto."
                self._fail_file(file, ExtractionError("OCR_DISABLED", message))
            if not file.error:
                self._engine = self._engine or engine_for(self._options)
                self._submit("recognize", file, _single_page(number), number, file.options, self._engine, is_ocr=True)

    def _submit(
        self, function: str, file: FileProgress, pages: range | None, *arguments: object, is_ocr: bool = False
    ) -> Job:
        """Queue a function of `jobs`. It gets the file and its possible types, and then `arguments`."""
        source = file.source
        assert source is not None
        page_range = _PageRange(file, pages, is_ocr, [])
        job = Job(
            f"docmill.extraction.jobs:{function}",
            source.handle,
            file.file_types,
            *arguments,
            timeout_seconds=self._options.ocr_timeout_seconds if is_ocr else self._options.parse_timeout_seconds,
            on_done=self._finished.put,
            on_ask=lambda index: self._read_chunk(source, index),
            on_report=lambda progress: self._keep_report(page_range, progress),
        )
        pool = self._context.ocr_pool if is_ocr else self._context.parse_pool
        # Ranking by start time finishes a tenant's documents one by one, instead of all of them late. Each page
        # counts as a second, so that a short document overtakes a long one.
        pool.submit(job, group=self._context.group, rank=self._context.budget.started_at + self._page_count)
        self._submitted[job] = page_range
        return job

    def _read_chunk(self, source: Source, index: int) -> bytes:
        """This runs on a thread of the pool, where an error ends the job."""
        self._raise_if_cancelled()
        return source.read_chunk(index)

    def _keep_report(self, page_range: _PageRange, progress: list[Progress]) -> None:
        """This runs on a thread of the pool too, so a decompression bomb is stopped while it is being read."""
        self._raise_if_cancelled()
        for item in progress:
            if isinstance(item, DecompressedParts):
                self._context.budget.add_decompressed_bytes(item.size)
            elif isinstance(item, EmbeddedData):
                page_range.reports.append(self._store_attachment(item, page_range.file.depth + 1))
            else:
                page_range.reports.append(item)

    def _store_attachment(self, embedded: EmbeddedData, depth: int) -> _Attachment:
        name, content = embedded
        self._context.budget.add_embedded_file(len(content) if isinstance(content, bytes) else 0, depth)
        return _Attachment(name, self._attachments.add(content) if isinstance(content, bytes) else content)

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
        page_range = self._submitted.pop(job)
        if isinstance(job.error, BudgetExceeded):
            raise job.error
        if not job.error:
            self._keep_report(page_range, [job.result] if page_range.is_ocr else job.result)
        if page_range.file.error:
            return
        try:
            self._keep_results(page_range, job.error)
        except (ExtractionError, CrashError) as error:
            self._fail_file(page_range.file, error)

    def _keep_results(self, page_range: _PageRange, error: Exception | None) -> None:
        file, pages, is_ocr, reports = page_range
        if error and pages is None and not any(isinstance(item, FileInfo) for item in reports):
            self._fail_page(file, None, error, is_ocr=False)
            return
        position = pages.start if pages else 0
        pages_done = 0
        for item in reports:
            if isinstance(item, _Attachment):
                file.children.append((position, self._add_attachment(item, file.depth + 1)))
            elif isinstance(item, SkippedFile):
                file.skipped_names.append((position, item.name))
            elif isinstance(item, FileInfo):
                pages = pages or self._plan_ranges(file, item)
            else:
                self._keep_page(file, item)
                pages_done += 1
        if not error:
            return
        unread = pages[pages_done:] if pages else None
        if not unread:
            explained = explain(error, None, is_ocr=is_ocr)
            raise explained from (None if explained is error else error)
        self._fail_page(file, unread[0], error, is_ocr=is_ocr)
        if unread[1:]:
            self._ranges_to_parse.appendleft((file, unread[1:]))

    def _add_attachment(self, embedded: _Attachment, depth: int) -> FileProgress:
        options = replace(self._options, page_ranges=()) if self._options.page_ranges else self._options
        file = FileProgress(options, embedded.name, depth)
        if isinstance(embedded.content, ExtractionError):
            file.error = embedded.content
            return file
        try:
            file.open(embedded.content, self._context.file_types)
            if self._opens_attachments:
                self._ranges_to_parse.append((file, None))
        except ExtractionError as error:
            file.error = error
        return file

    def _plan_ranges(self, file: FileProgress, info: FileInfo) -> range:
        """Queue the pages that the first job did not have, and return those that it had."""
        self._context.budget.add_pages(info.page_count)
        first, others = file.plan_ranges(info)
        self._page_count += file.page_count
        self._ranges_to_parse.extend((file, pages) for pages in others)
        return first

    def _keep_page(self, file: FileProgress, result: PageResult) -> None:
        if isinstance(result, NeedsOcr):
            # An image that is past max_pixels is never decoded, and fails alone.
            if file is not self._input and result.pixels <= self._options.max_pixels:
                self._context.budget.add_embedded_pixels(result.pixels)
            self._pages_to_ocr.append((file, result.number))
        elif isinstance(result, UnreadablePage):
            self._fail_page(file, result.number, result.error, is_ocr=False)
        else:
            file.pages[result.number] = result
            self._pages_done += 1

    def _fail_page(self, file: FileProgress, number: int | None, cause: Exception, *, is_ocr: bool) -> None:
        """Raise, try again, or leave a missing page. `number` is None if the job had not come to any page."""
        error = explain(cause, number, is_ocr=is_ocr)
        may_be_missing = self._options.allow_partial and number is not None
        # The process may have been killed for a reason that has nothing to do with this page. Our caller can retry
        # a whole input, but would never retry a success with a gap in it.
        is_retried_here = may_be_missing or file is not self._input
        if isinstance(error, CrashError) and is_retried_here and number not in file.crashed_pages:
            file.crashed_pages.add(number)
            if number and is_ocr:
                self._pages_to_ocr.append((file, number))
            else:
                self._ranges_to_parse.append((file, _single_page(number) if number else None))
        elif number and may_be_missing and isinstance(error, ExtractionError | CrashError):
            file.add_missing_page(number, error)
            self._pages_done += 1
        else:
            raise error from (None if error is cause else cause)

    def _fail_file(self, file: FileProgress, error: ExtractionError | CrashError) -> None:
        """An attachment that cannot be read is named in the result, and the others are still read."""
        if file is self._input or isinstance(error, BudgetExceeded):
            raise error
        file.error = file.error or error


@contextmanager
def start_run(file: File, context: RunContext) -> Iterator[ExtractionRun]:
    """Open a file for one run. At the end of the block, the run's remaining jobs are cancelled."""
    with open_source(file, context.options.max_file_bytes) as source:
        run = ExtractionRun(source, context)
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
        model_repository=options.ocr_model_repository,
        tesseract_data_path=options.tesseract_data_path,
    )


def _refuse_if_nothing_was_read(archive: Extraction) -> None:
    """An archive has no text of its own, so it is no success unless one of its files was read."""
    files = [file for _, file in embedded_files(archive)]
    if any(file.pages for file in files):
        return
    for file in files:
        if file.error:
            code, _, message = file.error.partition(": ")
            raise ExtractionError(code, f"None of the files in it could be read. {file.path!r}: {message}")
    raise ExtractionError("EMPTY_FILE", "The archive holds no files. Send it again.")


def _single_page(number: int) -> range:
    return range(number, number + 1)
