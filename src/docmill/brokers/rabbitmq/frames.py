"""Our messages as AMQP 0-9-1 frames, and back."""

import struct
from functools import lru_cache

from pika import spec
from pika.amqp_object import Method

from docmill.brokers.base import Message
from docmill.core.errors import BrokerError

FRAME = struct.Struct(">BHI")  # type, channel, size of the payload
FRAME_END = b"\xce"
FRAME_OVERHEAD = FRAME.size + len(FRAME_END)
CONTENT_HEADER = struct.Struct(">HHQ")  # class, weight, size of the body
DELIVER, ACK, NACK, RETURN = (
    method.INDEX.to_bytes(4) for method in (spec.Basic.Deliver, spec.Basic.Ack, spec.Basic.Nack, spec.Basic.Return)
)
_SETTLEMENT = struct.Struct(">BHI4sQBc")
_PERSISTENT = 2
# RabbitMQ sends a copy to each queue that these headers name. Publishing a received message must not do so again.
_ROUTING_HEADERS = frozenset(("CC", "BCC"))


def frame(kind: int, channel: int, payload: bytes) -> bytes:
    return FRAME.pack(kind, channel, len(payload)) + payload + FRAME_END


def method_frame(channel: int, method: Method) -> bytes:
    return frame(spec.FRAME_METHOD, channel, (method.INDEX or 0).to_bytes(4) + b"".join(method.encode()))


def ack_frame(channel: int, tag: int, *, with_all_before: bool) -> bytes:
    return _SETTLEMENT.pack(spec.FRAME_METHOD, channel, 13, ACK, tag, with_all_before, FRAME_END)


@lru_cache(maxsize=256)
def publish_frame(channel: int, queue: str) -> bytes:
    return method_frame(channel, spec.Basic.Publish(routing_key=queue, mandatory=True))


def content_frames(channel: int, message: Message, frame_bytes: int) -> bytes:
    body, room = message.body, frame_bytes - FRAME_OVERHEAD
    header = CONTENT_HEADER.pack(spec.BasicProperties.INDEX, 0, len(body)) + _encode_properties(message)
    if len(header) > room:  # RabbitMQ would close the connection
        raise BrokerError(f"The message's properties have {len(header)} bytes, and RabbitMQ takes {room}.")
    frames = [frame(spec.FRAME_HEADER, channel, header)]
    for start in range(0, len(body), room):
        frames.append(frame(spec.FRAME_BODY, channel, body[start : start + room]))
    return b"".join(frames)


def _encode_properties(message: Message) -> bytes:
    if message.properties or message.correlation_id is not None or message.reply_to is not None:
        return _encode_any(message)
    return _encode_usual(message.content_type, message.priority)


@lru_cache(maxsize=16)
def _encode_usual(content_type: str | None, priority: int | None) -> bytes:
    return _encode_any(Message(b"", content_type=content_type, priority=priority))


def _encode_any(message: Message) -> bytes:
    headers = {
        name: value.encode(errors="backslashreplace").decode()
        if isinstance(value, str) and not value.isascii()
        else value
        for name, value in message.properties.items()
        if name not in _ROUTING_HEADERS
    }
    correlation_id = message.correlation_id
    if correlation_id is not None and not isinstance(correlation_id, str | bytes):
        correlation_id = str(correlation_id)
    properties = spec.BasicProperties(
        content_type=message.content_type,
        headers=headers or None,
        delivery_mode=_PERSISTENT,
        priority=None if message.priority is None else min(max(message.priority, 0), 255),
        correlation_id=correlation_id,
        reply_to=message.reply_to,
    )
    try:
        return b"".join(properties.encode())
    except Exception as error:  # pika has no common base for these, and some quote the value
        raise BrokerError(
            f"The message cannot be sent ({type(error).__name__}). Use text, numbers and booleans as properties, "
            "and at most 255 bytes for their names and the correlation id."
        ) from None


def decode_message(header: bytes, body: bytes) -> Message:
    """Properties that cannot be read are left out: the body must reach the consumer all the same."""
    try:
        properties = spec.BasicProperties().decode(header, CONTENT_HEADER.size)
    except Exception:
        return Message(body)
    headers = properties.headers or {}
    if bytes in map(type, headers):
        headers = {_text(name): value for name, value in headers.items()}
    reply_to, content_type = _text(properties.reply_to), _text(properties.content_type)
    return Message(body, headers, True, properties.correlation_id, reply_to, content_type, properties.priority)


def _text(value: str | bytes | None) -> str | None:
    return value.decode(errors="replace") if isinstance(value, bytes) else value
