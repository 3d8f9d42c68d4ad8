"""A channel: its requests and answers, and the frames that make up a message. An error closes only its channel."""

from collections import deque
from typing import Any

from pika import spec
from pika.amqp_object import Method

from docmill.brokers.network.connection import Connection
from docmill.brokers.rabbitmq.frames import CONTENT_HEADER, DELIVER, RETURN, method_frame
from docmill.core.errors import BrokerError


class RefusedError(BrokerError):
    def __init__(self, code: int, text: str) -> None:
        super().__init__(f"RabbitMQ refused: {text} ({code}).")
        self.code = code


def decode_method(payload: bytes) -> Any:
    return spec.methods[int.from_bytes(payload[:4])]().decode(payload, 4)


class Channel:
    def __init__(self, connection: Connection, number: int, output: list[bytes]) -> None:
        self.number = number
        self.refusal: RefusedError | None = None
        """Why the channel is closed, once it is."""
        self.free = False
        """Whether both sides have closed it, so that its number may be used again."""
        self._connection = connection
        self._output = output
        self._answers: deque[Any] = deque()
        self._leaving = False
        self._method = self._header = b""
        self._parts: list[bytes] = []
        self._missing = 0
        self.tell(spec.Channel.Open())

    def tell(self, method: Method) -> None:
        if not (self.refusal or self._leaving):
            self._output.append(method_frame(self.number, method))

    async def ask(self, method: Method) -> Any:
        """Send a request, and return its answer. One at a time."""
        self.tell(method)
        await self._connection.until(lambda: self._answers or self.refusal or self.free)
        if self.refusal or self.free:
            raise self.refusal or BrokerError("The channel is closed.")
        return self._answers.popleft()

    def leave(self) -> None:
        self.tell(spec.Channel.Close(200, "", 0, 0))
        self._leaving = self._leaving or not self.refusal

    def on_method(self, payload: bytes) -> None:
        if payload.startswith((DELIVER, RETURN)):
            self._method = payload
            return
        method = decode_method(payload)
        if isinstance(method, spec.Channel.Close):
            self._output.append(method_frame(self.number, spec.Channel.CloseOk()))  # type: ignore[no-untyped-call]
            self.free = not self._leaving  # if both closed at once, our own close is still answered
            self.refusal = RefusedError(method.reply_code or 0, str(method.reply_text))
            self.on_refusal(self.refusal)
        elif isinstance(method, spec.Channel.CloseOk):
            self.free = True
        elif not isinstance(method, spec.Channel.OpenOk):
            self.on_other(method)

    def on_header(self, payload: bytes) -> None:
        self._header = payload
        self._missing = CONTENT_HEADER.unpack_from(payload)[2]
        if not self._missing:
            self.on_message(self._method, payload, b"")

    def on_body(self, payload: bytes) -> None:
        self._missing -= len(payload)
        self._parts.append(payload)
        if self._missing <= 0:
            body = b"".join(self._parts)
            self._parts.clear()
            self.on_message(self._method, self._header, body)

    def on_other(self, method: Any) -> None:
        self._answers.append(method)

    def on_message(self, method: bytes, header: bytes, body: bytes) -> None:
        """A message was delivered or returned."""

    def on_refusal(self, refusal: RefusedError) -> None:
        """The broker has closed the channel."""
