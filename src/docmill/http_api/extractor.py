"""Runs each request's extraction on the shared process pool, off the event loop."""

import asyncio
import math
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from starlette.requests import Request
from starlette.responses import Response

from docmill.core.errors import OutageError
from docmill.extraction import Extraction, ExtractionPool
from docmill.extraction.model import embedded_files
from docmill.http_api.uploads import Upload, UploadReceiver
from docmill.settings.http import HttpSettings

_OUTAGE_MEMORY_SECONDS = 10  # An instance that is not ready gets no requests, so it must offer itself again.


class HttpExtractor:
    """What all routes share: the pool, and the limits on requests."""

    def __init__(self, pool: ExtractionPool, settings: HttpSettings) -> None:
        self.pool = pool
        self.uploads = UploadReceiver(settings, pool.options.max_file_bytes)
        self._threads = ThreadPoolExecutor(settings.http_max_requests, "docmill-request")
        self._last_outage = -math.inf

    @property
    def is_ready(self) -> bool:
        """Whether files can be read. They cannot while no process starts, for example."""
        return time.monotonic() - self._last_outage > _OUTAGE_MEMORY_SECONDS

    async def respond(self, request: Request, handle: Callable[[Upload], Response]) -> Response:
        """Receive the request's file, and call `handle` with it on a thread that may block."""
        async with self.uploads.receive(request) as upload:
            try:
                return await asyncio.get_running_loop().run_in_executor(self._threads, handle, upload)
            except OutageError:
                self._last_outage = time.monotonic()
                raise


def summary_headers(result: Extraction) -> dict[str, str]:
    """Return what docmill left out or doubts as counts, since a plain text has no other place for that."""
    files = [result, *(child for _, child in embedded_files(result))]
    return {
        "X-Docmill-Warnings": str(sum(len(warnings_of(file)) for file in files)),
        "X-Docmill-Unread-Attachments": str(result.unread_attachments),
    }


def warnings_of(file: Extraction) -> list[str]:
    """Return the warnings of one file, without those of its attachments."""
    return [f"Page {page.number}: {warning}" for page in file.pages for warning in page.warnings]
