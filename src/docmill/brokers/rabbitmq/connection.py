"""One AMQP 0-9-1 connection: the login, heartbeats, queues, and which channel each frame is for."""

import asyncio
import math
from collections import deque
from collections.abc import Callable
from itertools import count
from typing import Any, TypeVar

import structlog
from pika import spec
from pika.amqp_object import Method

from docmill.brokers.endpoints import Endpoint
from docmill.brokers.network.connection import Connection, Publication
from docmill.brokers.network.feed import Feed, Terms
from docmill.brokers.queue_style import QueueStyle
from docmill.brokers.rabbitmq.channel import Channel, RefusedError, decode_method
from docmill.brokers.rabbitmq.frames import FRAME, FRAME_OVERHEAD, frame, method_frame
from docmill.brokers.rabbitmq.publisher import Publisher
from docmill.brokers.rabbitmq.subscriber import Subscriber
from docmill.core.errors import BrokerError, ConfigError

log = structlog.get_logger()

C = TypeVar("C", bound=Channel)

_FRAME_BYTES = 128 * 1024
_LARGE_BYTES = 1 << 20
_ACCESS_REFUSED, _NOT_FOUND, _PRECONDITION_FAILED, _NOT_ALLOWED = 403, 404, 406, 530
_FEATURES = ("publisher_confirms", "basic.nack", "consumer_cancel_notify", "connection.blocked")
_ABOUT_US = {"product": "docmill", "capabilities": dict.fromkeys((*_FEATURES, "authentication_failure_close"), True)}


