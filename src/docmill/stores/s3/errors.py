"""Turns obstore's errors into docmill's, with the cause and the fix."""

import re
from dataclasses import dataclass
from http import HTTPStatus
from typing import Literal, Self

from obstore import exceptions

from docmill.core.errors import DocmillError, TransientError
from docmill.stores.base import ObjectNotFound, StoreTimeout, WriteConflict, bad_bucket, bad_key

Operation = Literal["Looking up", "Opening", "Downloading", "Uploading", "Deleting", "Listing", "Creating"]

REQUEST_ERRORS = (exceptions.BaseError, OSError)

_BAD_KEY_CODES = {"XMinioInvalidObjectName", "XMinioInvalidResourceName", "KeyTooLongError", "InvalidURI"}
_QUOTA_CODES = {"QuotaExceeded", "XMinioAdminBucketQuotaExceeded"}
_WRONG_REGION_CODES = {"AuthorizationHeaderMalformed", "PermanentRedirect", "IllegalLocationConstraintException"}
_MISSING_CHECKSUM_CODES = {"InvalidRequest", "MissingContentMD5"}


class StorageFull(TransientError):
    """The store has no room for a write to one bucket. Other buckets may still have room."""


@dataclass(frozen=True)
class FailedRequest:
    """What is known about a failed request. obstore gives most of it only in the text of its error."""

    status: int
    """The HTTP status, or 0 if there was no response."""
    code: str
    """S3's error code, such as NoSuchKey. A proxy's response and the response to a HEAD have none."""
    timed_out: bool
    cause: str
    """A phrase for error messages."""

    @classmethod
    def parse(cls, error: Exception, path: str = "") -> Self:
        # The text quotes the object's path. It is removed, so that a key cannot be mistaken for the response.
        text = str(error).replace(path, "") if path else str(error)
        summary = text.partition("\n\nDebug source:")[0]
        if response := re.search(r"non-2xx status code: ((\d{3})[\w ]*)", summary):
            code = match[1] if (match := re.search(r"<Code>(\w+)</Code>", summary)) else ""
            return cls(int(response[2]), code, False, f"it responded with {response[1]} {code}".strip())
        if "redirect without LOCATION" in summary:
            return cls(HTTPStatus.MOVED_PERMANENTLY, "PermanentRedirect", False, "it responded with a redirect")
        if isinstance(error, TimeoutError) or re.search(r"\s(TimedOut|Timeout),", text):
            return cls(0, "", True, "it does not respond in time")
        if system_message := re.search(r'message: "([^"]+)"', text):
            return cls(0, "", False, system_message[1])
        if tls_error := re.search(r"(InvalidCertificate)\(\s*(\w+)|InvalidMessage", text):
            detail = f"{tls_error[1]}: {tls_error[2]}" if tls_error[1] else tls_error[0]
            return cls(0, "", False, f"TLS failed ({detail})")
        return cls(0, "", False, "the connection broke")


def lacks_object_headers(error: Exception) -> bool:
    """Whether the request succeeded, and obstore only missed a header that an object would have."""
    return _refused_a_success(error, "Header missing from response")


def has_non_ascii_header(error: Exception) -> bool:
    """Whether the request succeeded, and obstore refused a header, such as a file name with an å in it."""
    return _refused_a_success(error, "contained non UTF-8 characters")


def _refused_a_success(error: Exception, reason: str) -> bool:
    return reason in str(error).partition("\n")[0] and not FailedRequest.parse(error).status


def translate(error: Exception, operation: Operation, bucket: str, key: str) -> DocmillError:
    """Return the error to raise for a failed request."""
    if isinstance(error, FileNotFoundError):
        return ObjectNotFound(bucket, key)
    if isinstance(error, exceptions.AlreadyExistsError | exceptions.PreconditionError):
        return WriteConflict(bucket, key)
    if isinstance(error, exceptions.InvalidPathError):
        return bad_key(key, "a key near it has '//' or a control character, so its folder cannot be listed")
    failure = FailedRequest.parse(error, f"{bucket}/{key}" if key else "")
    if failure.code in _BAD_KEY_CODES:
        return bad_key(key, f"the store refuses it ({failure.code})")
    if failure.code == "InvalidBucketName":
        return bad_bucket(bucket)
    request = f"{operation} {key!r} in the bucket {bucket!r}" if key else f"{operation} the bucket {bucket!r}"
    if failure.timed_out:
        setting = "upload_timeout_seconds" if operation == "Uploading" else "download_timeout_seconds"
        return StoreTimeout(f"{request} timed out. If the store is just slow, raise {setting}.")
    if failure.code in _QUOTA_CODES:
        return TransientError(f"{request} failed: the bucket is full. Raise its quota, or delete files from it.")
    if failure.status == HTTPStatus.INSUFFICIENT_STORAGE:
        return StorageFull(f"{request} failed: the bucket or its disk is full. Make room there.")
    return TransientError(f"{request} {_describe(failure, operation)}")


def _describe(failure: FailedRequest, operation: Operation) -> str:
    if failure.code == "InvalidObjectState":
        return "failed: the object is archived. Restore it, and send the command again."
    if failure.code in _WRONG_REGION_CODES:
        return "failed: the bucket is in another region. Serve it with that region's s3_endpoint and s3_region."
    if failure.status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
        return "was denied. Let s3_access_key, or the role, read, write and list the bucket."
    fix = ""
    if operation == "Uploading" and failure.status == HTTPStatus.NOT_IMPLEMENTED:
        fix = " If the store has no conditional writes, set s3_conditional_writes=false."
    elif operation == "Uploading" and failure.code in _MISSING_CHECKSUM_CODES:
        fix = " If the bucket has Object Lock, set s3_checksum=sha256."
    return f"failed: {failure.cause}.{fix}"
