"""The limits that one input shares with all the files that are embedded in it."""

import time

from docmill.core.errors import ExtractionError, TransientError
from docmill.settings.extraction import Options

MAX_DEPTH = 10  # A forwarded mail that holds a zip of PDFs with attachments has a depth of 4.
MAX_EMBEDDED_FILES = 1000  # Each file costs a job, and an archive can list millions of empty ones.

# Whoever runs the extraction has the same time limit, and would blame the file. So a file that was mostly waiting
# for a process gives up a little earlier, with an error that leads to a retry.
_EARLY_TIMEOUT_SHARE = 0.9


class BudgetExceeded(ExtractionError):
    """The input as a whole is past a limit. This refuses all of it, not only the embedded file that was being read."""


class Budget:
    """Counts what an input has used: pages, embedded files, their decompressed bytes, and time."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self.started_at = time.monotonic()
        self.queued_seconds = 0.0
        self.embedded_bytes_left = options.max_file_bytes
        self._embedded_files_left = MAX_EMBEDDED_FILES
        self._pages_left = options.max_pages

    def add_pages(self, count: int) -> None:
        self._pages_left -= count
        if self._pages_left < 0:
            raise BudgetExceeded(
                "TOO_MANY_PAGES",
                f"The file and its embedded files have more than {self._options.max_pages} pages. "
                "Split it, or raise max_pages.",
            )

    def add_embedded_file(self, size: int, depth: int) -> None:
        """Count a file. One that is embedded in the input itself has a depth of 1."""
        self._embedded_files_left -= 1
        self.embedded_bytes_left -= size
        if depth > MAX_DEPTH:
            raise BudgetExceeded(
                "FILE_TOO_LARGE", f"The file has files nested more than {MAX_DEPTH} deep. Send them one by one."
            )
        if self._embedded_files_left < 0:
            raise BudgetExceeded(
                "FILE_TOO_LARGE", f"The file holds more than {MAX_EMBEDDED_FILES} embedded files. Split it."
            )
        if self.embedded_bytes_left < 0:
            raise BudgetExceeded(
                "FILE_TOO_LARGE",
                f"The embedded files have more than {self._options.max_file_bytes} bytes when decompressed. "
                "Split the file, or raise max_file_bytes.",
            )

    def check_time(self) -> None:
        limit = self._options.document_timeout_seconds
        elapsed = time.monotonic() - self.started_at
        if elapsed >= limit:
            raise BudgetExceeded(
                "DOCUMENT_TIMEOUT",
                f"The file timed out: it was not read within {limit:g} seconds. "
                "Split it, add processes, or raise document_timeout_seconds.",
            )
        if elapsed > _EARLY_TIMEOUT_SHARE * limit and self.queued_seconds > elapsed / 2:
            raise TransientError(
                f"The file waited for a free process for most of its {limit:g} seconds. "
                "Add processes or instances, or raise document_timeout_seconds."
            )
