"""Fetch a job's status over HTTP. The URL comes from the task, so only hosts that a setting lists are called."""

import re
import threading
import time
from collections.abc import Callable, Collection
from contextlib import closing
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from urllib.parse import urljoin, urlsplit

import structlog

from docmill.wire.caf.tracking import DEFAULT_INTERVAL_MILLIS, JobStatus

_log = structlog.get_logger()

_DEFAULT_PORTS = {"http": 80, "https": 443}
_MAX_AGE = re.compile(r"\bmax-age\s*=\s*\"?([0-9]{1,9})", re.IGNORECASE)
_REDIRECTS = (301, 302, 303, 307, 308)
_MAX_REQUESTS = 4  # This allows three redirects.
_MAX_CACHE_ENTRIES = 1000  # URLs come from tasks, so the cache and the set of refused hosts need a bound.
_MAX_STATUS_BYTES = 100  # A status is one short word.
_MAX_HOST_LENGTH = 255  # The longest name in DNS.
_ERROR_CACHE_SECONDS = 5  # A failed call is cached, so that a service that is down does not delay every task.


class HttpJobService:
    """A client with a cache. Each of `hosts` is `host:port`, or `host` for any port."""

    def __init__(
        self, hosts: Collection[str], *, timeout_seconds: float = 10, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._allowed = {(parts.hostname, parts.port) for parts in (urlsplit(f"//{host}") for host in hosts)}
        self._timeout_seconds = timeout_seconds
        self._clock = clock
        self._cache: dict[str, tuple[float, JobStatus]] = {}
        self._warned: set[str] = set()
        self._lock = threading.Lock()

    def allows(self, url: str) -> bool:
        """Return whether the URL's host is listed. Warn once for each host that is not."""
        host, port = _address(url)
        if host and not self._allowed.isdisjoint([(host, port), (host, None)]):
            return True
        name = f"{host[:_MAX_HOST_LENGTH]}:{port}" if host else "(not an HTTP address)"
        if name not in self._warned and len(self._warned) < _MAX_CACHE_ENTRIES:
            self._warned.add(name)
            _log.warning(
                "Job status is not checked, so cancelled jobs will still run. Add the host to caf_status_hosts",
                host=name,
            )
        return False

    def cached(self, url: str) -> JobStatus | None:
        expires, status = self._cache.get(url, (0.0, None))
        return status if self._clock() < expires else None

    def fetch(self, url: str) -> JobStatus:
        if status := self.cached(url):  # Another task of the job fetched it while this one waited for a thread.
            return status
        try:
            status, cache_seconds = self._get(url)
        except (OSError, HTTPException, ValueError) as error:
            # An error about a URL quotes it, and its query may hold a token.
            status, cache_seconds = _unknown(url, str(error) if isinstance(error, OSError) else type(error).__name__)
        if cache_seconds:
            with self._lock:
                self._cache[url] = (self._clock() + cache_seconds, status)
                if len(self._cache) > _MAX_CACHE_ENTRIES:
                    del self._cache[next(iter(self._cache))]
        return status

    def _get(self, url: str) -> tuple[JobStatus, float]:
        """Return the status, and for how many seconds it may be cached."""
        for _ in range(_MAX_REQUESTS):
            if not self.allows(url):
                return _unknown(url, "The job service redirects here, and this host is not in caf_status_hosts.")
            parts = urlsplit(url)
            connection_class = HTTPSConnection if parts.scheme == "https" else HTTPConnection
            with closing(connection_class(*_address(url), timeout=self._timeout_seconds)) as connection:
                connection.request("GET", (parts.path or "/") + (f"?{parts.query}" if parts.query else ""))
                with connection.getresponse() as response:
                    line = response.readline(_MAX_STATUS_BYTES)
            if response.status in _REDIRECTS:
                url = urljoin(url, response.headers.get("Location", ""))
                continue
            name = line.decode("utf-8-sig", "replace").replace('"', "").strip()
            max_age = _MAX_AGE.search(response.headers.get("Cache-Control", ""))
            interval = int(max_age[1]) * 1000 if max_age else DEFAULT_INTERVAL_MILLIS
            if response.status >= HTTPStatus.MULTIPLE_CHOICES and response.status != HTTPStatus.NOT_FOUND:
                return _unknown(url, f"It replied with HTTP status {response.status}.", interval)
            cacheable = response.headers.get("CacheableJobStatus", "").strip().lower() == "true"
            status = JobStatus("NotFound" if response.status == HTTPStatus.NOT_FOUND else name, interval)
            return status, interval / 1000 if cacheable else 0
        return _unknown(url, "It redirects too often.")


def _unknown(url: str, reason: str, interval_millis: int = DEFAULT_INTERVAL_MILLIS) -> tuple[JobStatus, float]:
    _log.warning("The job's status is unknown, so its task goes on", host=_address(url)[0], reason=reason)
    return JobStatus("", interval_millis), _ERROR_CACHE_SECONDS


def _address(url: str) -> tuple[str, int]:
    """Return the URL's host and port. The host is empty unless it is an HTTP or HTTPS URL."""
    try:
        parts = urlsplit(url)
        default_port = _DEFAULT_PORTS[parts.scheme]
        return parts.hostname or "", parts.port or default_port
    except (ValueError, KeyError):
        return "", 0
