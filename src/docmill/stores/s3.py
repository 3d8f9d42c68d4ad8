"""Buckets on an S3 server, through obstore."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import obstore
from obstore import exceptions
from obstore.store import S3Store as Client

from docmill.core.errors import DocmillError, OutageError, TransientError
from docmill.stores.base import (
    Download,
    ObjectInfo,
    ObjectNotFound,
    Store,
    WriteConflict,
    bad_bucket,
    bad_key,
    check_address,
    check_bucket,
)

if TYPE_CHECKING:
    from obstore import GetResult, ObjectMeta, PutMode

_CHECK_SECONDS = 10
_ERRORS = (exceptions.BaseError, OSError)
_BAD_KEY_CODES = {"XMinioInvalidObjectName", "XMinioInvalidResourceName", "KeyTooLongError", "InvalidURI"}
_BAD_CREDENTIAL_CODES = {"InvalidAccessKeyId", "SignatureDoesNotMatch", "InvalidToken", "ExpiredToken"}


class S3Store(Store):
    """`keys` are the access key and the secret. None takes what the cloud offers, its metadata address included."""

    def __init__(
        self,
        endpoint: str,
        *,
        keys: tuple[str, str] | None,
        region: str = "us-east-1",
        ca_certificates: bytes | None = None,
        download_timeout_seconds: float = 60,
        upload_timeout_seconds: float = 60,
    ) -> None:
        self._endpoint = endpoint
        self._keys = keys
        self._region = region
        self._ca_certificates = ca_certificates
        self._download_timeout_seconds = download_timeout_seconds
        self._downloads = self._client(download_timeout_seconds)
        same = upload_timeout_seconds == download_timeout_seconds
        self._uploads = self._downloads if same else self._client(upload_timeout_seconds)
        self._listers: dict[str, Client] = {}

    def stat(self, bucket: str, key: str) -> ObjectInfo | None:
        check_address(bucket, key)
        try:
            return _info(key, obstore.get(self._downloads, f"{bucket}/{key}", options={"head": True}))
        except FileNotFoundError:
            return None
        except _ERRORS as error:
            raise _explain(error, "Looking up", bucket, key) from None

    @contextmanager
    def open(self, bucket: str, key: str) -> Iterator[Download]:
        check_address(bucket, key)
        with _explained("Downloading", bucket, key):
            response = obstore.get(self._downloads, f"{bucket}/{key}")

        def read() -> bytes:
            with _explained("Downloading", bucket, key):
                return response.bytes().to_bytes()

        yield Download(_info(key, response), read)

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
        mode: PutMode = "create" if if_absent else "overwrite" if if_etag is None else {"e_tag": if_etag}
        attributes = {"Content-Type": content_type, **(metadata or {})}
        path = f"{bucket}/{key}"
        with _explained("Uploading", bucket, key):
            _write(
                lambda: obstore.put(self._uploads, path, data, attributes=attributes, mode=mode, use_multipart=False)
            )

    def delete(self, bucket: str, key: str) -> None:
        check_address(bucket, key)
        with suppress(ObjectNotFound), _explained("Deleting", bucket, key):
            _write(lambda: obstore.delete(self._uploads, f"{bucket}/{key}"))

    def scan(self, bucket: str, prefix: str = "") -> Iterator[ObjectInfo]:
        check_address(bucket, f"{prefix}x")
        # obstore matches whole parts of a key only, so list the folder from the prefix on, and stop past it.
        folder, _, start = prefix.rpartition("/")
        offset = prefix if start not in ("", ".", "..") else None
        with suppress(ObjectNotFound), _explained("Listing", bucket, prefix):
            for chunk in obstore.list(self._lister(bucket), folder or None, offset=offset, chunk_size=1):
                key = chunk[0]["path"]
                if key.startswith(prefix):
                    if key != prefix:
                        yield _listed(key, chunk[0])
                elif key > prefix:
                    return

    def buckets(self) -> list[str]:
        with _explained("Listing the buckets", "", ""):
            listing = obstore.get(self._checks, "").bytes().to_bytes()
        return re.findall(r"<Name>([^<]+)</Name>", listing.decode())

    def make_bucket(self, bucket: str) -> None:
        check_bucket(bucket)
        place = f"<LocationConstraint>{self._region}</LocationConstraint>"
        body = "" if self._region == "us-east-1" else f"<CreateBucketConfiguration>{place}</CreateBucketConfiguration>"
        try:
            obstore.put(self._uploads, bucket, body.encode())
        except _ERRORS as error:
            if not (isinstance(error, exceptions.AlreadyExistsError) or _succeeded(error)):
                raise _explain(error, "Making the bucket", bucket, "") from None

    def check(self) -> None:
        # Listing the buckets is the one request that names none, and whose refusal says why: a HEAD has no body.
        try:
            obstore.get(self._checks, "")
        except _ERRORS as error:
            code = _code(error)
            if code == "AccessDenied" or _succeeded(error):  # good keys, which may not list
                return
            if code in _BAD_CREDENTIAL_CODES:
                mend = "Check s3_access_key and s3_secret_key."
            elif code == "RequestTimeTooSkewed":
                mend = "Set this machine's clock."
            elif code == "AuthorizationHeaderMalformed":
                mend = "Check s3_region."
            else:
                mend = "Check that it runs, s3_endpoint, and for a private CA s3_ca_file."
            raise OutageError(f"The store at {self._endpoint} cannot be used: {_cause(error)}. {mend}") from None

    def locate(self, bucket: str, key: str = "") -> str:
        return f"{self._endpoint}/{bucket}/{key}".removesuffix("/")

    @cached_property
    def _checks(self) -> Client:
        return self._client(min(_CHECK_SECONDS, self._download_timeout_seconds))

    def _lister(self, bucket: str) -> Client:
        if (client := self._listers.get(bucket)) is None:
            client = self._client(self._download_timeout_seconds, f"/{bucket}")
            self._listers = {**dict(list(self._listers.items())[-15:]), bucket: client}
        return client

    def _client(self, timeout_seconds: float, path: str = "") -> Client:
        """A client costs 20 ms and has its own connections, so one serves all buckets, as the first part of a key."""
        options: dict[str, Any] = {"allow_http": True, "timeout": timedelta(seconds=timeout_seconds)}
        if self._ca_certificates:
            options["root_certificate"] = self._ca_certificates
        # Whatever is not given here, obstore takes from the AWS_* variables.
        config: dict[str, Any] = {
            "endpoint": self._endpoint + path,
            "aws_endpoint_url_s3": self._endpoint + path,
            "region": self._region,
            "virtual_hosted_style_request": True,
            "conditional_put": "etag",
            "disable_bulk_delete": True,
            "skip_signature": False,
        }
        if keys := self._keys:
            credential = {"access_key_id": keys[0], "secret_access_key": keys[1], "token": None, "expires_at": None}
            config["credential_provider"] = lambda: credential
        return Client(
            "any",
            client_options=cast(Any, options),
            # Enough to replace a connection that the server has closed. The runtime does the patient retrying.
            retry_config={
                "max_retries": 2,
                "retry_timeout": timedelta(seconds=min(1, timeout_seconds / 2)),
                "backoff": {
                    "init_backoff": timedelta(milliseconds=10),
                    "max_backoff": timedelta(milliseconds=100),
                    "base": 2,
                },
            },
            **config,
        )


def _write(request: Callable[[], object]) -> object:
    """MinIO drops a connection after each 412 without saying so, and obstore repeats only reads after that."""
    for _ in range(2):
        try:
            return request()
        except exceptions.GenericError as error:
            if _status(error) or _timed_out(error):
                raise
    return request()


def _listed(key: str, meta: "ObjectMeta") -> ObjectInfo:
    return ObjectInfo(key, meta["size"], meta["e_tag"] or "", meta["last_modified"].timestamp())


def _info(key: str, response: "GetResult") -> ObjectInfo:
    metadata = {name: value for name, value in response.attributes.items() if name.islower()}
    return _listed(key, response.meta)._replace(metadata=metadata)


@contextmanager
def _explained(doing: str, bucket: str, key: str) -> Iterator[None]:
    try:
        yield
    except _ERRORS as error:
        raise _explain(error, doing, bucket, key) from None


def _explain(error: Exception, doing: str, bucket: str, key: str) -> DocmillError:
    what = f"{doing} {key!r} in the bucket {bucket!r}" if key else f"{doing} {bucket!r}" if bucket else doing
    if isinstance(error, FileNotFoundError):
        return ObjectNotFound(bucket, key)
    if isinstance(error, exceptions.AlreadyExistsError | exceptions.PreconditionError):
        return WriteConflict(bucket, key)
    if isinstance(error, exceptions.PermissionDeniedError | exceptions.UnauthenticatedError):
        return TransientError(f"{what} was denied. Let s3_access_key read, write and list the bucket.")
    if isinstance(error, exceptions.InvalidPathError):
        return bad_key(key, "a key near it has '//' or a control character, so its folder cannot be listed")
    # The errors above quote the key before the server's answer. Those below do not, so no key can pose as one.
    if _code(error) in _BAD_KEY_CODES:
        return bad_key(key, f"the store refuses it ({_code(error)})")
    if _code(error) == "InvalidBucketName":
        return bad_bucket(bucket)
    if _status(error).startswith("507"):
        return OutageError("The store's disk is full. Make room on it.")
    if _timed_out(error):
        setting = "upload_timeout_seconds" if doing == "Uploading" else "download_timeout_seconds"
        return TransientError(f"{what} timed out. If the store is just slow, raise {setting}.")
    return TransientError(f"{what} failed: {_cause(error)}.")


# obstore tells these things in its errors' text only.


def _status(error: Exception) -> str:
    match = re.search(r"non-2xx status code: (\d{3}[\w ]*)", str(error))
    return match[1] if match else ""


def _code(error: Exception) -> str:
    match = re.search(r"<Code>(\w+)</Code>", str(error))
    return match[1] if match else ""


def _timed_out(error: Exception) -> bool:
    return not _status(error) and re.search(r"\s(TimedOut|Timeout),", str(error)) is not None


def _succeeded(error: Exception) -> bool:
    """The server said yes, without the headers that an object would have."""
    return re.match(r".*Header missing from response", str(error)) is not None and not _status(error)


def _cause(error: Exception) -> str:
    if status := _status(error):
        return f"it answered {status} {_code(error)}".strip()
    if _timed_out(error):
        return "it does not answer in time"
    detail = re.search(r'message: "([^"]+)"|(InvalidCertificate\(\s*\w+)|(InvalidMessage)', str(error))
    if detail:
        return detail[1] or f"TLS failed ({re.sub(r'[(] *', ': ', ''.join(detail[0].split()))})"
    return "the connection broke"
