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
from docmill.brokers.network.connection import Connection, OutgoingMessage
from docmill.brokers.network.delivery_stream import ConsumerState, DeliveryStream
from docmill.brokers.queue_options import QueueOptions
from docmill.brokers.rabbitmq.channel import Channel, RefusedError, decode_method
from docmill.brokers.rabbitmq.consumer_channel import ConsumerChannel
from docmill.brokers.rabbitmq.frames import FRAME, FRAME_OVERHEAD, Output, frame, method_frame
from docmill.brokers.rabbitmq.publisher_channel import PublisherChannel
from docmill.core.errors import BrokerUnavailableError, ConfigError, MessageTooLargeError

log = structlog.get_logger()

C = TypeVar("C", bound=Channel)

_MAX_FRAME_BYTES = 128 * 1024
# A message over the broker's size limit closes its channel, and the others on it are sent again, perhaps twice.
# So bodies that could be over a usual limit have a channel of their own.
_LARGE_BODY_BYTES = 1 << 20
_MAX_HEARTBEAT_SECONDS = 65535  # The field has 16 bits.
_CAPABILITIES = "publisher_confirms basic.nack consumer_cancel_notify connection.blocked authentication_failure_close"
_CLIENT_PROPERTIES = {"product": "docmill", "capabilities": dict.fromkeys(_CAPABILITIES.split(), True)}


