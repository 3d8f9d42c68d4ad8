"""The interface of an object store. Every method may be called from any thread.

A store raises ExtractionError (BAD_KEY, BAD_BUCKET) for a name that can never work, OutageError when no bucket can
be served, and TransientError for every other failure.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from typing import NamedTuple

from docmill.core.errors import ExtractionError, TransientError

MAX_KEY_BYTES = 1024  # The limit of S3.
MAX_NAME_BYTES = 255  # The limit of file systems, and so of MinIO, for each segment of a key.
_MAX_SHOWN_CHARACTERS = 300  # A longer name is shortened in error messages.

_BUCKET_NAME = re.compile(r"[a-zA-Z0-9][a-zA-Z0-9._-]{0,254}")
_FORBIDDEN_CHARACTER = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff]")


class ObjectNotFound(TransientError):
    """There is no such object or bucket. Its upload may not have finished yet."""

    def __init__(self, bucket: str, key: str) -> None:
        super().__init__(f"There is no object {key!r} in the bucket {bucket!r}. Upload it, and send the command again.")


class WriteConflict(TransientError):
    """A write was refused, because the object is not what the writer last saw."""

    def __init__(self, bucket: str, key: str) -> None:
        super().__init__(f"Someone else wrote {key!r} in the bucket {bucket!r} at the same time.")


class StoreTimeout(TransientError):
    """A bucket did not respond in time."""


class ObjectInfo(NamedTuple):
    """What a store knows about an object, apart from its bytes."""

    key: str
    size: int
    etag: str
    """Changes whenever the bytes do."""
    modified: float
    """Seconds since 1970. S3 gives whole seconds, except in listings."""
    metadata: Mapping[str, str] = {}
    """Empty in listings."""


class Download(NamedTuple):
    """An object whose bytes have not been fetched, so that it can be refused for its size at no cost."""

    info: ObjectInfo
    read: Callable[[], bytes]
    """Returns the bytes that `info` describes. Call it at most once."""


class Store(ABC):
    """Buckets of objects. A key is taken literally or refused, and never reaches outside its bucket."""

    @abstractmethod
    def stat(self, bucket: str, key: str) -> ObjectInfo | None:
        """Describe an object. Return None if there is no such object."""

    @abstractmethod
    def open(self, bucket: str, key: str) -> AbstractContextManager[Download]:
        """Begin a download. Raise ObjectNotFound if there is no such object."""

    @abstractmethod
    def put(
        self,
        bucket: str,
        key: str,
        data: bytes,
        *,
        content_type: str = "application/octet-stream",
        metadata: Mapping[str, str] | None = None,
        if_absent: bool = False,
        if_etag: str | None = None,
    ) -> None:
        """Store an object atomically. Metadata is ASCII, with lower-case names.

        Raise WriteConflict if `if_absent` or `if_etag` does not hold.
        """

    @abstractmethod
    def delete(self, bucket: str, key: str) -> None:
        """Remove an object, if it is there."""

    @abstractmethod
    def scan(self, bucket: str, prefix: str = "") -> Iterator[ObjectInfo]:
        """List the objects whose keys start with `prefix` and are longer than it."""

    @abstractmethod
    def buckets(self) -> list[str]:
        """List the names of the buckets."""

    @abstractmethod
    def make_bucket(self, bucket: str) -> None:
        """Create a bucket, unless it exists."""

    @abstractmethod
    def check(self) -> None:
        """Raise OutageError if no bucket can be served. A failure of one bucket is not an outage."""

    @abstractmethod
    def locate(self, bucket: str, key: str = "") -> str:
        """Return the URL or the path of a bucket or an object, for display."""

    def get(self, bucket: str, key: str) -> bytes:
        with self.open(bucket, key) as download:
            return download.read()


def check_bucket(bucket: str) -> None:
    if not _BUCKET_NAME.fullmatch(bucket):
        raise bad_bucket(bucket)


def check_address(bucket: str, key: str) -> None:
    """Refuse what a client, a proxy or a file system would quietly turn into another key."""
    check_bucket(bucket)
    if _FORBIDDEN_CHARACTER.search(key):
        raise bad_key(key, "it has a control character, or is not valid Unicode")
    if len(key.encode()) > MAX_KEY_BYTES:
        raise bad_key(key, f"it is longer than {MAX_KEY_BYTES} bytes")
    if not {"", ".", ".."}.isdisjoint(key.split("/")):
        raise bad_key(key, "it is empty, starts or ends with '/', or has '//', '.' or '..' as a segment")


def bad_bucket(bucket: str) -> ExtractionError:
    return ExtractionError(
        "BAD_BUCKET", f"{bucket[:_MAX_SHOWN_CHARACTERS]!r} is not a bucket's name. Fix the command's location."
    )


def bad_key(key: str, reason: str) -> ExtractionError:
    shown = key if len(key) <= _MAX_SHOWN_CHARACTERS else f"{key[:_MAX_SHOWN_CHARACTERS]}..."
    return ExtractionError("BAD_KEY", f"The key {shown!r} cannot be used: {reason}. Store the file under another key.")
