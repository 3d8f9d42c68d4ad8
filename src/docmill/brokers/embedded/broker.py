"""The embedded broker and its thread."""

import sqlite3
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import structlog

from docmill.brokers.base import CLOSE_SECONDS, REQUEST_SECONDS, Broker, Consumer, Delivery, Message, OnEnd
from docmill.brokers.callbacks import call_on_delivery, call_on_end
from docmill.brokers.embedded.consumer import EmbeddedConsumer
from docmill.brokers.embedded.consumer_locks import ConsumerLocks
from docmill.brokers.embedded.database import Database, encode_envelope
from docmill.brokers.names import check_name, is_reply, queue_gone_error
from docmill.core.errors import BrokerError, BrokerUnavailableError, ConfigError, DocmillError

log = structlog.get_logger()

# SQLite cannot tell us of another process's write, so we poll: often after work, and seldom when idle.
_BUSY_POLL_SECONDS = 0.002
_IDLE_POLL_SECONDS = 0.1
_POLL_GROWTH = 1.5
# How often to look for dead consumers, which costs a file lock for each.
_LIVENESS_SECONDS = 0.5
# How often to try a queue file that cannot be used.
_RETRY_SECONDS = 0.25


class _OutgoingMessage(NamedTuple):
    """A message that waits for the next commit."""

    queue: str
    message: Message
    envelope: str
    on_end: OnEnd


class _DepthRequest(NamedTuple):
    """Gets a queue's depth after the next commit, which also makes it a way to wait for that commit."""

    queue: str
    future: Future[int]


class _ConsumerChanges(NamedTuple):
    """A copy of what a consumer wants written. The consumer keeps the original until the commit succeeds."""

    consumer: EmbeddedConsumer
    closed: bool
    acked: list[int]


