"""The processes that read files, shared by any number of threads."""

import atexit
import os
import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Self

from docmill.extraction.model import Extraction, Preview
from docmill.extraction.ocr.engines import CHILD_ENVIRONMENT
from docmill.extraction.run import ExtractionRun
from docmill.extraction.sources import open_source
from docmill.isolation import JobError, Pool
from docmill.settings.extraction import Options

File = bytes | os.PathLike[str]


# The processes that open untrusted files get these, and so no credentials.
_INHERITED = (
    *("PATH", "HOME", "TMPDIR", "XDG_CACHE_HOME", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "TESSDATA_PREFIX"),
    *("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "PYTHONHOME", "PYTHONPYCACHEPREFIX"),
)
# PDFium frees and takes again the same few megabytes for each page. Keeping them spares the kernel's work.
# Arrays as short as a page's gain nothing from AVX-512, and on some processors it lowers the clock for all else.
_FOR_PARSING = {
    "MALLOC_TRIM_THRESHOLD_": str(32 << 20),
    "MALLOC_MMAP_THRESHOLD_": str(16 << 20),
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512F AVX512CD AVX512_SKX AVX512_CLX AVX512_CNL AVX512_ICL AVX512_SPR",
}
_PARSES_PER_PROCESS, _RECOGNITIONS_PER_PROCESS = 20_000, 2_000

_shared: dict[int, "ExtractionPool"] = {}
_sharing = threading.Lock()


class ExtractionPool:
    """Reads files in some processes for text layers and as many for OCR, each started when first needed.

    Text layers have processes of their own, which are small, so that a digital file never waits for a page of OCR.
    `on_loss` hears of each process that a job cost its life.
    """

    def __init__(
        self,
        options: Options | None = None,
        *,
        on_loss: Callable[[JobError], object] | None = None,
    ) -> None:
        self.options = options = options or Options()
        self.jobs = options.processes
        environment = {name: os.environ[name] for name in _INHERITED if name in os.environ} | CHILD_ENVIRONMENT
        if options.temp_dir:
            environment["TMPDIR"] = str(options.temp_dir)
        self._parsers, self._recognisers = (
            Pool(
                self.jobs, environment=its, memory_limit_mb=options.memory_limit_mb, max_jobs=max_jobs, on_loss=on_loss
            )
            for its, max_jobs in (
                (environment | _FOR_PARSING, _PARSES_PER_PROCESS),
                (environment, _RECOGNITIONS_PER_PROCESS),
            )
        )
        self._closed = False

    @staticmethod
    def shared() -> "ExtractionPool":
        """One for the whole process. A forked copy has none of the pools' threads, and so gets its own."""
        with _sharing:
            if (pid := os.getpid()) not in _shared:
                _shared[pid] = ExtractionPool()
                atexit.register(lambda: _shared[pid].close() if os.getpid() == pid else None)
            return _shared[pid]

    def read(
        self,
        data: File,
        *,
        group: Hashable = None,
        options: Options | None = None,
        on_page: Callable[[int, int], object] | None = None,
    ) -> Extraction:
        """The file's text. Groups (tenants) take turns, page by page. `on_page` is given pages done and in all.

        Raises ExtractionError if the file is refused, CrashError if a process died, OutageError if no file could
        be read just now, and ConfigError if the file needs an OCR engine or a language that is not installed.
        """
        with self._task(data, options or self.options, group) as task:
            return task.read(on_page)

    def look(self, data: File, *, group: Hashable = None) -> Preview:
        """The page count, and whether `read` would run OCR."""
        with self._task(data, replace(self.options, words=False), group) as task:
            return task.look()

    def pictures(self, data: File, numbers: list[int], longest_side: int) -> list[bytes]:
        """Those pages as JPEGs."""
        with self._task(data, self.options, None) as task:
            return task.pictures(numbers, longest_side)

    def close(self) -> None:
        """End the processes. Reads in progress end with an OutageError."""
        self._closed = True
        self._parsers.close()
        self._recognisers.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _task(self, data: File, options: Options, group: Hashable) -> Iterator[ExtractionRun]:
        with open_source(data, options.max_file_bytes) as source:
            task = ExtractionRun(
                source, options, self._parsers, self._recognisers, self.jobs, group, lambda: self._closed
            )
            try:
                yield task
            finally:
                task.abandon()