class RabbitConnection(Connection):
    """Splits the input into frames for its channels, and handles those of channel 0 itself."""

    def __init__(self, endpoint: Endpoint, queue_options: QueueOptions) -> None:
        super().__init__(endpoint)
        self._queue_options = queue_options
        self._input = bytearray()
        self._output: Output = [b"AMQP\x00\x00\x09\x01"]
        self._replies: deque[Any] = deque()
        self._channels: dict[int, Channel] = {}
        self._publishers: dict[bool, PublisherChannel] = {}
        self._control: Channel | None = None
        self._request_lock = asyncio.Lock()
        self._frame_bytes = _MAX_FRAME_BYTES
        self._last_input_at = self._loop.time()
        self._has_input = False
        self._blocked_reason: str | None = None
        self._size_limit: int | None = None

    @property
    def blocked_reason(self) -> str | None:
        return self._blocked_reason

    async def handshake(self) -> None:
        endpoint = self.endpoint
        start = await self._next_reply()
        if endpoint.certificate_file and not endpoint.username and "EXTERNAL" in str(start.mechanisms):
            mechanism = "EXTERNAL"
            response = ""
        else:
            mechanism = "PLAIN"
            response = f"\0{endpoint.username}\0{endpoint.password}" if endpoint.username else "\0guest\0guest"
        self._send_method(spec.Connection.StartOk(_CLIENT_PROPERTIES, mechanism, response))
        tune = await self._next_reply()
        self._frame_bytes = tune.frame_max or _MAX_FRAME_BYTES
        # In AMQP 0-9-1, a peer counts as lost after two heartbeat intervals without input.
        heartbeat_seconds = min(math.ceil(endpoint.idle_timeout_seconds / 2), _MAX_HEARTBEAT_SECONDS)
        self._send_method(spec.Connection.TuneOk(tune.channel_max, self._frame_bytes, heartbeat_seconds))
        self._send_method(spec.Connection.Open(endpoint.vhost or "/"))
        await self._next_reply()
        self.product = str(start.server_properties.get("product", "AMQP 0-9-1"))
        if heartbeat_seconds:
            self._heartbeat(heartbeat_seconds)

    async def create_queue(self, queue: str) -> None:
        # A passive declaration first leaves a queue of another type alone, and needs no right to configure it.
        if await self._message_count(queue) is None:
            arguments = self._queue_options.arguments(queue)
            try:
                await self._request(spec.Queue.Declare(queue=queue, durable=True, arguments=arguments))
            except RefusedError as refusal:
                if refusal.code != spec.PRECONDITION_FAILED or await self._message_count(queue) is None:
                    raise

    async def delete_queue(self, queue: str) -> None:
        await self._request(spec.Queue.Delete(queue=queue))

    async def depth(self, queue: str) -> int:
        return await self._message_count(queue) or 0

    async def subscribe(self, state: ConsumerState) -> DeliveryStream:
        await self.declare(state.queue)
        channel = self._open_channel(lambda number: ConsumerChannel(self, number, self._output, state))
        await channel.replace_consumer()
        return channel

    async def close(self) -> None:
        self._send_method(spec.Connection.Close(spec.REPLY_SUCCESS, "", 0, 0))
        await self._next_reply()

    def _send(self, outgoing: OutgoingMessage) -> None:
        size = len(outgoing.message.body)
        large = size > _LARGE_BODY_BYTES
        publisher = self._publishers.get(large)
        if publisher is None or publisher.refusal:
            if publisher and publisher.size_limit:
                self._size_limit = publisher.size_limit
            publisher = self._open_channel(lambda number: PublisherChannel(self, number, self._output))
            self._publishers[large] = publisher
        if self._size_limit and size > self._size_limit:
            raise MessageTooLargeError(f"The message has {size} bytes, and the broker takes {self._size_limit}.")
        publisher.publish(outgoing, self._frame_bytes)

    def _read_input(self, data: bytes) -> None:
        self._last_input_at = self._loop.time()
        if not self._has_input and data[0] != spec.FRAME_METHOD:
            raise BrokerUnavailableError(
                f"{self.endpoint} does not speak AMQP 0-9-1. Check the port and whether it has TLS. "
                "For a broker other than RabbitMQ, use amqp://."
            )
        self._has_input = True
        if self._input:
            self._input += data
            if len(self._input) < FRAME.size or len(self._input) < FRAME.unpack_from(self._input)[2] + FRAME_OVERHEAD:
                return
            data = bytes(self._input)
        at = 0
        channels = self._channels
        while at + FRAME_OVERHEAD <= len(data):
            kind, number, size = FRAME.unpack_from(data, at)
            end = at + size + FRAME_OVERHEAD
            if end > len(data):
                break
            if data[end - 1] != spec.FRAME_END:
                raise BrokerUnavailableError(f"{self.endpoint} sent a malformed frame.")
            payload = data[at + FRAME.size : end - 1]
            at = end
            if kind == spec.FRAME_BODY:
                channels[number].on_body(payload)
            elif kind == spec.FRAME_HEADER:
                channels[number].on_header(payload)
            elif number:
                channels[number].on_method(payload)
            elif kind == spec.FRAME_METHOD:
                self._on_method(decode_method(payload))
        self._input[:] = data[at:]

    def _take_output(self) -> bytes:
        data = b"".join(self._output)
        self._output.clear()
        return data

    def _on_method(self, method: Any) -> None:
        if isinstance(method, spec.Connection.Close):
            reason = f"{method.reply_text!s} ({method.reply_code})"
            if not self.product and method.reply_code in (spec.ACCESS_REFUSED, spec.NOT_ALLOWED):
                raise ConfigError(
                    f"{self.endpoint} refused the login: {reason}. Check the user, password and virtual host."
                )
            raise BrokerUnavailableError(f"The connection to {self.endpoint} ended: {reason}.")
        if isinstance(method, spec.Connection.Blocked):
            log.warning("RabbitMQ takes no messages until it has more room", cause=method.reason)
            self._blocked_reason = f"{self.endpoint} takes no messages during a resource alarm: {method.reason!s}."
        elif isinstance(method, spec.Connection.Unblocked):
            log.info("RabbitMQ takes messages again")
            self._blocked_reason = None
        else:
            self._replies.append(method)

    def _send_method(self, method: Method) -> None:
        self._output.append(method_frame(0, method))

    async def _next_reply(self) -> Any:
        await self.until(lambda: self._replies)
        return self._replies.popleft()

    def _heartbeat(self, interval_seconds: float) -> None:
        if self._loop.time() - self._last_input_at > 2 * interval_seconds:
            self.abort(BrokerUnavailableError(f"The connection to {self.endpoint} ended: its heartbeats have stopped."))
            return
        self._output.append(frame(spec.FRAME_HEARTBEAT, 0, b""))
        self.flush_soon()
        self._timer = self._loop.call_later(interval_seconds / 2, self._heartbeat, interval_seconds)

    def _open_channel(self, make: Callable[[int], C]) -> C:
        number = next(n for n in count(1) if n not in self._channels or self._channels[n].closed)
        channel = make(number)
        self._channels[number] = channel
        return channel

    async def _request(self, method: Method) -> Any:
        async with self._request_lock:
            if self._control is None or self._control.refusal:
                self._control = self._open_channel(lambda number: Channel(self, number, self._output))
            return await self._control.request(method)

    async def _message_count(self, queue: str) -> int | None:
        """Return how many messages wait, or None if there is no such queue."""
        try:
            return int((await self._request(spec.Queue.Declare(queue=queue, passive=True))).message_count)
        except RefusedError as refusal:
            if refusal.code == spec.NOT_FOUND:
                return None
            raise
