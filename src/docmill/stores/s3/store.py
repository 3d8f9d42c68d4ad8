"""Buckets on an S3 server, through obstore. Requests are path-style: ENDPOINT/BUCKET/KEY."""

import re
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from datetime import timedelta
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, Literal, TypeVar, cast

import obstore
from obstore import exceptions
from obstore.store import S3Store as Client

from docmill.core.errors import TransientError
from docmill.stores.base import (
    Download,
    ObjectInfo,
    ObjectNotFound,
    Store,
    StoreTimeout,
    WriteConflict,
    check_address,
    check_bucket,
)
from docmill.stores.s3 import slow_buckets
from docmill.stores.s3.errors import (
    REQUEST_ERRORS,
    FailedRequest,
    Operation,
    StorageFull,
    has_non_ascii_header,
    lacks_object_headers,
    translate,
)
from docmill.stores.s3.full_buckets import FullBuckets
from docmill.stores.s3.health import check_server
from docmill.stores.s3.presigned import PresignedReader

if TYPE_CHECKING:
    from obstore import GetResult, ObjectMeta, PutMode

DEFAULT_REGION = "us-east-1"

_HEALTH_CHECK_SECONDS = 10  # The runtime allows 30 for a whole check, which can be three requests.
_CACHED_LISTING_CLIENTS = 16
# These retries only replace a connection that the server has closed. The runtime does all other retrying.
_CONNECTION_RETRIES = 2
_RETRY_BACKOFF = {"init_backoff": timedelta(milliseconds=10), "max_backoff": timedelta(milliseconds=100), "base": 2}

_T = TypeVar("_T")


