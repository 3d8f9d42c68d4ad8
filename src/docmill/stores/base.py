"""What docmill asks of an object store. Every method may be called from any thread.

Errors: ExtractionError (BAD_KEY, BAD_BUCKET) for what can never be addressed, OutageError when nothing can be
stored, and TransientError for the rest.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from typing import NamedTuple

from docmill.core.errors import ExtractionError, TransientError

MAX_KEY_BYTES = 1024
MAX_NAME_BYTES = 255  # of one part of a key, on file systems and so on MinIO

_BUCKET = re.compile(r"[a-zA-Z0-9][a-zA-Z0-9._-]{0,254}")
_UNSPEAKABLE = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff]")


class ObjectNotFound(TransientError):
    """There is no such object or bucket. It may still be on its way."""

    def __init__(self, bucket: str, key: str) -> None:
        super().__init__(f"There is no object {key!r} in the bucket {bucket!r}. Upload it, and send the command again.")


class WriteConflict(TransientError):
    """A write was refused, because the object is not what the writer last saw."""

    def __init__(self, bucket: str, key: str) -> None:
        super().__init__(f"Someone else wrote {key!r} in the bucket {bucket!r} at the same time.")


class ObjectInfo(NamedTuple):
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
    """Gives the bytes that `info` describes, once."""


class Store(ABC):
    """Buckets of objects. A key is taken literally or refused, and never reaches outside its bucket."""

    @abstractmethod
    def stat(self, bucket: str, key: str) -> ObjectInfo | None:
        """None if there is no such object."""

    @abstractmethod
    def open(self, bucket: str, key: str) -> AbstractContextManager[Download]:
        """Raises ObjectNotFound."""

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
        """Store all of an object or none of it. Raises WriteConflict. Metadata is ASCII, with lower-case names."""

    @abstractmethod
    def delete(self, bucket: str, key: str) -> None:
        """Remove an object, if it is there."""

    @abstractmethod
    def scan(self, bucket: str, prefix: str = "") -> Iterator[ObjectInfo]:
        """The objects whose keys are `prefix` and something more."""

    @abstractmethod
    def buckets(self) -> list[str]: ...

    @abstractmethod
    def make_bucket(self, bucket: str) -> None:
        """Make a bucket, unless it is there."""

    @abstractmethod
    def check(self) -> None:
        """Raise OutageError if no bucket can be served. One bucket's trouble is no outage."""

    @abstractmethod
    def locate(self, bucket: str, key: str = "") -> str:
        """Where a bucket or an object lies, for people."""

    def get(self, bucket: str, key: str) -> bytes:
        with self.open(bucket, key) as download:
            return download.read()


def check_bucket(bucket: str) -> None:
    if not _BUCKET.fullmatch(bucket):
        raise bad_bucket(bucket)


def check_address(bucket: str, key: str) -> None:
    """Refuse what a client, a proxy or a file system would quietly turn into another key."""
    check_bucket(bucket)
    if _UNSPEAKABLE.search(key):
        raise bad_key(key, "it has a control character, or is not valid Unicode")
    if len(key.encode()) > MAX_KEY_BYTES:
        raise bad_key(key, f"it is longer than {MAX_KEY_BYTES} bytes")
    if not {"", ".", ".."}.isdisjoint(key.split("/")):
        raise bad_key(key, "it is empty, starts or ends with '/', or has '//', '.' or '..' as a part")


def bad_bucket(bucket: str) -> ExtractionError:
    return ExtractionError("BAD_BUCKET", f"{bucket[:255]!r} is not a bucket's name. Mend the command's location.")


def bad_key(key: str, why: str) -> ExtractionError:
    shown = key if len(key) <= 300 else f"{key[:300]}..."
    return ExtractionError("BAD_KEY", f"The key {shown!r} cannot be used: {why}. Store the file under another key.")
