"""A client for CAF's settings service, from which a workflow's arguments can take their values."""

import json
import re
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from urllib.parse import quote, urlencode, urlsplit

from docmill.core.document import Document
from docmill.core.errors import TransientError

_CACHE_SECONDS = 5 * 60  # As in the Java worker.
_MAX_CACHE_ENTRIES = 10_000  # Scopes come from documents, so the cache needs a bound.
_MAX_REPLY_BYTES = 16 << 20  # The value goes into a message, which cannot be larger by default.
_TIMEOUT_SECONDS = 10
_PLACEHOLDER = re.compile(r"([a-zA-Z_.-]*)%(f|cd):([a-zA-Z_.-]*)%([a-zA-Z_.-]*)")


class SettingsService:
    """Connects only to the host of its URL, and follows no redirect. Every error is a TransientError."""

    def __init__(self, url: str, clock: Callable[[], float] = time.time) -> None:
        self._url = urlsplit(url)
        self._clock = clock
        self._cache: dict[str, tuple[float, str | None]] = {}

    def resolve(self, name: str, scopes: Sequence[str], document: Document, updated_millis: int | None) -> str | None:
        """Return the setting's value for the document. A cached one is not used if it predates `updated_millis`."""
        path = f"/settings/{quote(name, safe='')}/resolved?{_query(scopes, document)}"
        now = self._clock()
        if cached := self._cache.get(path):
            fetched, value = cached
            if now - fetched < _CACHE_SECONDS and (updated_millis or 0) <= fetched * 1000:
                return value
        self._cache.pop(path, None)
        if (body := self._get(path)) is None:
            return None
        value = _value_in(body, name)
        self._cache[path] = (now, value)
        if len(self._cache) > _MAX_CACHE_ENTRIES:
            del self._cache[next(iter(self._cache))]
        return value

    def check(self) -> None:
        self._get("/settings/healthcheck")

    def _get(self, path: str) -> bytes | None:
        """Return the body, or None for a 404."""
        connection_class = HTTPSConnection if self._url.scheme == "https" else HTTPConnection
        where = f"The settings service at {self._url.netloc}"
        try:
            with closing(connection_class(self._url.netloc, timeout=_TIMEOUT_SECONDS)) as connection:
                connection.request("GET", self._url.path.rstrip("/") + path, headers={"Accept": "application/json"})
                with connection.getresponse() as response:
                    body = response.read(_MAX_REPLY_BYTES)
        except (OSError, HTTPException) as error:
            raise TransientError(f"{where} cannot be reached: {error}. Check that it is running.") from error
        if response.status == HTTPStatus.NOT_FOUND:
            return None
        if not HTTPStatus.OK <= response.status < HTTPStatus.MULTIPLE_CHOICES:
            raise TransientError(f"{where} replied with HTTP status {response.status}. Check its log.")
        return body if response.status != HTTPStatus.NO_CONTENT else None


def _query(templates: Sequence[str], document: Document) -> str:
    """Fill in the scopes. Those from one template share a priority, and a template with no value takes none."""
    groups = [group for template in templates if (group := _scopes(template, document))]
    scopes = [scope for group in groups for scope in group]
    priorities = [str(priority) for priority, group in enumerate(groups, 1) for _ in group]
    members = {"scopes": ",".join(scopes), "priorities": ",".join(priorities)}
    return urlencode(members, quote_via=quote, errors="replace")


def _scopes(template: str, document: Document) -> list[str]:
    if not (found := _PLACEHOLDER.fullmatch(template)):
        return [template]
    prefix, kind, name, suffix = found.groups()
    values = document.field(name).values if kind == "f" else [document.custom_data.get(name, "")]
    return [f"{prefix}{value}{suffix}" for value in values if value]


def _value_in(body: bytes, name: str) -> str | None:
    try:
        value = (json.loads(body, parse_int=str, parse_float=str) or {}).get("value")
    except (ValueError, AttributeError, RecursionError):
        raise TransientError(f"The settings service's reply for {name!r} is no JSON object. Check its URL.") from None
    return value if value is None or isinstance(value, str) else json.dumps(value)
