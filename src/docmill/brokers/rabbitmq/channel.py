"""The base of all AMQP 0-9-1 channels."""

from collections import deque
from typing import Any

from pika import spec
from pika.amqp_object import Method

from docmill.brokers.network.connection import Connection
from docmill.brokers.rabbitmq.frames import CONTENT_HEADER, DELIVER, METHOD_ID_BYTES, RETURN, Output, method_frame
from docmill.core.errors import BrokerError


class RefusedError(BrokerError):
    """RabbitMQ closed a channel, with one of AMQP's reply codes."""

    def __init__(self, code: int, text: str) -> None:
        super().__init__(f"RabbitMQ refused: {text} ({code}).")
        self.code = code


def decode_method(payload: bytes) -> Any:
    return spec.methods[int.from_bytes(payload[:METHOD_ID_BYTES])]().decode(payload, METHOD_ID_BYTES)


class Channel:
    """Pairs requests with replies, and joins frames into messages. An error closes only its own channel."""

    def __init__(self, connection: Connection, number: int, output: Output) -> None:
        self.number = number
        self.refusal: RefusedError | None = None
        """Why the channel is closed, once it is."""
        self.closed = False
        """Whether both sides have closed it, so that its number may be used again."""
        self._connection = connection
        self._output = output
        self._replies: deque[Any] = deque()
        self._closing = False
        self._method = b""
        self._header = b""
        self._parts: list[bytes] = []
        self._missing_bytes = 0
        self.send(spec.Channel.Open())

    def send(self, method: Method) -> None:
        if not (self.refusal or self._closing):
            self._output.append(method_frame(self.number, method))

    async def request(self, method: Method) -> Any:
        """Send a request, and return its reply. One at a time."""
        self.send(method)
        await self._connection.until(lambda: self._replies or self.refusal or self.closed)
        if self.refusal or self.closed:
            raise self.refusal or BrokerError("The channel is closed.")
        return self._replies.popleft()

    def start_closing(self) -> None:
        self.send(spec.Channel.Close(spec.REPLY_SUCCESS, "", 0, 0))
        self._closing = self._closing or not self.refusal

    def on_method(self, payload: bytes) -> None:
        if payload.startswith((DELIVER, RETURN)):
            self._method = payload
            return
        method = decode_method(payload)
        if isinstance(method, spec.Channel.Close):
            self._output.append(method_frame(self.number, spec.Channel.CloseOk()))  # type: ignore[no-untyped-call]
            self.closed = not self._closing  # If both sides closed at once, our own close still gets a reply.
            self.refusal = RefusedError(method.reply_code or 0, str(method.reply_text))
            self.on_refusal(self.refusal)
        elif isinstance(method, spec.Channel.CloseOk):
            self.closed = True
        elif not isinstance(method, spec.Channel.OpenOk):
            self.on_reply(method)

    def on_header(self, payload: bytes) -> None:
        self._header = payload
        self._missing_bytes = CONTENT_HEADER.unpack_from(payload)[2]
        if not self._missing_bytes:
            self.on_message(self._method, payload, b"")

    def on_body(self, payload: bytes) -> None:
        self._missing_bytes -= len(payload)
        self._parts.append(payload)
        if self._missing_bytes <= 0:
            body = b"".join(self._parts)
            self._parts.clear()
            self.on_message(self._method, self._header, body)

    def on_reply(self, method: Any) -> None:
        self._replies.append(method)

    def on_message(self, method: bytes, header: bytes, body: bytes) -> None:
        """A message was delivered or returned."""

    def on_refusal(self, refusal: RefusedError) -> None:
        """The broker has closed the channel."""