class RabbitConnection(Connection):
    def __init__(self, endpoint: Endpoint, style: QueueStyle) -> None:
        super().__init__(endpoint)
        self._style = style
        self._input = bytearray()
        self._output = [b"AMQP\x00\x00\x09\x01"]
        self._answers: deque[Any] = deque()
        self._channels: dict[int, Channel] = {}
        self._publishers: dict[bool, Publisher] = {}
        self._control: Channel | None = None
        self._one_at_a_time = asyncio.Lock()
        self._frame_bytes = _FRAME_BYTES
        self._heard_at = self._loop.time()
        self._has_spoken = False
        self._timer: asyncio.TimerHandle | None = None

    async def greet(self) -> None:
        endpoint = self.endpoint
        start = await self._answer()
        if endpoint.certificate_file and not endpoint.username and "EXTERNAL" in str(start.mechanisms):
            mechanism, response = "EXTERNAL", ""
        else:
            user, password = (endpoint.username, endpoint.password) if endpoint.username else ("guest", "guest")
            mechanism, response = "PLAIN", f"\0{user}\0{password}"
        self._tell(spec.Connection.StartOk(_ABOUT_US, mechanism, response))
        tune = await self._answer()
        self._frame_bytes = tune.frame_max or _FRAME_BYTES
        heartbeat_seconds = min(math.ceil(endpoint.silence_seconds / 2), 65535)
        self._tell(spec.Connection.TuneOk(tune.channel_max, self._frame_bytes, heartbeat_seconds))
        self._tell(spec.Connection.Open(endpoint.vhost or "/"))
        await self._answer()
        self.product = str(start.server_properties.get("product", "AMQP 0-9-1"))
        if heartbeat_seconds:
            self._beat(heartbeat_seconds / 2)

    async def make_queue(self, queue: str) -> None:
        # Asking first leaves a queue of another type alone, and needs no right to configure it.
        if await self._look_up(queue) is None:
            try:
                await self._ask(spec.Queue.Declare(queue=queue, durable=True, arguments=self._style.arguments(queue)))
            except RefusedError as refusal:
                if refusal.code != _PRECONDITION_FAILED or await self._look_up(queue) is None:
                    raise

    async def delete_queue(self, queue: str) -> None:
        await self._ask(spec.Queue.Delete(queue=queue))

    async def depth(self, queue: str) -> int:
        return await self._look_up(queue) or 0

    async def attach(self, terms: Terms) -> Feed:
        await self.declare(terms.queue)
        subscriber = self._open(lambda number: Subscriber(self, number, self._output, terms))
        await subscriber.start()
        return subscriber

    async def say_goodbye(self) -> None:
        self._tell(spec.Connection.Close(200, "", 0, 0))
        await self._answer()

    def _send(self, publication: Publication) -> None:
        # A message over the broker's size limit closes its channel, so large ones keep away from the rest.
        large = len(publication.message.body) > _LARGE_BYTES
        publisher = self._publishers.get(large)
        if publisher is None or publisher.refusal:
            publisher = self._publishers[large] = self._open(lambda number: Publisher(self, number, self._output))
        publisher.send(publication, self._frame_bytes)

    def _take_in(self, data: bytes) -> None:
        self._heard_at = self._loop.time()
        if not self._has_spoken and data[0] != spec.FRAME_METHOD:
            raise BrokerError(
                f"{self.endpoint} does not speak AMQP 0-9-1. Check the port and whether it has TLS. "
                "For a broker other than RabbitMQ, use amqp://."
            )
        self._has_spoken = True
        if self._input:
            self._input += data
            if len(self._input) < FRAME.size or len(self._input) < FRAME.unpack_from(self._input)[2] + FRAME_OVERHEAD:
                return
            data = bytes(self._input)
        at, channels = 0, self._channels
        while at + FRAME_OVERHEAD <= len(data):
            kind, number, size = FRAME.unpack_from(data, at)
            end = at + size + FRAME_OVERHEAD
            if end > len(data):
                break
            if data[end - 1] != spec.FRAME_END:
                raise BrokerError(f"{self.endpoint} sent a malformed frame.")
            payload, at = data[at + FRAME.size : end - 1], end
            if kind == spec.FRAME_BODY:
                channels[number].on_body(payload)
            elif kind == spec.FRAME_HEADER:
                channels[number].on_header(payload)
            elif number:
                channels[number].on_method(payload)
            elif kind == spec.FRAME_METHOD:
                self._on_method(decode_method(payload))
        self._input[:] = data[at:]

    def _give_out(self) -> bytes:
        data = b"".join(self._output)
        self._output.clear()
        return data

    def _clean_up(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _on_method(self, method: Any) -> None:
        if isinstance(method, spec.Connection.Close):
            reason = f"{method.reply_text!s} ({method.reply_code})"
            if not self.product and method.reply_code in (_ACCESS_REFUSED, _NOT_ALLOWED):
                raise ConfigError(
                    f"{self.endpoint} refused the login: {reason}. Check the user, password and virtual host."
                )
            raise BrokerError(f"The connection to {self.endpoint} ended: {reason}.")
        if isinstance(method, spec.Connection.Blocked):
            log.warning("RabbitMQ takes no messages until it has more room", cause=method.reason)
        elif isinstance(method, spec.Connection.Unblocked):
            log.info("RabbitMQ takes messages again")
        else:
            self._answers.append(method)

    def _tell(self, method: Method) -> None:
        self._output.append(method_frame(0, method))

    async def _answer(self) -> Any:
        await self.until(lambda: self._answers)
        return self._answers.popleft()

    def _beat(self, every_seconds: float) -> None:
        if self._loop.time() - self._heard_at > 4 * every_seconds:
            self.end(BrokerError(f"The connection to {self.endpoint} ended: its heartbeats have stopped."))
            return
        self._output.append(frame(spec.FRAME_HEARTBEAT, 0, b""))
        self.flush_soon()
        self._timer = self._loop.call_later(every_seconds, self._beat, every_seconds)

    def _open(self, make: Callable[[int], C]) -> C:
        number = next(n for n in count(1) if n not in self._channels or self._channels[n].free)
        channel = self._channels[number] = make(number)
        return channel

    async def _ask(self, method: Method) -> Any:
        async with self._one_at_a_time:
            if self._control is None or self._control.refusal:
                self._control = self._open(lambda number: Channel(self, number, self._output))
            return await self._control.ask(method)

    async def _look_up(self, queue: str) -> int | None:
        """Return how many messages wait, or None if there is no such queue."""
        try:
            return int((await self._ask(spec.Queue.Declare(queue=queue, passive=True))).message_count)
        except RefusedError as refusal:
            if refusal.code == _NOT_FOUND:
                return None
            raise
