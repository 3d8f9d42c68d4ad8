"""Job tracking: the status checks before a task, and the progress reports after it."""

from typing import NamedTuple, Protocol

from docmill.core.document import Data
from docmill.wire.caf.envelope import RESULT_SUCCESS, same_queue

REPORT_TASK = "TrackingReportTask"
PAUSED = "Paused"
ENDED = ("Cancelled", "Completed", "Failed", "NotFound")
DEFAULT_INTERVAL_MILLIS = 120_000


class JobStatus(NamedTuple):
    """A job's status. The name is empty if it could not be fetched."""

    name: str
    interval_millis: int = DEFAULT_INTERVAL_MILLIS
    """How long to wait before the next check."""


class JobService(Protocol):
    """Looks up a job's status by its URL."""

    def allows(self, url: str) -> bool:
        """Whether this status URL may be called."""

    def cached(self, url: str) -> JobStatus | None:
        """Return an earlier status that has not expired."""

    def fetch(self, url: str) -> JobStatus:
        """Call the URL. Blocks, and never raises: a job whose status is unknown goes on."""


def due_url(tracking: Data, now_millis: int) -> str | None:
    """Return the status URL, if it is time to call it."""
    last = tracking["lastStatusCheckTime"]
    due = last is None or now_millis >= last + tracking["statusCheckIntervalMillis"]
    return tracking["statusCheckUrl"] if due else None


def for_next_queue(tracking: Data | None, queue: str) -> Data | None:
    """Return the tracking for a message to that queue, or None if tracking ends there."""
    return None if tracking is None or same_queue(tracking["trackTo"], queue) else tracking


def report(tracking: Data, queue: str, status: str, text: str, source: str, now_millis: int) -> Data:
    """Make the tracking report for a reply with that status, sent to that queue."""
    entry = {"jobTaskId": tracking["jobTaskId"], "status": "Progress", "estimatedPercentageCompleted": 0}
    if status != RESULT_SUCCESS:
        failure = {"failureId": status, "failureTime": now_millis, "failureSource": source, "failureMessage": text}
        return entry | {"status": "Failed", "failure": failure}
    return entry | {"status": "Complete"} if same_queue(tracking["trackTo"], queue) else entry
