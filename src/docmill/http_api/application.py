"""The ASGI application: its routes, its token check, and its metrics."""

import base64
import binascii
import hmac
import time
from functools import partial
from http import HTTPStatus

import structlog
from prometheus_client import CONTENT_TYPE_LATEST, Counter, Gauge, Histogram, generate_latest
from starlette.applications import Starlette
from starlette.datastructures import MutableHeaders
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from docmill.core.errors import DocmillError
from docmill.http_api import extract_route, invoice_route
from docmill.http_api.errors import RequestError, error_response
from docmill.http_api.extractor import HttpExtractor
from docmill.http_api.openapi import openapi_document, openapi_page
from docmill.http_api.tika_routes import TikaRoutes
from docmill.invoices import Labels

_log = structlog.get_logger()

_OPEN_PATHS = ("/health/live", "/health/ready", "/metrics")  # Probes and scrapers have no token.
# A browser that is shown a document's text as HTML must run and load nothing.
_SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'",
    "X-Content-Type-Options": "nosniff",
}
_SECONDS = (0.005, 0.025, 0.1, 0.5, 2.5, 10, 60, 300, 1200)

_requests = Counter("docmill_http_requests", "Files that were sent over HTTP, by the reply's status", ["status"])
_request_seconds = Histogram("docmill_http_request_seconds", "From such a request to its reply", buckets=_SECONDS)
_in_flight = Gauge("docmill_http_in_flight", "Files that are being received or read")


def create_application(extractor: HttpExtractor, token: str | None, labels: Labels) -> Starlette:
    """Return the application. With a `token`, only the health routes and the metrics are open to all."""

    async def live(_: Request) -> Response:
        return JSONResponse({"alive": True})

    async def ready(_: Request) -> Response:
        status = HTTPStatus.OK if extractor.is_ready else HTTPStatus.SERVICE_UNAVAILABLE
        return JSONResponse({"ready": extractor.is_ready}, status)

    async def metrics(_: Request) -> Response:
        _in_flight.set(extractor.uploads.requests)
        return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)

    routes = [
        *TikaRoutes(extractor).routes(),
        Route("/extract", partial(extract_route.extract, extractor), methods=["POST", "PUT"]),
        Route("/invoice", partial(invoice_route.invoice, extractor, labels), methods=["POST", "PUT"]),
        Route("/health/live", live),
        Route("/health/ready", ready),
        Route("/metrics", metrics),
        Route("/openapi.json", lambda _: JSONResponse(openapi_document())),
        Route("/docs", lambda _: HTMLResponse(openapi_page())),
        Route("/", lambda _: HTMLResponse(openapi_page())),
    ]
    middleware = [Middleware(_RecordRequests), *([Middleware(_RequireToken, token)] if token else [])]
    return Starlette(routes=routes, middleware=middleware, exception_handlers={DocmillError: error_response})


class _RecordRequests:
    """Adds the security headers, and counts and logs each request that sends a file."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.monotonic()

        async def send_and_record(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_SECURITY_HEADERS)
                if scope["method"] in ("PUT", "POST"):
                    seconds = time.monotonic() - started
                    status = int(message["status"])
                    _requests.labels(status).inc()
                    _request_seconds.observe(seconds)
                    code = headers.get("X-Docmill-Error-Code")
                    _log.info("Request done", path=scope["path"], status=status, code=code, ms=round(1000 * seconds))
            await send(message)

        await self._app(scope, receive, send_and_record)


class _RequireToken:
    """Refuses a request without the token. As a password it also fits in the URL of a client that takes only that."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app = app
        self._token = token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        if scope["path"] in _OPEN_PATHS or hmac.compare_digest(_given_token(request), self._token):
            await self._app(scope, receive, send)
            return
        message = "The server needs its token. Send the header Authorization: Bearer TOKEN."
        response = await error_response(request, RequestError(HTTPStatus.UNAUTHORIZED, "UNAUTHORIZED", message))
        await response(scope, receive, send)


def _given_token(request: Request) -> bytes:
    scheme, _, credentials = request.headers.get("authorization", "").encode("latin-1").partition(b" ")
    if scheme.lower() != b"basic":
        return credentials.strip() if scheme.lower() == b"bearer" else b""
    try:
        return base64.b64decode(credentials).partition(b":")[2]
    except binascii.Error:
        return b""
