"""The retry policy: how often each kind of trouble is tried again, and after which wait."""

import random
from dataclasses import dataclass

FIRST_WAIT_SECONDS = 0.5
MAX_WAIT_SECONDS = 60.0
_MAX_DOUBLINGS = 10  # More cannot change the wait, and a forged counter could overflow the power.
_JITTER = 0.25  # Each wait is up to this share shorter, so that messages that failed together return apart.

_MAX_CRASHES = 3  # One crash may be bad luck, and each further one costs a process.
_MAX_BATCH_RETRIES = 2  # An error that outlasts these is more likely one document's than a service's.
_MAX_REDELIVERIES = 50  # Every restart redelivers all that was prefetched, so this is generous.
_MAX_REFUSALS = 12  # Their waits add up to about five minutes.

UNAVAILABLE_BROKER_WAIT_SECONDS = 0.5
"""The wait between tries to publish while the broker takes nothing. Such tries are not counted."""

MAX_QUEUED_SECONDS = 300
"""A message that has only waited this long is requeued, so that with its work it stays within the broker's time-out."""

_MAX_PROBE_WAIT_SECONDS = 5.0  # After an outage, work resumes within this time.
_MIN_SUSPECTED_OUTAGE_WAIT_SECONDS = 5.0  # These tries are not counted, so this is what bounds their rate.


def backoff_seconds(attempt: int) -> float:
    """Return the wait after a failed attempt, counted from 0. It doubles up to a minute, and has jitter."""
    longest: float = min(FIRST_WAIT_SECONDS * 2 ** min(attempt, _MAX_DOUBLINGS), MAX_WAIT_SECONDS)
    return longest * random.uniform(1 - _JITTER, 1)


def suspected_outage_wait_seconds(lasted_seconds: float) -> float:
    """Return a wait that is as long as the trouble has lasted, so that it doubles with each try, up to a minute."""
    longest = min(max(lasted_seconds, _MIN_SUSPECTED_OUTAGE_WAIT_SECONDS), MAX_WAIT_SECONDS)
    return longest * random.uniform(1 - _JITTER, 1)


def next_probe_wait_seconds(previous_seconds: float) -> float:
    """Return the wait before the next health check during an outage."""
    return min(max(2 * previous_seconds, FIRST_WAIT_SECONDS), _MAX_PROBE_WAIT_SECONDS)


@dataclass(frozen=True)
class RetryPolicy:
    """Decides whether a message gets another try. Each count is the number of such events so far."""

    retry_limit: int

    def allows_retry(self, retries: int) -> bool:
        """Whether a message is tried again after a transient error."""
        return retries < self.retry_limit

    def allows_retry_in_batch(self, retries: int) -> bool:
        """If not, the message runs unbatched, so that a neighbour's transient errors never exhaust its retries."""
        return retries < min(_MAX_BATCH_RETRIES, self.retry_limit)

    def allows_retry_after_crash(self, crashes: int) -> bool:
        """Whether a message is tried again after the process that worked on it died."""
        return crashes < min(_MAX_CRASHES, self.retry_limit + 1)

    def allows_redelivery(self, redeliveries: int) -> bool:
        """Whether a message that the broker has delivered before is still worked on."""
        return redeliveries <= _MAX_REDELIVERIES

    def allows_publishing_again(self, refusals: int) -> bool:
        """Whether a message that the broker refused is offered to it again."""
        return refusals <= _MAX_REFUSALS
