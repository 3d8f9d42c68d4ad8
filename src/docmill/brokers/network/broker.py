"""A broker across a network: a thread that connects, fails over and connects again until it is closed."""

import asyncio
import random
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import structlog

from docmill.brokers.base import Broker, Consumer, Delivery, Message, OnEnd
from docmill.brokers.callbacks import tell_end
from docmill.brokers.endpoints import Endpoint, Route
from docmill.brokers.names import check_name
from docmill.brokers.network.connection import Connection, Publication
from docmill.brokers.network.feed import Terms
from docmill.brokers.network.mailbox import Mailbox
from docmill.brokers.network.subscription import Subscription
from docmill.brokers.network.tls import explain, make_context
from docmill.core.errors import BrokerError, ConfigError, DocmillError

log = structlog.get_logger()

_LAST_CONFIRMATIONS_SECONDS = 2
_GOODBYE_SECONDS = 5
_SHORTEST_WAIT_SECONDS = 0.01


class NetworkBroker(Broker):
    def __init__(self, route: Route, protocol: Callable[[Endpoint], Connection], ca_file: str | Path | None) -> None:
        if route.ignored_options:
            log.warning("Some options in the broker URL are ignored", options=", ".join(route.ignored_options))
        self._route = route
        self._protocol = protocol
        self._targets = [(endpoint, make_context(endpoint, ca_file)) for endpoint in route.endpoints]
        if route.shuffle:
            random.shuffle(self._targets)
        self._mailbox = Mailbox(self._flush)
        self._thread = threading.Thread(target=lambda: asyncio.run(self._run()), name="docmill-broker", daemon=True)
        self._changed = threading.Condition()
        self._connection: Connection | None = None
        self._problem: DocmillError | None = None
        self._product = ""
        self._closing = False
        self._stop = asyncio.Event()
        self._subscriptions: list[Subscription] = []

    def connect(self, timeout_seconds: float) -> None:
        with self._changed:
            if self._thread.ident is None and not self._closing:
                self._thread.start()
            self._changed.wait_for(
                lambda: self.connected or self._closing or isinstance(self._problem, ConfigError), timeout_seconds
            )
            if self._closing:
                raise BrokerError("The connection is closed.")
            if not self.connected:
                problem = self._problem or BrokerError(f"{self._route} gave no answer in {timeout_seconds:g} seconds.")
                raise type(problem)(str(problem))

    @property
    def connected(self) -> bool:
        connection = self._connection
        return connection is not None and connection.problem is None

    @property
    def product(self) -> str:
        return self._product

    def declare(self, queue: str) -> None:
        check_name(queue)
        connection = self._live_connection()
        self._mailbox.call(lambda: connection.declare(queue))

    def publish(self, queue: str, message: Message, on_end: OnEnd) -> None:
        try:
            check_name(queue)
            if not self._mailbox.post(self._live_connection().publish, Publication(queue, message, on_end)):
                raise BrokerError("The connection is closed.")
        except BrokerError as error:
            tell_end(on_end, error)

    def consume(
        self, queue: str, on_delivery: Callable[[Delivery], None], *, prefetch: int, max_bytes: int | None = None
    ) -> Consumer:
        check_name(queue)
        subscription = Subscription(Terms(queue, on_delivery, prefetch, self._mailbox), self._unsubscribe)
        if connection := self._connection:
            try:
                self._mailbox.call(lambda: subscription.attach(connection))
            except BrokerError:
                if connection.problem is None:
                    self._mailbox.post(self._forget, subscription)
                    raise
        self._mailbox.post(self._remember, subscription)
        return subscription

    def depth(self, queue: str) -> int | None:
        check_name(queue)
        connection = self._live_connection()
        return self._mailbox.call(lambda: connection.depth(queue))

    def close(self) -> None:
        with self._changed:
            self._closing = True
            self._changed.notify_all()
        self._mailbox.post(asyncio.Event.set, self._stop)
        if self._thread.is_alive() and not self._mailbox.on_loop:
            self._thread.join(_LAST_CONFIRMATIONS_SECONDS + _GOODBYE_SECONDS + 1)

    def _live_connection(self) -> Connection:
        connection = self._connection
        if connection is None or connection.problem:
            raise BrokerError(str(self._problem or f"There is no connection to {self._route}."))
        return connection

    def _unsubscribe(self, subscription: Subscription) -> None:
        self._mailbox.post(self._forget, subscription)
        if self.connected and not self._mailbox.on_loop:
            with suppress(BrokerError):
                self._mailbox.call(subscription.detach)

    # The rest runs on the event loop.

    def _flush(self) -> None:
        if self._connection:
            self._connection.flush_soon()

    def _remember(self, subscription: Subscription) -> None:
        self._subscriptions.append(subscription)
        if self._connection:
            self._connection.spawn(subscription.keep(self._connection))

    def _forget(self, subscription: Subscription) -> None:
        if subscription in self._subscriptions:
            self._subscriptions.remove(subscription)
        if self._connection:
            self._connection.spawn(subscription.detach())

    def _report(self, connection: Connection | None, problem: DocmillError | None) -> None:
        with self._changed:
            self._connection, self._problem = connection, problem
            self._changed.notify_all()

    async def _run(self) -> None:
        self._mailbox.open()
        connecting = asyncio.create_task(self._stay_connected())
        await self._stop.wait()
        connecting.cancel()
        closed = BrokerError("The connection is closed.")
        try:
            if self._connection:
                await self._leave(self._connection)
        finally:
            if self._connection:
                self._connection.end(closed)
            self._report(None, closed)
            self._mailbox.close()

    async def _leave(self, connection: Connection) -> None:
        for subscription in self._subscriptions:
            subscription.terms.closed = True
        with suppress(BrokerError, TimeoutError):
            async with asyncio.timeout(_LAST_CONFIRMATIONS_SECONDS):
                await connection.until(lambda: not connection.unconfirmed)
        with suppress(BrokerError, TimeoutError):
            async with asyncio.timeout(_GOODBYE_SECONDS):
                await asyncio.gather(*(subscription.detach() for subscription in self._subscriptions))
                connection.check()
                await connection.say_goodbye()

    async def _stay_connected(self) -> None:
        route = self._route
        wait_seconds = route.first_wait_seconds
        has_connected = False
        while True:
            if connection := await self._try_each():
                if has_connected:
                    log.info("Connected to the broker again", broker=str(connection.endpoint))
                has_connected, since = True, time.monotonic()
                await self._use(connection)
                if time.monotonic() - since > route.longest_wait_seconds:
                    wait_seconds = route.first_wait_seconds
            wait_seconds = max(min(wait_seconds, route.longest_wait_seconds), _SHORTEST_WAIT_SECONDS)
            await asyncio.sleep(wait_seconds * random.uniform(0.5, 1))
            wait_seconds *= 2

    async def _use(self, connection: Connection) -> None:
        self._product = connection.product
        self._report(connection, None)
        for subscription in self._subscriptions:
            connection.spawn(subscription.keep(connection))
        with suppress(BrokerError):
            await connection.until(lambda: False)
        log.warning("Lost the connection to the broker", broker=str(connection.endpoint), cause=str(connection.problem))
        self._report(None, BrokerError(str(connection.problem)))

    async def _try_each(self) -> Connection | None:
        """Try each endpoint once. The one that was used last comes last."""
        problems: list[DocmillError] = []
        for _ in self._targets:
            self._targets.append(self._targets.pop(0))
            try:
                return await self._open()
            except DocmillError as error:
                problems.append(error)
        kind = ConfigError if all(isinstance(each, ConfigError) for each in problems) else BrokerError
        problem = kind(" ".join(map(str, problems)))
        if self._product and str(problem) != str(self._problem):  # before that, `connect` tells its caller
            log.warning("Cannot connect to the broker; trying again", cause=str(problem))
        self._report(None, problem)
        return None

    async def _open(self) -> Connection:
        endpoint, tls = self._targets[-1]
        connection = self._protocol(endpoint)
        try:
            async with asyncio.timeout(endpoint.connect_seconds or None):
                loop = asyncio.get_running_loop()
                await loop.create_connection(lambda: connection, endpoint.host, endpoint.port, ssl=tls)
                await connection.greet()
        except DocmillError as error:
            connection.end(error)
        except TimeoutError:
            connection.end(BrokerError(f"{endpoint} gave no answer in {endpoint.connect_seconds:g} seconds."))
        except Exception as error:
            connection.end(explain(endpoint, error))
        except asyncio.CancelledError:
            connection.end(BrokerError("The connection is closed."))
            raise
        if connection.problem:
            raise connection.problem
        return connection
