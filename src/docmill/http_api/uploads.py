"""Receives a request's file, within the limits on its size and on how much the server holds at once."""

import ast
import asyncio
import gzip
import io
import zlib
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager, suppress
from email.message import Message
from http import HTTPStatus
from typing import NamedTuple

from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request

from docmill.core.errors import ExtractionError
from docmill.http_api.errors import RequestError, bad_request
from docmill.settings.http import HttpSettings

_IDLE_SECONDS = 30  # A client that sends nothing for this long loses its place.
_FORM_OVERHEAD_BYTES = 64 << 10  # This is room for a form's boundaries and headers.
_CHUNK_BYTES = 1 << 20


class Upload(NamedTuple):
    """A file that a client sent. Its name is only passed back, and never used to tell its type."""

    data: bytes
    name: str


class _Reservation:
    """The bytes that one request has counted against the server's limit."""

    size = 0


class UploadReceiver:
    """Admits requests, and reads their bodies. It is used on the event loop only, and so needs no lock."""

    def __init__(self, settings: HttpSettings, max_file_bytes: int) -> None:
        self.requests = 0
        """How many requests are in progress."""
        self._settings = settings
        self._max_file_bytes = max_file_bytes
        self._buffered_bytes = 0

    @asynccontextmanager
    async def receive(self, request: Request) -> AsyncIterator[Upload]:
        """Yield the request's file. It counts against the limits until the block ends."""
        declared = request.headers.get("content-length", "")
        self._check_size(int(declared) - _FORM_OVERHEAD_BYTES if declared.isdecimal() else 0)
        if self.requests >= self._settings.http_max_requests:
            raise _busy("http_max_requests")
        reservation = _Reservation()
        self.requests += 1
        try:
            yield await self._read(request, reservation)
        finally:
            self.requests -= 1
            self._buffered_bytes -= reservation.size

    async def _read(self, request: Request, reservation: _Reservation) -> Upload:
        chunks = self._body(request, reservation)
        encoding = request.headers.get("content-encoding", "identity").lower()
        if encoding in ("gzip", "x-gzip"):
            chunks = self._decompressed(await _join(chunks), reservation)
        elif encoding != "identity":
            message = "The Content-Encoding is not supported. Send the file as it is, or compressed with gzip."
            raise RequestError(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "UNSUPPORTED_ENCODING", message)
        if request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
            return await _file_in_form(request, chunks)
        return Upload(await _join(chunks), _file_name(request.headers.get("content-disposition", "")))

    async def _body(self, request: Request, reservation: _Reservation) -> AsyncGenerator[bytes, None]:
        size = 0
        has_more = True
        while has_more:
            chunk, has_more = await _next_chunk(request)
            size += len(chunk)
            self._reserve(reservation, len(chunk), size)
            yield chunk

    async def _decompressed(self, compressed: bytes, reservation: _Reservation) -> AsyncGenerator[bytes, None]:
        size = 0
        try:
            with gzip.open(io.BytesIO(compressed)) as stream:
                while chunk := await asyncio.to_thread(stream.read, _CHUNK_BYTES):
                    size += len(chunk)
                    self._reserve(reservation, len(chunk), size)
                    yield chunk
        except (OSError, EOFError, zlib.error):
            raise bad_request("The body is not valid gzip. Check the Content-Encoding header.") from None

    def _reserve(self, reservation: _Reservation, more: int, size_so_far: int) -> None:
        self._check_size(size_so_far - _FORM_OVERHEAD_BYTES)
        is_alone = reservation.size == self._buffered_bytes  # One file always fits, or it could never be sent.
        if not is_alone and self._buffered_bytes + more > self._settings.http_max_buffered_bytes:
            raise _busy("http_max_buffered_bytes")
        reservation.size += more
        self._buffered_bytes += more

    def _check_size(self, size: int) -> None:
        if size > self._max_file_bytes:
            message = f"The file has more than {self._max_file_bytes} bytes. Split it, or raise max_file_bytes."
            raise ExtractionError("FILE_TOO_LARGE", message)


def header_text(value: str) -> str:
    """Return a header's value as the UTF-8 that clients send. The framework decodes headers as Latin-1."""
    return value.encode("latin-1").decode(errors="replace")


def _busy(setting: str) -> RequestError:
    return RequestError(HTTPStatus.TOO_MANY_REQUESTS, "BUSY", f"The server is busy. Try again, or raise {setting}.")


async def _next_chunk(request: Request) -> tuple[bytes, bool]:
    """Return the next part of the body, and whether more follows."""
    with suppress(TimeoutError):
        async with asyncio.timeout(_IDLE_SECONDS):
            event = await request.receive()
        if event["type"] == "http.request":
            return event.get("body", b""), event.get("more_body", False)
    message = "The upload stopped before its end. Send the file again."
    raise RequestError(HTTPStatus.REQUEST_TIMEOUT, "UPLOAD_INCOMPLETE", message)


async def _join(chunks: AsyncIterator[bytes]) -> bytes:
    data = io.BytesIO()
    async for chunk in chunks:
        data.write(chunk)
    return data.getvalue()


async def _file_in_form(request: Request, chunks: AsyncGenerator[bytes, None]) -> Upload:
    try:
        form = await MultiPartParser(request.headers, chunks, max_files=1).parse()
    except (MultiPartException, ValueError) as error:
        raise bad_request(f"The form cannot be read: {str(error).rstrip('.')}. Send one file in it.") from None
    try:
        for _, part in form.multi_items():
            if isinstance(part, UploadFile):
                return Upload(await part.read(), part.filename or "")
    finally:
        await form.close()
    raise bad_request("The form has no file. Send one, as a part with a file name.")


def _file_name(disposition: str) -> str:
    if not disposition:
        return ""
    header = Message()
    header["Content-Disposition"] = header_text(disposition)
    name = header.get_filename("")
    if name.startswith(("b'", 'b"')):  # tika-python sends the name as a Python bytes literal.
        with suppress(ValueError, SyntaxError, AttributeError, TypeError):
            name = ast.literal_eval(disposition.partition("filename=")[2]).decode(errors="replace")
    return name
