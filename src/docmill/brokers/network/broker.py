"""A broker across a network."""

import asyncio
import random
import threading
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import wait
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import structlog

from docmill.brokers.base import CLOSE_SECONDS, REQUEST_SECONDS, Broker, Consumer, Delivery, Message, OnEnd
from docmill.brokers.callbacks import call_on_end
from docmill.brokers.endpoints import Endpoint, EndpointList
from docmill.brokers.names import check_name
from docmill.brokers.network.connection import Connection, OutgoingMessage
from docmill.brokers.network.delivery_stream import ConsumerState
from docmill.brokers.network.dispatcher import CLOSED, Dispatcher
from docmill.brokers.network.event_loop import EventLoop
from docmill.brokers.network.subscription import Subscription
from docmill.brokers.network.tls import explain_socket_error, make_context
from docmill.brokers.queue_options import QueueOptions
from docmill.core.errors import BrokerError, BrokerUnavailableError, ConfigError, DocmillError

log = structlog.get_logger()

T = TypeVar("T")

# Both count from the start of `close`, and leave the thread time to end within CLOSE_SECONDS.
_LAST_CONFIRMATIONS_SECONDS = 0.4 * CLOSE_SECONDS
_CLOSING_HANDSHAKE_SECONDS = 0.9 * CLOSE_SECONDS
# A URL may ask for no wait between attempts to connect, which would be a busy loop.
_SHORTEST_WAIT_SECONDS = 0.01
# How often a caller that waits for a reply checks whether the broker has blocked the connection.
_BLOCKED_POLL_SECONDS = 0.1


