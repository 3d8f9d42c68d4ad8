"""Turns errors into HTTP statuses."""

from http import HTTPStatus

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from docmill.core.errors import ConfigError, CrashError, DocmillError, ExtractionError

_RETRY_AFTER_SECONDS = "1"
_STATUS_BY_CODE = {
    "UNSUPPORTED_TYPE": HTTPStatus.UNSUPPORTED_MEDIA_TYPE,
    "FILE_TOO_LARGE": HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    "TOO_MANY_PAGES": HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    "TOO_MANY_PIXELS": HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    "EXTRACTION_FAILED": HTTPStatus.INTERNAL_SERVER_ERROR,
}
_MAX_HEADER_CHARACTERS = 1000


class RequestError(DocmillError):
    """A request is refused before its file is read."""

    def __init__(self, status: HTTPStatus, code: str, message: str) -> None:
        super().__init__(message)
        self.status = status
        self.code = code


def bad_request(message: str) -> RequestError:
    """Return the error for a request that is written wrongly."""
    return RequestError(HTTPStatus.BAD_REQUEST, "BAD_REQUEST", message)


async def error_response(request: Request, error: Exception) -> Response:
    """Answer with the error's code and message, in headers and, except on `/rmeta`, in the body."""
    status, code = _classify(error)
    # A header is one line of ASCII, and a message may quote a sender's text.
    message = str(error).encode("unicode_escape").decode()[:_MAX_HEADER_CHARACTERS].strip()
    headers = {"X-Docmill-Error-Code": code, "X-Docmill-Error": message}
    if status in (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE):
        headers["Retry-After"] = _RETRY_AFTER_SECONDS
    if status == HTTPStatus.UNAUTHORIZED:
        headers["WWW-Authenticate"] = 'Basic realm="docmill"'
    if request.url.path.startswith("/rmeta"):
        return Response(status_code=status, headers=headers)  # tika-python takes any body there for a result.
    return JSONResponse({"code": code, "message": str(error).encode(errors="replace").decode()}, status, headers)


def _classify(error: Exception) -> tuple[HTTPStatus, str]:
    if isinstance(error, RequestError):
        return error.status, error.code
    if isinstance(error, ExtractionError):
        return _STATUS_BY_CODE.get(error.code, HTTPStatus.UNPROCESSABLE_ENTITY), error.code
    if isinstance(error, ConfigError):
        return HTTPStatus.BAD_REQUEST, "BAD_OPTION"
    if isinstance(error, CrashError):
        return HTTPStatus.INTERNAL_SERVER_ERROR, error.code
    return HTTPStatus.SERVICE_UNAVAILABLE, "UNAVAILABLE"
