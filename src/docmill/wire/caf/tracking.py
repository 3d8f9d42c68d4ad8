"""What a job service tells a worker, and what it is told."""

from typing import NamedTuple, Protocol

from docmill.core.document import Data
from docmill.wire.caf.envelope import RESULT_SUCCESS, same_queue

REPORT_TASK = "TrackingReportTask"
PAUSED = "Paused"
ENDED = ("Cancelled", "Completed", "Failed", "NotFound")
DEFAULT_INTERVAL_MILLIS = 120_000


class JobStatus(NamedTuple):
    name: str
    interval_millis: int = DEFAULT_INTERVAL_MILLIS
    """How long no worker need ask again."""


class JobService(Protocol):
    def allows(self, url: str) -> bool:
        """Whether this status URL may be called."""

    def remembered(self, url: str) -> JobStatus | None:
        """An earlier answer that still holds."""

    def ask(self, url: str) -> JobStatus:
        """Call the URL. Blocks, and never raises: a job whose status is unknown goes on."""


def due_url(tracking: Data, now_millis: int) -> str | None:
    """The status URL, if it is time to call it."""
    last = tracking["lastStatusCheckTime"]
    due = last is None or now_millis >= last + tracking["statusCheckIntervalMillis"]
    return tracking["statusCheckUrl"] if due else None


def onward(tracking: Data | None, queue: str) -> Data | None:
    """The tracking of a message to that queue: none, once the tracked stretch ends there."""
    return None if tracking is None or same_queue(tracking["trackTo"], queue) else tracking


def report(tracking: Data, queue: str, status: str, text: str, source: str, now_millis: int) -> Data:
    """What a reply with that status, to that queue or to none, means for its job."""
    entry = {"jobTaskId": tracking["jobTaskId"], "status": "Progress", "estimatedPercentageCompleted": 0}
    if status != RESULT_SUCCESS:
        failure = {"failureId": status, "failureTime": now_millis, "failureSource": source, "failureMessage": text}
        return entry | {"status": "Failed", "failure": failure}
    return entry | {"status": "Complete"} if same_queue(tracking["trackTo"], queue) else entry
