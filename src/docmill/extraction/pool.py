"""The processes that read files, shared by any number of threads."""

import atexit
import os
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from queue import SimpleQueue
from typing import Self

from docmill.core.forking import FORK_LOCK
from docmill.extraction.budget import Budget
from docmill.extraction.failures import explain
from docmill.extraction.formats.detect import failed_download, matching_types
from docmill.extraction.formats.registry import FILE_TYPES, FileType
from docmill.extraction.model import Extraction, Preview, embedded_files
from docmill.extraction.run import ExtractionRun, File, OnPage, RunContext, engine_for, start_run
from docmill.extraction.searchable.model import PdfOptions, SearchablePdf
from docmill.extraction.searchable.page_warnings import with_warnings_of_copy
from docmill.extraction.sources import open_source
from docmill.extraction.words import Word
from docmill.isolation import Job, JobError, Pool
from docmill.settings.child_environment import ocr_environment, parser_environment
from docmill.settings.extraction import Options
from docmill.settings.languages import is_standard_language

# A process is replaced after this many jobs, in case a native library leaks memory.
_PARSE_JOBS_PER_PROCESS = 20_000
_OCR_JOBS_PER_PROCESS = 2_000
_SEARCHABLE_JOBS = "docmill.extraction.searchable.jobs"

_shared_by_pid: dict[int, "ExtractionPool"] = {}


class ExtractionPool:
    """Reads files in `options.processes` processes for parsing and as many for OCR, each started when first needed.

    Parsing has processes of its own, which are small, so that a digital file never waits for a page of OCR. Files
    that are of none of `file_types` are refused. `on_loss` is called for each process that died or was killed.
    """

    def __init__(
        self,
        options: Options | None = None,
        *,
        file_types: Sequence[FileType] = FILE_TYPES,
        on_loss: Callable[[JobError], object] | None = None,
    ) -> None:
        options = options or Options()
        _check_custom_languages(options)
        self.options = options
        self._file_types = file_types
        self._parse_pool = Pool(
            options.processes,
            environment=parser_environment(options.temp_dir),
            memory_limit_mb=options.memory_limit_mb,
            max_jobs=_PARSE_JOBS_PER_PROCESS,
            on_loss=on_loss,
        )
        self._ocr_pool = Pool(
            options.processes,
            environment=ocr_environment(options.temp_dir),
            memory_limit_mb=options.memory_limit_mb,
            max_jobs=_OCR_JOBS_PER_PROCESS,
            on_loss=on_loss,
        )

    @staticmethod
    def shared() -> "ExtractionPool":
        """Return the one pool of this process. A forked copy has none of the pool's threads, and so gets its own."""
        pid = os.getpid()
        with FORK_LOCK:
            if pid not in _shared_by_pid:
                _shared_by_pid[pid] = ExtractionPool()
            return _shared_by_pid[pid]

    def read(
        self, file: File, *, group: Hashable = None, options: Options | None = None, on_page: OnPage | None = None
    ) -> Extraction:
        """Extract a file. Groups (tenants) take turns, page by page. `on_page` gets the pages done and the total.

        Raise ExtractionError if the file is refused, CrashError if a process died, OutageError if no file could
        be read just now, and ConfigError if the file needs an OCR engine or a language that is not installed.
        """
        if options:
            _check_custom_languages(options)
        with self._start_run(file, options or self.options, group) as run:
            result = run.read(on_page)
        if isinstance(file, os.PathLike) and (error := failed_download(os.fspath(file), result.media_type)):
            raise error
        return result

    def preview(self, file: File, *, group: Hashable = None) -> Preview:
        """Count a file's pages, and tell whether `read` would run OCR."""
        with self._start_run(file, replace(self.options, words=False, blocks=False), group) as run:
            return run.preview()

    def unpack(self, file: File, options: Options) -> Iterator[tuple[str, bytes | None]]:
        """Yield the name and the bytes of each of a file's own attachments. One that is locked or damaged has none."""
        with self._start_run(file, replace(options, attachments=True), None) as run:
            yield from run.unpack()

    def detect(self, file: File) -> str:
        """Return a file's media type without reading its text. The errors are those of `read`."""
        with open_source(file, self.options.max_file_bytes) as source:
            finished: SimpleQueue[Job] = SimpleQueue()
            job = Job(
                "docmill.extraction.jobs:detect",
                source.handle,
                matching_types(source.read_chunk(0), self._file_types),
                timeout_seconds=self.options.parse_timeout_seconds,
                on_done=finished.put,
                on_ask=source.read_chunk,
            )
            self._parse_pool.submit(job)
            if error := finished.get().error:
                raise explain(error, None, is_ocr=False) from error
            return str(job.result)

    def page_images(self, file: File, numbers: Sequence[int], longest_side: int) -> list[bytes]:
        """Return those pages as JPEGs."""
        with self._start_run(file, self.options, None) as run:
            return run.page_images(numbers, longest_side)

    def searchable_pdf(self, file: File, pdf_options: PdfOptions, *, on_page: OnPage | None = None) -> SearchablePdf:
        """Return a PDF or an image as a PDF with invisible text over its scans. The errors are those of `read`."""
        options = replace(self.options, words=True, attachments=False)
        chunks: list[bytes] = []
        with self._start_run(file, options, None) as run:
            run.run_job(f"{_SEARCHABLE_JOBS}:check", options, pdf_options)
            result = run.read(on_page)
            words = _words_from_ocr(result)
            warnings = run.run_job(f"{_SEARCHABLE_JOBS}:write", words, options, pdf_options, on_report=chunks.append)
        if any(child.used_ocr for _, child in embedded_files(result)):
            warnings.append("The scans among its attachments got no text layer. Save them as files of their own.")
        return SearchablePdf(chunks, with_warnings_of_copy(result), warnings)

    def close(self) -> None:
        """End the processes, within a few seconds. Reads in progress end with an OutageError."""
        self._parse_pool.close()
        self._ocr_pool.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _start_run(self, file: File, options: Options, group: Hashable) -> AbstractContextManager[ExtractionRun]:
        context = RunContext(options, self._file_types, self._parse_pool, self._ocr_pool, group, Budget(options))
        return start_run(file, context)


def _words_from_ocr(result: Extraction) -> dict[int, list[Word]]:
    """Return the words that docmill's own OCR read, by the number of each page that has any. Only they have corners."""
    by_page = {page.number: [word for word in page.words if word._corners] for page in result.pages}
    return {number: words for number, words in by_page.items() if words}


def _check_custom_languages(options: Options) -> None:
    """A code that Tesseract does not publish is a misspelling, unless the user has installed data of that name."""
    if options.ocr_mode != "never" and not all(map(is_standard_language, options.languages)):
        engine_for(options)


@atexit.register
def _close_shared_pool() -> None:
    if pool := _shared_by_pid.get(os.getpid()):
        pool.close()
