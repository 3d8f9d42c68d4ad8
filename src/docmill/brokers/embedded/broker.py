"""The embedded broker's thread. Each turn writes all that has gathered in one transaction, so with one fsync."""

import sqlite3
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import structlog

from docmill.brokers.base import Broker, Consumer, Delivery, Message, OnEnd
from docmill.brokers.callbacks import hand_over, tell_end
from docmill.brokers.embedded.consumer import EmbeddedConsumer
from docmill.brokers.embedded.database import Database, envelope
from docmill.brokers.embedded.presence import Presence
from docmill.brokers.names import check_name, gone, is_reply
from docmill.core.errors import BrokerError, ConfigError, DocmillError

log = structlog.get_logger()

# SQLite cannot tell us of another process's write, so we look: often after work, seldom when idle.
_BUSY_POLL_SECONDS = 0.002
_IDLE_POLL_SECONDS = 0.1
_ROLL_CALL_SECONDS = 0.5
_RETRY_SECONDS = 0.25


class _Publication(NamedTuple):
    queue: str
    message: Message
    envelope: str
    future: Future[None]


class _Question(NamedTuple):
    """Answered with a queue's depth after the next turn, which also makes it a way to wait for that turn."""

    queue: str
    future: Future[int]


class EmbeddedBroker(Broker):
    def __init__(self, path: Path) -> None:
        # Every process must find the same lock files, whichever link it came by.
        try:
            self._path = path.expanduser().resolve()
        except (RuntimeError, OSError) as error:
            raise ConfigError(f"Cannot find the queue file {path}: {error}") from None
        self._presence = Presence(self._path)
        self._thread = threading.Thread(target=self._run, name="docmill-broker", daemon=True)
        self._changed = threading.Condition()
        self._open = self._closing = False
        self._problem: DocmillError | None = None
        self._publications: list[_Publication] = []
        self._questions: list[_Question] = []
        self._consumers: list[EmbeddedConsumer] = []
        self._next_roll_call = 0.0

    def connect(self, timeout_seconds: float) -> None:
        with self._changed:
            if self._closing:
                raise BrokerError("The queue is closed.")
            if self._thread.ident is None:
                self._thread.start()
            self._changed.wait_for(lambda: self._open or isinstance(self._problem, ConfigError), timeout_seconds)
            if not self._open:
                raise self._problem or BrokerError(f"The queue file {self._path} is locked by another process.")

    @property
    def connected(self) -> bool:
        return self._open and not self._closing

    @property
    def product(self) -> str:
        return "SQLite"

    def declare(self, queue: str) -> None:
        check_name(queue)  # a queue is only a name on its messages
        self._require_connection()

    def publish(self, queue: str, message: Message, on_end: OnEnd) -> None:
        future: Future[None] = Future()
        future.add_done_callback(lambda ended: tell_end(on_end, ended.exception()))
        try:
            check_name(queue)
            publication = _Publication(queue, message, envelope(message), future)
            with self._changed:
                self._require_connection()
                self._publications.append(publication)
                self._changed.notify()
        except BrokerError as error:
            future.set_exception(error)

    def consume(
        self, queue: str, on_delivery: Callable[[Delivery], None], *, prefetch: int, max_bytes: int | None = None
    ) -> Consumer:
        check_name(queue)
        consumer = EmbeddedConsumer(queue, on_delivery, prefetch, self._changed, self._wait_for_turn)
        with self._changed:
            self._consumers.append(consumer)
        self._wait_for_turn()
        return consumer

    def depth(self, queue: str) -> int:
        check_name(queue)
        return self._ask(queue)

    def close(self) -> None:
        with self._changed:
            self._closing = True
            self._changed.notify_all()
        if self._thread.is_alive() and self._thread is not threading.current_thread():
            self._thread.join()

    def _require_connection(self) -> None:
        if not self.connected:
            raise BrokerError(f"The queue file {self._path} is not open.")

    def _ask(self, queue: str) -> int:
        question = _Question(queue, Future())
        with self._changed:
            self._require_connection()
            self._questions.append(question)
            self._changed.notify()
        return question.future.result()

    def _wait_for_turn(self) -> None:
        if self._thread is not threading.current_thread():
            with suppress(BrokerError):  # what could not be written is tried again
                self._ask("")

    def _run(self) -> None:
        if (database := self._open_database()) is None:
            return
        try:
            wait_seconds = 0.0
            while not self._closing:
                publications, questions = self._gather(wait_seconds)
                if self._try_turn(database, publications, questions):
                    wait_seconds = _BUSY_POLL_SECONDS
                elif self._problem:
                    wait_seconds = _RETRY_SECONDS
                else:
                    wait_seconds = min(wait_seconds * 1.5 + _BUSY_POLL_SECONDS, _IDLE_POLL_SECONDS)
            self._try_turn(database, *self._gather(0))  # the last confirmations may lead to acknowledgements
        finally:
            with self._changed:
                self._closing = True
                for consumer in self._consumers:
                    consumer.closed = True
            self._try_turn(database, *self._gather(0))
            self._presence.close()
            database.close()

    def _open_database(self) -> Database | None:
        while not self._closing:
            database, problem = None, None
            try:
                database = Database(self._path)
            except (ConfigError, sqlite3.Error, OSError) as error:
                problem = error if isinstance(error, ConfigError) else self._explain(error)
            with self._changed:
                self._open, self._problem = database is not None, problem
                self._changed.notify_all()
                if database:
                    return database
                self._changed.wait_for(lambda: self._closing, _RETRY_SECONDS)
        return None

    def _gather(self, wait_seconds: float) -> tuple[list[_Publication], list[_Question]]:
        with self._changed:
            if not (self._publications or self._questions or self._closing or any(c.news for c in self._consumers)):
                self._changed.wait(wait_seconds)
            work = self._publications, self._questions
            self._publications, self._questions = [], []
            for consumer in self._consumers:
                consumer.news = False
            return work

    def _try_turn(self, database: Database, publications: list[_Publication], questions: list[_Question]) -> bool:
        """Take a turn, and tell whether it wrote anything."""
        try:
            if questions or any(is_reply(publication.queue) for publication in publications):
                self._next_roll_call = 0
            wrote = self._turn(database, publications)
            for question in questions:
                question.future.set_result(database.depth(question.queue))
        except (sqlite3.Error, OSError, ValueError, TypeError) as error:
            problem = self._explain(error)
            if self._problem is None:
                log.warning("The queue file cannot be used just now", cause=str(problem))
            self._problem = problem
            unanswered = [question for question in questions if not question.future.done()]
            if refused := [each.future for each in publications if not each.future.done()]:
                for future in refused:
                    future.set_exception(problem)
                return self._try_turn(database, [], unanswered)  # settling needs less room, and makes some
            for question in unanswered:
                question.future.set_exception(problem)
            return False
        if wrote:
            self._problem = None
        return wrote

    def _turn(self, database: Database, publications: list[_Publication]) -> bool:
        dead = self._roll_call(database)
        with self._changed:
            # Settlements stay on their consumer's lists until they are committed.
            states = [(each, each.closed, each.acked[:], each.released[:]) for each in self._consumers]
        if not (
            publications
            or dead
            or any(closed or acked or released or not each.enrolled for each, closed, acked, released in states)
            or any(each.room > 0 and database.has_waiting(each.queue) for each, *_ in states)
        ):
            return False

        with database.transaction():
            for holder, queue in dead.items():
                database.dismiss(holder, queue)
            for consumer, closed, acked, released in states:
                database.remove(acked)
                database.give_back(released)
                if closed:
                    database.dismiss(consumer.id, consumer.queue)
                elif not consumer.enrolled:
                    self._presence.enter(consumer.id)
                    database.enrol(consumer.id, consumer.queue)
            stored = [database.add(each.queue, each.message, each.envelope) for each in publications]
            taken = [
                (each, database.take(each.queue, each.id, room))
                for each, *_ in states
                if (room := each.room) > 0 and not self._closing
            ]

        with self._changed:
            for consumer, closed, acked, released in states:
                consumer.enrolled = True
                del consumer.acked[: len(acked)], consumer.released[: len(released)]
                if closed:
                    self._consumers.remove(consumer)
        for publication, was_stored in zip(publications, stored, strict=True):
            if was_stored:
                publication.future.set_result(None)
            else:
                publication.future.set_exception(gone(publication.queue))
        for consumer, rows in taken:
            for row in rows:
                if not consumer.closed:
                    hand_over(consumer.on_delivery, consumer.admit(*row))
        for holder in [*dead, *(each.id for each, closed, *_ in states if closed)]:
            self._presence.leave(holder)
        return True

    def _roll_call(self, database: Database) -> dict[str, str]:
        """Return the consumers whose process has died, with their queues."""
        if time.monotonic() < self._next_roll_call:
            return {}
        self._next_roll_call = time.monotonic() + _ROLL_CALL_SECONDS
        return {holder: queue for holder, queue in database.consumers().items() if not self._presence.is_alive(holder)}

    def _explain(self, error: Exception) -> BrokerError:
        return BrokerError(
            f"Cannot use the queue file {self._path}: {error}. Check that its disk has room and may be written."
        )
