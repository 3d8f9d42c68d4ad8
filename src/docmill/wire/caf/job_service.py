"""Calls to job services. A task names its status URL, so only the hosts that a setting lists are called."""

import re
import threading
import time
from collections.abc import Callable, Collection
from contextlib import closing
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from urllib.parse import urljoin, urlsplit

import structlog

from docmill.wire.caf.tracking import DEFAULT_INTERVAL_MILLIS, JobStatus

_log = structlog.get_logger()

_PORTS = {"http": 80, "https": 443}
_MAX_AGE = re.compile(r"\bmax-age\s*=\s*\"?([0-9]{1,9})", re.IGNORECASE)
_REDIRECTS = (301, 302, 303, 307, 308)
_MAX_REQUESTS = 4
_MAX_REMEMBERED = 1000
_REST_SECONDS = 5  # after a failed call, so that a service that is down does not hold up each task in turn


class HttpJobService:
    """`hosts` holds `host`, for any port, or `host:port`."""

    def __init__(
        self, hosts: Collection[str], *, timeout_seconds: float = 10, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._allowed = {(parts.hostname, parts.port) for parts in (urlsplit(f"//{host}") for host in hosts)}
        self._timeout_seconds = timeout_seconds
        self._clock = clock
        self._answers: dict[str, tuple[float, JobStatus]] = {}
        self._warned: set[str] = set()
        self._lock = threading.Lock()

    def allows(self, url: str) -> bool:
        """Warns once for each host that is refused."""
        host, port = address = _address(url)
        if host and not self._allowed.isdisjoint([address, (host, None)]):
            return True
        name = f"{host[:255]}:{port}" if host else "(not an HTTP address)"
        if name not in self._warned and len(self._warned) < _MAX_REMEMBERED:
            self._warned.add(name)
            _log.warning(
                "Job status is not checked, so cancelled jobs will still run. Add the host to caf_status_hosts",
                host=name,
            )
        return False

    def remembered(self, url: str) -> JobStatus | None:
        until, status = self._answers.get(url, (0.0, None))
        return status if self._clock() < until else None

    def ask(self, url: str) -> JobStatus:
        if status := self.remembered(url):  # another task of the job asked while this one waited for a thread
            return status
        try:
            status, keep_seconds = self._get(url)
        except (OSError, HTTPException, ValueError) as error:
            # An error about a URL quotes it, and its query may hold a token.
            status, keep_seconds = _unknown(url, str(error) if isinstance(error, OSError) else type(error).__name__)
        if keep_seconds:
            with self._lock:
                self._answers[url] = (self._clock() + keep_seconds, status)
                if len(self._answers) > _MAX_REMEMBERED:
                    del self._answers[next(iter(self._answers))]
        return status

    def _get(self, url: str) -> tuple[JobStatus, float]:
        for _ in range(_MAX_REQUESTS):
            if not self.allows(url):
                return _unknown(url, "The job service redirects here, and this host is not in caf_status_hosts.")
            parts = urlsplit(url)
            kind = HTTPSConnection if parts.scheme == "https" else HTTPConnection
            with closing(kind(*_address(url), timeout=self._timeout_seconds)) as connection:
                connection.request("GET", (parts.path or "/") + (f"?{parts.query}" if parts.query else ""))
                with connection.getresponse() as response:
                    line = response.readline(100)
            if response.status in _REDIRECTS:
                url = urljoin(url, response.headers.get("Location", ""))
                continue
            name = line.decode("utf-8-sig", "replace").replace('"', "").strip()
            max_age = _MAX_AGE.search(response.headers.get("Cache-Control", ""))
            interval = int(max_age[1]) * 1000 if max_age else DEFAULT_INTERVAL_MILLIS
            if response.status >= 300 and response.status != 404:
                return _unknown(url, f"It answered with HTTP status {response.status}.", interval)
            cacheable = response.headers.get("CacheableJobStatus", "").strip().lower() == "true"
            return JobStatus("NotFound" if response.status == 404 else name, interval), interval / 1000 * cacheable
        return _unknown(url, "It redirects too often.")


def _unknown(url: str, reason: str, interval_millis: int = DEFAULT_INTERVAL_MILLIS) -> tuple[JobStatus, float]:
    _log.warning("The job's status is unknown, so its task goes on", host=_address(url)[0], reason=reason)
    return JobStatus("", interval_millis), _REST_SECONDS


def _address(url: str) -> tuple[str, int]:
    """The host is empty if this is no HTTP address."""
    try:
        parts = urlsplit(url)
        usual_port = _PORTS[parts.scheme]
        return parts.hostname or "", parts.port or usual_port
    except (ValueError, KeyError):
        return "", 0