class S3Store(Store):
    """An S3 server.

    `keys` are the access key and the secret key. With None, obstore looks for credentials in the environment and
    at the cloud's metadata address. `unused_bucket` is a name that the health check may ask for.
    """

    def __init__(
        self,
        endpoint: str,
        *,
        keys: tuple[str, str] | None,
        region: str = DEFAULT_REGION,
        ca_certificates: bytes | None = None,
        conditional_writes: bool = True,
        checksum: Literal["none", "sha256"] = "none",
        download_timeout_seconds: float = 60,
        upload_timeout_seconds: float = 60,
        unused_bucket: str = "docmill-health-check",
    ) -> None:
        self._endpoint = endpoint
        self._keys = keys
        self._region = region
        self._ca_certificates = ca_certificates
        self._conditional_writes = conditional_writes
        self._checksum = checksum
        self._download_timeout_seconds = download_timeout_seconds
        self._upload_timeout_seconds = upload_timeout_seconds
        self._unused_bucket = unused_bucket
        # Creating a client takes 20 ms, so clients are created on first use and then kept.
        self._clients: dict[tuple[float, float | None], Client] = {}
        self._clients_lock = threading.Lock()
        self._listing_client = lru_cache(maxsize=_CACHED_LISTING_CLIENTS)(self._create_client)
        self._slow_buckets = slow_buckets.SlowBuckets()
        self._full_buckets = FullBuckets()
        self.needs_unquoted_etags = False
        """Whether the store has been seen to accept an ETag in If-Match only without its quotes."""

    def stat(self, bucket: str, key: str) -> ObjectInfo | None:
        check_address(bucket, key)

        def head(client: Client) -> ObjectInfo | None:
            try:
                return _info_from_response(key, obstore.get(client, f"{bucket}/{key}", options={"head": True}))
            except FileNotFoundError:
                return None
            except exceptions.GenericError as error:
                if not has_non_ascii_header(error):
                    raise
            with self._presigned.open("HEAD", bucket, key) as download:
                return download.info

        return self._send(head, "Looking up", bucket, key)

    @contextmanager
    def open(self, bucket: str, key: str) -> Iterator[Download]:
        check_address(bucket, key)

        def get(client: Client) -> Download:
            try:
                response = obstore.get(client, f"{bucket}/{key}")
            except exceptions.GenericError as error:
                if not has_non_ascii_header(error):
                    raise
                return responses.enter_context(self._presigned.open("GET", bucket, key))
            return Download(_info_from_response(key, response), lambda: response.bytes().to_bytes())

        def read_body(client: Client) -> bytes:
            # A second attempt, after the body has stalled, needs a new response.
            download = unread.pop() if unread else get(client)
            if download.info.etag != info.etag:
                raise WriteConflict(bucket, key)
            return download.read()

        with ExitStack() as responses:
            unread = [self._send(get, "Opening", bucket, key)]
            info = unread[0].info
            yield Download(info, lambda: self._send(read_body, "Downloading", bucket, key))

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
        check_address(bucket, key)
        attributes = {"Content-Type": content_type, **(metadata or {})}
        if not if_absent and if_etag is None:
            self._upload(bucket, key, data, attributes, "overwrite")
        elif not self._conditional_writes:
            # Another writer can still come between the two requests, but no longer during a whole extraction.
            if self._current_etag(bucket, key) != if_etag:
                raise WriteConflict(bucket, key)
            self._upload(bucket, key, data, attributes, "overwrite")
        elif if_etag is None:
            self._upload(bucket, key, data, attributes, "create")
        else:
            self._replace(bucket, key, data, attributes, if_etag)

    def delete(self, bucket: str, key: str) -> None:
        check_address(bucket, key)
        with suppress(ObjectNotFound):
            self._send(_reconnecting(lambda client: obstore.delete(client, f"{bucket}/{key}")), "Deleting", bucket, key)

    def scan(self, bucket: str, prefix: str = "") -> Iterator[ObjectInfo]:
        check_address(bucket, f"{prefix}x")
        # obstore matches only whole segments of a key, so we list the folder from the prefix on and stop past it.
        folder, _, name_prefix = prefix.rpartition("/")
        offset = prefix if name_prefix not in ("", ".", "..") else None
        client = self._listing_client(self._download_timeout_seconds, path=f"/{bucket}")
        with suppress(ObjectNotFound), _translated("Listing", bucket, prefix):
            for (entry,) in obstore.list(client, folder or None, offset=offset, chunk_size=1):
                key = entry["path"]
                if key.startswith(prefix):
                    if key != prefix:
                        yield _info_from_listing(key, entry)
                elif key > prefix:
                    return

    def buckets(self) -> list[str]:
        try:
            listing = self._presigned.get("")  # Ceph sends this list without a Content-Length.
        except REQUEST_ERRORS as error:
            raise TransientError(f"Listing the buckets failed: {FailedRequest.parse(error).cause}.") from None
        return re.findall(r"<Name>([^<]+)</Name>", listing.decode())

    def make_bucket(self, bucket: str) -> None:
        check_bucket(bucket)
        body = ""
        if self._region != DEFAULT_REGION:
            location = f"<LocationConstraint>{self._region}</LocationConstraint>"
            body = f"<CreateBucketConfiguration>{location}</CreateBucketConfiguration>"
        try:
            obstore.put(self._client(self._upload_timeout_seconds), bucket, body.encode())
        except REQUEST_ERRORS as error:
            if not (isinstance(error, exceptions.AlreadyExistsError) or lacks_object_headers(error)):
                raise translate(error, "Creating", bucket, "") from None

    def check(self) -> None:
        client = self._client(min(_HEALTH_CHECK_SECONDS, self._download_timeout_seconds))
        check_server(client, self._endpoint, self._unused_bucket)

    def locate(self, bucket: str, key: str = "") -> str:
        return f"{self._endpoint}/{bucket}/{key}".removesuffix("/")

    def _current_etag(self, bucket: str, key: str) -> str | None:
        info = self.stat(bucket, key)
        return info.etag if info else None

    def _replace(self, bucket: str, key: str, data: bytes, attributes: dict[str, str], etag: str) -> None:
        try:
            self._upload(bucket, key, data, attributes, {"e_tag": etag})
        except WriteConflict:
            if self._current_etag(bucket, key) != etag:
                raise
            # The object has not changed, so it is the quotes that the store refused. Some versions of Ceph do.
            self._upload(bucket, key, data, attributes, {"e_tag": etag.strip('"')})
            self.needs_unquoted_etags = True

    def _upload(self, bucket: str, key: str, data: bytes, attributes: dict[str, str], mode: "PutMode") -> None:
        def put(client: Client) -> None:
            obstore.put(client, f"{bucket}/{key}", data, attributes=attributes, mode=mode, use_multipart=False)

        try:
            self._send(_reconnecting(put), "Uploading", bucket, key)
        except StorageFull as error:
            raise self._full_buckets.record_refusal(bucket, str(error)) from None
        self._full_buckets.record_write(bucket)

    def _send(self, request: Callable[[Client], _T], operation: Operation, bucket: str, key: str) -> _T:
        """Send a request. If the bucket is slow to respond, send it again as one of the few that may wait longer."""
        timeout_seconds = self._upload_timeout_seconds if operation == "Uploading" else self._download_timeout_seconds
        if timeout_seconds <= slow_buckets.SLOW_SECONDS:
            with _translated(operation, bucket, key):
                return request(self._client(timeout_seconds))
        if not self._slow_buckets.is_slow(bucket, operation):
            try:
                return request(self._client(timeout_seconds, idle_seconds=slow_buckets.SLOW_SECONDS))
            except REQUEST_ERRORS as error:
                failure = translate(error, operation, bucket, key)
            if not isinstance(failure, StoreTimeout):
                raise failure
        with self._slow_buckets.waiting_for(bucket, operation), _translated(operation, bucket, key):
            return request(self._client(timeout_seconds))

    @cached_property
    def _presigned(self) -> PresignedReader:
        client = self._client(self._download_timeout_seconds)
        return PresignedReader(client, self._ca_certificates, self._download_timeout_seconds)

    def _client(self, timeout_seconds: float, *, idle_seconds: float | None = None) -> Client:
        limits = (timeout_seconds, idle_seconds)
        with self._clients_lock:
            if limits not in self._clients:
                self._clients[limits] = self._create_client(timeout_seconds, idle_seconds=idle_seconds)
            return self._clients[limits]

    def _create_client(self, timeout_seconds: float, *, idle_seconds: float | None = None, path: str = "") -> Client:
        """One client serves all buckets: obstore is told that the bucket is in the host, and we put it in the path.

        A client opens as many connections as there are requests, so a silent bucket cannot use them up.
        """
        options: dict[str, Any] = {"allow_http": True, "timeout": timedelta(seconds=timeout_seconds)}
        if idle_seconds:
            options["read_timeout"] = timedelta(seconds=idle_seconds)
        if self._ca_certificates:
            options["root_certificate"] = self._ca_certificates
        # obstore takes whatever is not given here from the AWS_* environment variables.
        config: dict[str, Any] = {
            "endpoint": self._endpoint + path,
            "aws_endpoint_url_s3": self._endpoint + path,
            "region": self._region,
            "virtual_hosted_style_request": True,
            "conditional_put": "etag",
            "disable_bulk_delete": True,
            "skip_signature": False,
        }
        if self._checksum != "none":
            config["checksum_algorithm"] = self._checksum
        if self._keys:
            access_key, secret_key = self._keys
            credential = {"access_key_id": access_key, "secret_access_key": secret_key, "token": None}
            config["credential_provider"] = lambda: {**credential, "expires_at": None}
        # The time for retries ends before the first timeout can, so that a timeout is not retried.
        retry_seconds = min(1, (idle_seconds or timeout_seconds) / 2)
        retries = {
            "max_retries": _CONNECTION_RETRIES,
            "retry_timeout": timedelta(seconds=retry_seconds),
            "backoff": _RETRY_BACKOFF,
        }
        return Client("any", client_options=cast(Any, options), retry_config=cast(Any, retries), **config)


def _reconnecting(write: Callable[[Client], object]) -> Callable[[Client], object]:
    """Repeat a write on a broken connection. MinIO closes one after each 412, and obstore repeats only reads."""

    def send(client: Client) -> object:
        for _ in range(_CONNECTION_RETRIES):
            try:
                return write(client)
            except exceptions.GenericError as error:
                failure = FailedRequest.parse(error)
                if failure.status or failure.timed_out:
                    raise
        return write(client)

    return send


@contextmanager
def _translated(operation: Operation, bucket: str, key: str) -> Iterator[None]:
    try:
        yield
    except REQUEST_ERRORS as error:
        raise translate(error, operation, bucket, key) from None


def _info_from_listing(key: str, entry: "ObjectMeta") -> ObjectInfo:
    return ObjectInfo(key, entry["size"], entry["e_tag"] or "", entry["last_modified"].timestamp())


def _info_from_response(key: str, response: "GetResult") -> ObjectInfo:
    # The attributes also hold standard headers, such as Content-Type. Only metadata has lower-case names.
    metadata = {name: value for name, value in response.attributes.items() if name.islower()}
    return _info_from_listing(key, response.meta)._replace(metadata=metadata)
