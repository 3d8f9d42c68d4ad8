"""Reads with a presigned URL and the standard library's HTTP client, for valid responses that obstore refuses.

obstore refuses a response that has a non-ASCII header or no Content-Length. Each request here opens a connection
of its own, so it is used only for those responses.
"""

import ssl
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from email.utils import parsedate_to_datetime
from functools import cached_property
from http import HTTPStatus
from http.client import HTTPException, HTTPResponse
from typing import Literal
from urllib.error import URLError

import obstore
from obstore.store import S3Store as Client

from docmill.stores.base import Download, ObjectInfo

_URL_LIFETIME = timedelta(minutes=15)  # As long as S3 accepts a signature from a clock that is behind.
_METADATA_PREFIX = "x-amz-meta-"
_CHUNK_BYTES = 1 << 20


class PresignedReader:
    """Sends GET and HEAD requests that `client` signs. Every failure of a request is an OSError."""

    def __init__(self, client: Client, ca_certificates: bytes | None, timeout_seconds: float) -> None:
        self._client = client
        self._ca_certificates = ca_certificates
        self._timeout_seconds = timeout_seconds

    def get(self, path: str) -> bytes:
        deadline = time.monotonic() + self._timeout_seconds
        with self._request("GET", path) as response:
            return _read_body(response, deadline)

    @contextmanager
    def open(self, method: Literal["GET", "HEAD"], bucket: str, key: str) -> Iterator[Download]:
        deadline = time.monotonic() + self._timeout_seconds
        with self._request(method, f"{bucket}/{key}") as response:
            headers = {name.lower(): value for name, value in response.headers.items()}
            metadata = {
                name.removeprefix(_METADATA_PREFIX): value
                for name, value in headers.items()
                if name.startswith(_METADATA_PREFIX)
            }
            modified = parsedate_to_datetime(headers["last-modified"]).timestamp() if "last-modified" in headers else 0
            info = ObjectInfo(key, int(headers["content-length"]), headers.get("etag", ""), modified, metadata)
            yield Download(info, lambda: _read_body(response, deadline))

    def _request(self, method: Literal["GET", "HEAD"], path: str) -> HTTPResponse:
        url = obstore.sign(self._client, method, path, _URL_LIFETIME)
        with _as_os_error():
            request = urllib.request.Request(url, method=method)
            response: HTTPResponse = self._opener.open(request, timeout=self._timeout_seconds)
        if response.status != HTTPStatus.OK:
            response.close()
            error = FileNotFoundError if response.status == HTTPStatus.NOT_FOUND else OSError
            raise error(f"non-2xx status code: {response.status}")  # FailedRequest parses obstore's wording.
        return response

    @cached_property
    def _opener(self) -> urllib.request.OpenerDirector:
        context = ssl.create_default_context()
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # obstore accepts a CA without key usage, so we do too.
        if self._ca_certificates:
            context.load_verify_locations(cadata=self._ca_certificates.decode("ascii", errors="ignore"))
        # With only these handlers, no redirect is followed.
        opener = urllib.request.OpenerDirector()
        opener.add_handler(urllib.request.ProxyHandler())
        opener.add_handler(urllib.request.HTTPHandler())
        opener.add_handler(urllib.request.HTTPSHandler(context=context))
        return opener


def _read_body(response: HTTPResponse, deadline: float) -> bytes:
    chunks = []
    with _as_os_error():
        while chunk := response.read1(_CHUNK_BYTES):
            if time.monotonic() > deadline:
                raise TimeoutError
            chunks.append(chunk)
    if response.length:
        raise ConnectionError("The response was cut short.")
    return b"".join(chunks)


@contextmanager
def _as_os_error() -> Iterator[None]:
    try:
        yield
    except URLError as error:
        raise TimeoutError if isinstance(error.reason, TimeoutError) else error from None
    except HTTPException as error:
        raise ConnectionError(type(error).__name__) from None