class NetworkBroker(Broker):
    """Runs a thread that connects, fails over and reconnects until the broker is closed."""

    def __init__(
        self,
        endpoints: EndpointList,
        new_connection: Callable[[Endpoint, QueueOptions], Connection],
        queue_options: QueueOptions,
        ca_file: str | Path | None,
    ) -> None:
        if endpoints.ignored_options:
            log.warning("Some options in the broker URL are ignored", options=", ".join(endpoints.ignored_options))
        self._endpoints = endpoints
        self._new_connection = new_connection
        self._queue_options = queue_options
        self._targets = [(endpoint, make_context(endpoint, ca_file)) for endpoint in endpoints.endpoints]
        if endpoints.shuffle:
            random.shuffle(self._targets)
        self._dispatcher = Dispatcher(self._flush)
        self._thread = threading.Thread(target=self._run_loop, name="docmill-broker", daemon=True)
        self._changed = threading.Condition()
        self._connection: Connection | None = None
        self._error: DocmillError | None = None  # Why there is no connection.
        self._product = ""
        self._closing = False
        self._stop = asyncio.Event()
        self._subscriptions: list[Subscription] = []

    def connect(self, timeout_seconds: float) -> None:
        with self._changed:
            if self._thread.ident is None and not self._closing:
                self._thread.start()
            self._changed.wait_for(
                lambda: self.connected or self._closing or isinstance(self._error, ConfigError), timeout_seconds
            )
            if self._closing:
                raise BrokerUnavailableError(CLOSED)
            if isinstance(self._error, ConfigError):
                raise ConfigError(str(self._error))
            if not self.connected:
                silence = f"{self._endpoints} gave no reply in {timeout_seconds:g} seconds."
                raise BrokerUnavailableError(str(self._error or silence))

    @property
    def connected(self) -> bool:
        connection = self._connection
        return connection is not None and connection.error is None

    @property
    def problem(self) -> str | None:
        # The list is copied, because the adapter's thread changes it.
        refused = next((each.state.queue for each in self._subscriptions[:] if each.refused), None)
        return self._blocked_reason or (
            refused and f"It refuses to deliver from the queue {refused!r}. Check that queue, and our rights to it."
        )

    @property
    def _blocked_reason(self) -> str | None:
        connection = self._connection
        return connection.blocked_reason if connection else None

    @property
    def product(self) -> str:
        return self._product

    def declare(self, queue: str, *, output: bool = False) -> None:
        check_name(queue)
        if not output:
            self._queue_options.own_queues.add(queue)
        connection = self._open_connection()
        self._request(lambda: connection.declare(queue))

    def publish(self, queue: str, message: Message, on_end: OnEnd) -> None:
        try:
            check_name(queue)
            if not self._dispatcher.call_soon(self._open_connection().publish, OutgoingMessage(queue, message, on_end)):
                raise BrokerUnavailableError(CLOSED)
        except BrokerError as error:
            call_on_end(on_end, error)

    def consume(
        self, queue: str, on_delivery: Callable[[Delivery], None], *, prefetch: int, max_bytes: int | None = None
    ) -> Consumer:
        check_name(queue)
        self._queue_options.own_queues.add(queue)
        state = ConsumerState(queue, on_delivery, prefetch, max_bytes, self._dispatcher)
        subscription = Subscription(state, self._unsubscribe)
        if connection := self._connection:
            try:
                self._request(lambda: subscription.subscribe(connection))
            except BrokerError:
                if connection.error is None:  # Otherwise the next connection takes up the subscription.
                    state.closed = True
                    self._dispatcher.call_soon(self._remove_subscription, subscription)
                    raise
        self._dispatcher.call_soon(self._add_subscription, subscription)
        return subscription

    def depth(self, queue: str) -> int | None:
        check_name(queue)
        connection = self._open_connection()
        return self._request(lambda: connection.depth(queue))

    def close(self) -> None:
        with self._changed:
            self._closing = True
            self._changed.notify_all()
        self._dispatcher.call_soon(asyncio.Event.set, self._stop)
        if self._thread.is_alive() and not self._dispatcher.on_loop:
            self._thread.join(CLOSE_SECONDS)

    def _open_connection(self) -> Connection:
        connection = self._connection
        if connection is None or connection.error:
            raise BrokerUnavailableError(str(self._error or f"There is no connection to {self._endpoints}."))
        return connection

    def _request(self, work: Callable[[], Coroutine[Any, Any, T]], timeout_seconds: float = REQUEST_SECONDS) -> T:
        """Run a coroutine and wait for its result, unless the connection is blocked: it would then get no reply."""
        deadline = time.monotonic() + timeout_seconds
        result = None
        while (problem := self._blocked_reason) is None:
            result = result or self._dispatcher.submit(work)
            if wait([result], _BLOCKED_POLL_SECONDS).done:
                return result.result()
            if time.monotonic() > deadline:
                raise BrokerUnavailableError(f"The broker gave no reply in {timeout_seconds:g} seconds. Check its log.")
        raise BrokerUnavailableError(problem)

    def _unsubscribe(self, subscription: Subscription) -> None:
        self._dispatcher.call_soon(self._remove_subscription, subscription)
        if self.connected and not self._dispatcher.on_loop:
            with suppress(BrokerError):
                self._request(subscription.unsubscribe, CLOSE_SECONDS)

    # The rest runs on the adapter's thread.

    def _flush(self) -> None:
        if self._connection:
            self._connection.flush_soon()

    def _add_subscription(self, subscription: Subscription) -> None:
        self._subscriptions.append(subscription)
        if self._connection:
            self._connection.spawn(subscription.stay_subscribed(self._connection))

    def _remove_subscription(self, subscription: Subscription) -> None:
        if subscription in self._subscriptions:
            self._subscriptions.remove(subscription)
        if self._connection:
            self._connection.spawn(subscription.unsubscribe())

    def _set_connection(self, connection: Connection | None, error: DocmillError | None) -> None:
        with self._changed:
            self._connection = connection
            self._error = error
            self._changed.notify_all()

    def _run_loop(self) -> None:
        with asyncio.Runner(loop_factory=EventLoop) as runner:
            runner.run(self._run())

    async def _run(self) -> None:
        self._dispatcher.open()
        connecting = asyncio.create_task(self._stay_connected())
        await self._stop.wait()
        connecting.cancel()
        try:
            if self._connection:
                await self._close_gracefully(self._connection)
        finally:
            if self._connection:
                self._connection.abort(BrokerUnavailableError(CLOSED))
            self._set_connection(None, BrokerUnavailableError(CLOSED))
            self._dispatcher.close()

    async def _close_gracefully(self, connection: Connection) -> None:
        started = asyncio.get_running_loop().time()
        for subscription in self._subscriptions:
            subscription.state.closed = True
        with suppress(BrokerError, TimeoutError):
            async with asyncio.timeout_at(started + _LAST_CONFIRMATIONS_SECONDS):
                await connection.until(lambda: not connection.unconfirmed)
        with suppress(BrokerError, TimeoutError):
            async with asyncio.timeout_at(started + _CLOSING_HANDSHAKE_SECONDS):
                await asyncio.gather(*(subscription.unsubscribe() for subscription in self._subscriptions))
                connection.require_open()
                await connection.close()

    async def _stay_connected(self) -> None:
        endpoints = self._endpoints
        wait_seconds = endpoints.first_wait_seconds
        has_connected = False
        while True:
            if connection := await self._try_each_endpoint():
                if has_connected:
                    log.info("Connected to the broker again", broker=str(connection.endpoint))
                has_connected = True
                connected_at = time.monotonic()
                await self._use_until_lost(connection)
                if time.monotonic() - connected_at > endpoints.longest_wait_seconds:
                    wait_seconds = endpoints.first_wait_seconds
            wait_seconds = max(min(wait_seconds, endpoints.longest_wait_seconds), _SHORTEST_WAIT_SECONDS)
            await asyncio.sleep(random.uniform(wait_seconds / 2, wait_seconds))
            wait_seconds *= 2

    async def _use_until_lost(self, connection: Connection) -> None:
        self._product = connection.product
        self._set_connection(connection, None)
        for subscription in self._subscriptions:
            connection.spawn(subscription.stay_subscribed(connection))
        with suppress(BrokerError):
            await connection.until(lambda: False)
        log.warning("Lost the connection to the broker", broker=str(connection.endpoint), cause=str(connection.error))
        self._set_connection(None, BrokerUnavailableError(str(connection.error)))

    async def _try_each_endpoint(self) -> Connection | None:
        """Try each endpoint once. The one that was used last comes last."""
        errors: list[DocmillError] = []
        for _ in self._targets:
            self._targets.append(self._targets.pop(0))
            try:
                return await self._connect_to_last_target()
            except DocmillError as error:
                errors.append(error)
        causes = " ".join(map(str, errors))
        # Before the first connection, `connect` tells its caller instead.
        if self._product and causes != str(self._error):
            log.warning("Cannot connect to the broker; trying again", cause=causes)
        error_type = ConfigError if all(isinstance(each, ConfigError) for each in errors) else BrokerUnavailableError
        self._set_connection(None, error_type(causes))
        return None

    async def _connect_to_last_target(self) -> Connection:
        endpoint, tls = self._targets[-1]
        connection = self._new_connection(endpoint, self._queue_options)
        try:
            async with asyncio.timeout(endpoint.connect_seconds or None):
                loop = asyncio.get_running_loop()
                await loop.create_connection(lambda: connection, endpoint.host, endpoint.port, ssl=tls)
                await connection.handshake()
        except DocmillError as error:
            connection.abort(error)
        except TimeoutError:
            silence = f"{endpoint} gave no reply in {endpoint.connect_seconds:g} seconds."
            connection.abort(BrokerUnavailableError(silence))
        except Exception as error:
            connection.abort(explain_socket_error(endpoint, error))
        except asyncio.CancelledError:
            connection.abort(BrokerUnavailableError(CLOSED))
            raise
        if connection.error:
            raise connection.error
        return connection
