"""CAF's HTTP data store: a server that takes GET and PUT on `<url>/<key>`, with no login."""

import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from urllib.parse import quote, urlsplit

from docmill.core.document import StorageRef
from docmill.core.errors import DocmillError, OutageError, TransientError
from docmill.stores.base import MAX_KEY_BYTES

_SHOWN_CHARACTERS = 300  # A key comes from a message, and may be of any length.
_NEVER_ACCEPTED = (HTTPStatus.BAD_REQUEST, HTTPStatus.REQUEST_ENTITY_TOO_LARGE, HTTPStatus.REQUEST_URI_TOO_LONG)


class HttpDataStore:
    """Connects only to the host in its URL: it uses no proxy, follows no redirect, and escapes every key."""

    def __init__(self, url: str, *, connect_timeout_seconds: float = 10, read_timeout_seconds: float = 10) -> None:
        self._url = urlsplit(url.rstrip("/"))
        self._connect_timeout_seconds = connect_timeout_seconds
        self._read_timeout_seconds = read_timeout_seconds

    def read(self, ref: StorageRef) -> bytes:
        """Return the stored bytes. A missing key is a TransientError, as in the folder store."""
        if not isinstance(ref, StorageRef):
            raise TypeError(f"The store reads a StorageRef, not {type(ref).__name__}. Take one from field.raw_values.")
        with self._request("GET", ref.key) as response:
            return response.read()

    def size(self, ref: StorageRef) -> int:
        """Return the number of stored bytes, or 0 if the server does not say. CAF's servers need not take HEAD."""
        with self._request("GET", ref.key) as response:
            return response.length or 0

    def write(self, data: bytes, *, prefix: str = "") -> StorageRef:
        """Store the bytes under a new key, `[prefix/]<uuid>`."""
        key = f"{prefix.rstrip('/')}/{uuid.uuid4()}" if prefix else str(uuid.uuid4())
        self.write_at(key, data)
        return StorageRef(key)

    def write_at(self, key: str, data: bytes) -> None:
        """Store the bytes under a key that only these bytes can have, such as their hash."""
        with self._request("PUT", key, memoryview(data)):
            pass

    def check(self) -> None:
        """Raise TransientError unless a GET of the base URL succeeds."""
        with self._request("GET", None):
            pass

    @contextmanager
    def _request(self, method: str, key: str | None, body: memoryview | None = None) -> Iterator[HTTPResponse]:
        path = (self._url.path or "/") if key is None else f"{self._url.path}/{_escape(key)}"
        action = "be opened" if key is None else f"{'read' if body is None else 'write'} {key!r}"
        failed = f"The data store {self._url.geturl()} could not {action}"
        connection_class = HTTPSConnection if self._url.scheme == "https" else HTTPConnection
        try:
            with closing(connection_class(self._url.netloc, timeout=self._connect_timeout_seconds)) as connection:
                connection.connect()
                connection.sock.settimeout(self._read_timeout_seconds)
                headers = {} if body is None else {"Content-Type": "application/octet-stream"}
                connection.request(method, path, body, headers)
                with connection.getresponse() as response:
                    if not HTTPStatus.OK <= response.status < HTTPStatus.MULTIPLE_CHOICES:
                        raise _error_for(response.status, f"{failed}: HTTP status {response.status}.", key)
                    yield response
        except (OSError, HTTPException) as error:
            raise TransientError(f"{failed}: {error!r}. Check that it is running.") from error


def _escape(key: str) -> str:
    """Some servers take a backslash for a slash, so dots between backslashes are refused too."""
    if key and {".", ".."}.isdisjoint(key.replace("\\", "/").split("/")) and "\0" not in key:
        with suppress(UnicodeError):  # The key has a lone surrogate.
            if len(key.encode()) <= MAX_KEY_BYTES:
                return quote(key)
    raise DocmillError(
        f"The key {key[:_SHOWN_CHARACTERS]!r} is not a path inside the data store. Fix the key where it is written."
    )


def _error_for(status: int, cause: str, key: str | None) -> DocmillError:
    if status == HTTPStatus.INSUFFICIENT_STORAGE:
        return OutageError(f"{cause} Make room there.")
    if status in _NEVER_ACCEPTED and key is not None:
        return DocmillError(f"{cause} The server does not take this key, or this many bytes.")
    if status < HTTPStatus.BAD_REQUEST:
        return TransientError(f"{cause} Redirects are not followed. Set data_store_url to the final address.")
    return TransientError(f"{cause} Check that all workers use this store.")
