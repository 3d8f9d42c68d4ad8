"""Decides whether an S3 server can serve any bucket at all."""

from datetime import timedelta
from http import HTTPStatus

import obstore
from obstore.store import S3Store as Client

from docmill.core.errors import OutageError
from docmill.stores.s3.errors import REQUEST_ERRORS, FailedRequest, lacks_object_headers

# S3 gives these codes only after it has accepted the request's signature.
_HEALTHY_CODES = {"AccessDenied", "NoSuchBucket", "NoSuchKey"}
_CHECK_KEYS = "Check s3_access_key and s3_secret_key."
_FIXES = {
    "InvalidAccessKeyId": _CHECK_KEYS,
    "SignatureDoesNotMatch": _CHECK_KEYS,
    "InvalidToken": _CHECK_KEYS,
    "ExpiredToken": _CHECK_KEYS,
    "RequestTimeTooSkewed": "Set this machine's clock.",
    "AuthorizationHeaderMalformed": "Check s3_region.",
}
_DEFAULT_FIX = "Check that it runs, s3_endpoint, and for a private CA s3_ca_file."


def check_server(client: Client, endpoint: str, unused_bucket: str) -> None:
    """Raise OutageError unless the server responds and accepts our credentials. No tenant's bucket is touched."""
    _check_credentials(client, endpoint)
    # This is the request for the list of buckets. It is a GET, because the response to a HEAD has no error code.
    failure = _probe(client, "")
    if failure and failure.code not in _FIXES and not failure.timed_out:
        # A proxy in front of the store may block "/" and still pass requests for buckets on.
        failure = _probe(client, f"{unused_bucket}/health-check")
        if failure and failure.status == HTTPStatus.FORBIDDEN and not failure.code:
            return  # The proxy passes only the buckets that it knows, so there is no sign of an outage.
    if failure:
        fix = _FIXES.get(failure.code, _DEFAULT_FIX)
        raise OutageError(f"The store at {endpoint} cannot be used: {failure.cause}. {fix}")


def _check_credentials(client: Client, endpoint: str) -> None:
    """Signing fetches credentials and sends nothing to the store, so STS's AccessDenied is not taken for S3's."""
    try:
        obstore.sign(client, "GET", "", timedelta(seconds=1))
    except REQUEST_ERRORS as error:
        raise OutageError(
            f"The provider of credentials for {endpoint} gave none: {FailedRequest.parse(error).cause}. "
            "Check the role that s3_ambient_credentials uses, or set s3_access_key and s3_secret_key."
        ) from None


def _probe(client: Client, path: str) -> FailedRequest | None:
    try:
        obstore.get(client, path)
    except REQUEST_ERRORS as error:
        failure = FailedRequest.parse(error)
        if failure.code not in _HEALTHY_CODES and not lacks_object_headers(error):
            return failure
    return None
