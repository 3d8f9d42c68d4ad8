"""Runs one step of a chain: takes jobs from its lobby to a host, singly or in batches, and judges what comes back."""

from collections import deque
from collections.abc import Callable

import structlog

from docmill.core.errors import OutageError
from docmill.isolation import JobError, JobOutOfMemory, JobTimedOut
from docmill.runtime import metrics
from docmill.runtime.hosts import Host
from docmill.runtime.job import Job
from docmill.runtime.lobby import Lobby
from docmill.runtime.plan import Step
from docmill.runtime.runner import Item, Result
from docmill.runtime.verdicts import Verdicts
from docmill.runtime.watch import Watch
from docmill.settings.runtime import RuntimeSettings
from docmill.wire.base import RuntimeFailure

_log = structlog.get_logger()

# Quick documents go to a process several at a time, about this many seconds' worth, to save round trips.
_CHUNK_SECONDS = 0.01
_CHUNK_MOST = 32


class Stage:
    """`advance` gets each job that has a result. `on_health` is called when an outage begins or ends."""

    def __init__(
        self,
        step: Step,
        policy: RuntimeSettings,
        verdicts: Verdicts,
        *,
        advance: Callable[[Job, Result], None],
        on_health: Callable[[], None],
        now: Callable[[], float],
    ) -> None:
        self.step = step
        self.lobby = Lobby(step.seats if step.threaded else 0)
        self.watch = Watch(step.name, self.lobby, policy.health_interval_seconds, on_health, now)
        self.aborted = False
        self._limit_seconds = policy.document_timeout_seconds
        self._verdicts, self._advance, self._now = verdicts, advance, now
        self._seconds = metrics.action_seconds.labels(step.name)
        self._pace = _CHUNK_SECONDS

    def serve(self, host: Host, *, wait: bool = True) -> bool:
        """Do one batch, one chunk of single jobs or one health check. False if there was nothing to do."""
        chunk = 1 if self.step.threaded else min(int(_CHUNK_SECONDS / self._pace) + 1, _CHUNK_MOST)
        jobs = self.lobby.next(self.step.batch_size or chunk, wait=wait)
        if jobs is None:
            return False
        if not jobs:
            self.watch.check(host)
            return True
        first = jobs[0]
        try:
            if self.step.batch_size and not first.alone:
                self._batch(host, jobs, wait)
            else:
                self._each(host, jobs)
        finally:
            self.lobby.leave(first)
        return True

    def _each(self, host: Host, jobs: list[Job]) -> None:
        rest = deque(jobs)
        allowed = self._time_left(jobs)
        since, recoveries = self._now(), self.watch.recoveries

        def on_report(result: Result) -> None:
            nonlocal since
            job, before, since = rest.popleft(), since, self._now()
            self._pace += (since - before + 1e-6 - self._pace) / 8
            self._finish(job, result, since - before)

        try:
            trouble = host.call("each", [job.item for job in jobs], timeout_seconds=allowed, on_report=on_report)
        except OutageError as error:
            self._not_started(error)
        except JobError as error:
            if rest and not self.aborted:
                self._blame(rest.popleft(), error, allowed)
        else:
            if trouble:
                self._judge(host, [rest.popleft()], trouble, recoveries)
        finally:
            self.lobby.put_back(rest)

    def _batch(self, host: Host, offered: list[Job], wait: bool) -> None:
        began, recoveries = self._now(), self.watch.recoveries
        closes = began + self.step.batch_seconds
        waited = 0.0

        def more(room: int) -> list[Item]:
            nonlocal waited
            asked = self._now()
            jobs = self.lobby.more(room, (closes - asked) * wait) if asked < closes else []
            waited += self._now() - asked
            offered.extend(jobs)
            return [job.item for job in jobs]

        items = [job.item for job in offered]
        try:
            count, results = host.call(
                "batch", items, self.step.batch_size, timeout_seconds=self._time_left(offered), on_ask=more
            )
        except OutageError as error:
            self._not_started(error)
            self.lobby.put_back(offered)
            return
        except Exception as error:
            self._fall_back(offered, f"The batch ended: {error}.")
            return
        # A worker that never looked at its batch would get the same first document for ever.
        admitted = offered[: max(count, 1)]
        self.lobby.put_back(offered[len(admitted) :])
        if isinstance(results, Result) and results.kind in ("transient", "outage"):
            self._judge(host, admitted, results, recoveries)
        elif isinstance(results, Result) or not count:
            self._fall_back(admitted, results.message if isinstance(results, Result) else "The batch was not iterated.")
        else:
            metrics.batch_messages.observe(count)
            for job, result in zip(admitted, results, strict=True):
                self._finish(job, result, self._now() - began - waited)

    def _time_left(self, jobs: list[Job]) -> float:
        return max(self._limit_seconds - max(job.worked for job in jobs), 0)

    def _finish(self, job: Job, result: Result, seconds: float) -> None:
        job.worked += seconds
        self._seconds.observe(seconds)
        self._advance(job, result)

    def _fall_back(self, jobs: list[Job], reason: str) -> None:
        if not self.aborted:
            _log.warning(
                "Batch failed, so its documents go singly", action=self.step.name, size=len(jobs), reason=reason
            )
            metrics.batch_fallbacks.inc()
            for job in jobs:
                job.alone = True
        self.lobby.put_back(jobs)

    def _not_started(self, error: OutageError) -> None:
        if not self.aborted:
            self.watch.begin_outage(str(error))

    def _judge(self, host: Host, jobs: list[Job], trouble: Result, recoveries: int) -> None:
        """A transient error costs a retry only if the worker was healthy from the start of the try until now.

        A check that passes is not enough: the outage that spoiled the try may have ended since.
        """
        if trouble.kind == "crash":
            self._verdicts.crashed(jobs[0], trouble.code, trouble.message)
            return
        if reason := trouble.message if trouble.kind == "outage" else self.watch.ask(host):
            self._not_started(OutageError(reason))
        if reason or self.watch.outage_since(recoveries):
            for job in jobs:
                self.lobby.put(job)
        else:
            singly = [job for job in jobs if len(jobs) > 1 and not self._verdicts.may_retry_with_its_batch(job)]
            for job in jobs:
                if job not in singly:
                    self._verdicts.retry(job, trouble.message)
            if singly:
                self._fall_back(singly, trouble.message)

    def _blame(self, job: Job, error: JobError, allowed: float) -> None:
        reason = f"{self.step.name} did not finish the document: {error}."
        if isinstance(error, JobOutOfMemory):
            self._verdicts.crashed(job, "OUT_OF_MEMORY", f"{reason} Raise memory_limit_mb, or split the document.")
        elif not isinstance(error, JobTimedOut):
            self._verdicts.crashed(job, "PROCESS_CRASHED", f"{reason} See the process's own output for the cause.")
        elif self._time_left([job]) > allowed + 1:  # the time was that of another job in its chunk
            job.alone = True
            self.lobby.put_back([job])
        else:
            job.worked += allowed
            reason = f"{self.step.name} did not finish the document within its {self._limit_seconds:g} seconds."
            self._verdicts.answer(
                job, RuntimeFailure("DOCUMENT_TIMEOUT", f"{reason} Raise document_timeout_seconds, or split it.")
            )
