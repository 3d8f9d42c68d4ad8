"""The limits that one input shares with all the files that are embedded in it."""

import threading
import time

from docmill.core.errors import TransientError
from docmill.extraction.budget_errors import BudgetExceeded, nested_too_deep, too_many_bytes, too_many_files
from docmill.settings.extraction import Options

# Whoever runs the extraction has the same time limit, and would blame the file. So a file that was mostly waiting
# for a process gives up a little earlier, with an error that leads to a retry.
_EARLY_TIMEOUT_SHARE = 0.9


class Budget:
    """Counts what an input has used: pages, embedded files, their pixels, decompressed bytes and time."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self.started_at = time.monotonic()
        self.queued_seconds = 0.0
        self.embedded_bytes_left = options.max_file_bytes
        self.embedded_file_count = 0
        self._embedded_pixels_left = options.max_attachment_pixels
        self._lock = threading.Lock()  # Embedded files are counted on the threads of the pool.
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
        with self._lock:
            self.embedded_file_count += 1
        if depth > self._options.max_attachment_depth:
            raise nested_too_deep(self._options)
        if self.embedded_file_count > self._options.max_attachments:
            raise too_many_files(self._options)
        self.add_decompressed_bytes(size)

    def add_decompressed_bytes(self, size: int) -> None:
        with self._lock:
            self.embedded_bytes_left -= size
        if self.embedded_bytes_left < 0:
            raise too_many_bytes(self._options)

    def add_embedded_pixels(self, count: int) -> None:
        self._embedded_pixels_left -= count
        if self._embedded_pixels_left < 0:
            raise BudgetExceeded(
                "TOO_MANY_PIXELS",
                f"The images in the file have more than {self._options.max_attachment_pixels} pixels together. "
                "Split it, or raise max_attachment_pixels.",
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