class EmbeddedBroker(Broker):
    """Runs a thread that writes all pending work in one transaction, and so with one fsync."""

    def __init__(self, path: Path) -> None:
        # Every process must find the same lock files, whichever symbolic link it came by.
        try:
            self._path = path.expanduser().resolve()
        except (RuntimeError, OSError) as error:
            raise ConfigError(f"Cannot find the queue file {path}: {error}") from None
        self._locks = ConsumerLocks(self._path)
        self._thread = threading.Thread(target=self._run, name="docmill-broker", daemon=True)
        self._changed = threading.Condition()
        self._open = False
        self._closing = False
        self._error: DocmillError | None = None
        self._failed_bytes = 0  # The largest body that could not be written since `_error` was set.
        self._outgoing: list[_OutgoingMessage] = []
        self._requests: list[_DepthRequest] = []
        self._consumers: list[EmbeddedConsumer] = []
        self._next_liveness_check = 0.0

    def connect(self, timeout_seconds: float) -> None:
        with self._changed:
            if self._closing:
                raise BrokerUnavailableError("The queue is closed.")
            if self._thread.ident is None:
                self._thread.start()
            self._changed.wait_for(lambda: self._open or isinstance(self._error, ConfigError), timeout_seconds)
            if not self._open:
                raise self._error or self._timeout_error()

    @property
    def connected(self) -> bool:
        return self._open and not self._closing

    @property
    def problem(self) -> str | None:
        error = self._error
        return str(error) if error else None

    @property
    def product(self) -> str:
        return "SQLite"

    def declare(self, queue: str, *, output: bool = False) -> None:
        check_name(queue)  # There is nothing to create: a queue is only a name on its messages.
        self._require_open()

    def publish(self, queue: str, message: Message, on_end: OnEnd) -> None:
        try:
            check_name(queue)
            outgoing = _OutgoingMessage(queue, message, encode_envelope(message), on_end)
            with self._changed:
                self._require_open()
                self._outgoing.append(outgoing)
                self._changed.notify()
        except BrokerError as error:
            call_on_end(on_end, error)

    def consume(
        self, queue: str, on_delivery: Callable[[Delivery], None], *, prefetch: int, max_bytes: int | None = None
    ) -> Consumer:
        check_name(queue)
        consumer = EmbeddedConsumer(queue, on_delivery, prefetch, max_bytes, self._changed, self._wait_for_commit)
        with self._changed:
            self._consumers.append(consumer)
        self._wait_for_commit(REQUEST_SECONDS)
        return consumer

    def depth(self, queue: str) -> int:
        check_name(queue)
        return self._request_depth(queue, REQUEST_SECONDS)

    def close(self) -> None:
        with self._changed:
            self._closing = True
            self._changed.notify_all()
        if self._thread.is_alive() and self._thread is not threading.current_thread():
            self._thread.join(CLOSE_SECONDS)

    def _require_open(self) -> None:
        if not self.connected:
            raise BrokerUnavailableError(f"The queue file {self._path} is not open.")

    def _timeout_error(self) -> BrokerUnavailableError:
        return BrokerUnavailableError(f"The queue file {self._path} is locked by another process, or its disk hangs.")

    def _request_depth(self, queue: str, timeout_seconds: float) -> int:
        request = _DepthRequest(queue, Future())
        with self._changed:
            self._require_open()
            self._requests.append(request)
            self._changed.notify()
        try:
            return request.future.result(timeout_seconds)
        except TimeoutError:
            raise self._timeout_error() from None

    def _wait_for_commit(self, timeout_seconds: float = CLOSE_SECONDS) -> None:
        if self._thread is not threading.current_thread():
            with suppress(BrokerError):  # What could not be written is tried again.
                self._request_depth("", timeout_seconds)

    # The rest runs on the broker's thread.

    def _run(self) -> None:
        if (database := self._open_database()) is None:
            return
        try:
            wait_seconds = 0.0
            while not self._closing:
                if self._process_pending(database, wait_seconds):
                    wait_seconds = _BUSY_POLL_SECONDS
                elif self._error:
                    wait_seconds = _RETRY_SECONDS
                else:
                    wait_seconds = min(wait_seconds * _POLL_GROWTH + _BUSY_POLL_SECONDS, _IDLE_POLL_SECONDS)
            self._process_pending(database, 0)  # The last confirmations may lead to acknowledgements.
        finally:
            with self._changed:
                self._closing = True
                for consumer in self._consumers:
                    consumer.closed = True
            self._process_pending(database, 0)
            self._locks.close()
            database.close()

    def _open_database(self) -> Database | None:
        while not self._closing:
            database = None
            try:
                database = Database(self._path)
                self._error = None
            except (ConfigError, sqlite3.Error, OSError) as error:
                self._error = error if isinstance(error, ConfigError) else self._explain(error)
            with self._changed:
                self._open = database is not None
                self._changed.notify_all()
                if database:
                    return database
                self._changed.wait_for(lambda: self._closing, _RETRY_SECONDS)
        return None

    def _process_pending(self, database: Database, wait_seconds: float) -> bool:
        """Wait up to that long for work, do it, and return whether anything was written."""
        with self._changed:
            has_changes = any(consumer.has_changes for consumer in self._consumers)
            if not (self._outgoing or self._requests or self._closing or has_changes):
                self._changed.wait(wait_seconds)
            outgoing = self._outgoing
            requests = self._requests
            self._outgoing = []
            self._requests = []
            for consumer in self._consumers:
                consumer.has_changes = False
        return self._try_to_commit(database, outgoing, requests)

    def _try_to_commit(
        self, database: Database, outgoing: list[_OutgoingMessage], requests: list[_DepthRequest]
    ) -> bool:
        if requests or any(is_reply(each.queue) for each in outgoing):
            self._next_liveness_check = 0
        try:
            wrote = self._commit(database, outgoing)
            while requests:
                requests[-1].future.set_result(database.depth(requests[-1].queue))
                requests.pop()
        except (sqlite3.Error, OSError, ValueError, TypeError) as cause:
            error = self._explain(cause)
            if self._error is None:
                log.warning("The queue file cannot be used just now", cause=str(error))
            self._error = error
            for each in outgoing:
                self._failed_bytes = max(self._failed_bytes, len(each.message.body))
                call_on_end(each.on_end, error)
            if outgoing:  # Acknowledgements alone need less room, and they free some.
                return self._try_to_commit(database, [], requests)
            for request in requests:
                request.future.set_exception(error)
            return False
        # A small write can succeed on a disk that is still too full for the message that failed.
        if self._error and not self._closing and database.can_store(self._failed_bytes):
            log.info("The queue file can be used again")
            self._error = None
            self._failed_bytes = 0
        return wrote

    def _commit(self, database: Database, outgoing: list[_OutgoingMessage]) -> bool:
        """Write all pending work, and then run the callbacks. `outgoing` is emptied once it is committed."""
        dead = self._find_dead_consumers(database)
        with self._changed:
            changes = [_ConsumerChanges(each, each.closed, each.acked[:]) for each in self._consumers]
        consumers = [change.consumer for change in changes]
        if not (
            outgoing
            or dead
            or any(each.closed or each.acked or not each.consumer.registered for each in changes)
            or any(each.room > 0 and database.has_waiting(each.queue) for each in consumers)
        ):
            return False

        with database.transaction():
            for consumer_id, queue in dead.items():
                database.remove_consumer(consumer_id, queue)
            for consumer, closed, acked in changes:
                database.remove(acked)
                if closed:
                    database.remove_consumer(consumer.id, consumer.queue)
                elif not consumer.registered:
                    self._locks.acquire(consumer.id)
                    database.add_consumer(consumer.id, consumer.queue)
            stored = [database.add(each.queue, each.message, each.envelope) for each in outgoing]
            taken = [
                (each, database.take(each.queue, each.id, room, each.free_bytes))
                for each in consumers
                if (room := each.room) > 0 and not self._closing
            ]

        with self._changed:
            for consumer, closed, acked in changes:
                consumer.registered = True
                del consumer.acked[: len(acked)]
                if closed:
                    self._consumers.remove(consumer)
        for each, was_stored in zip(outgoing, stored, strict=True):
            call_on_end(each.on_end, None if was_stored else queue_gone_error(each.queue))
        outgoing.clear()
        for consumer, rows in taken:
            for row in rows:
                if not consumer.closed:
                    call_on_delivery(consumer.on_delivery, consumer.new_delivery(*row))
        for consumer_id in [*dead, *(change.consumer.id for change in changes if change.closed)]:
            self._locks.remove(consumer_id)
        return True

    def _find_dead_consumers(self, database: Database) -> dict[str, str]:
        """Return the id and the queue of each consumer whose process has died."""
        if time.monotonic() < self._next_liveness_check:
            return {}
        self._next_liveness_check = time.monotonic() + _LIVENESS_SECONDS
        return {each: queue for each, queue in database.consumers().items() if not self._locks.is_alive(each)}

    def _explain(self, error: Exception) -> BrokerUnavailableError:
        return BrokerUnavailableError(
            f"Cannot use the queue file {self._path}: {error}. Check that its disk has room and may be written."
        )
