"""Our messages as AMQP 0-9-1 frames, and back."""

import struct
from functools import lru_cache

from pika import spec
from pika.amqp_object import Method

from docmill.brokers.amqp.sections import to_text
from docmill.brokers.base import Message, clamp_priority
from docmill.brokers.rabbitmq import amqp10
from docmill.core.errors import BrokerError, MessageTooLargeError

Output = list[bytes | memoryview]
"""Frames, or pieces of frames, that wait to be written."""

FRAME = struct.Struct(">BHI")  # The type, the channel and the size of the payload.
FRAME_END = b"\xce"
FRAME_OVERHEAD = FRAME.size + len(FRAME_END)
CONTENT_HEADER = struct.Struct(">HHQ")  # The class, the weight and the size of the body.
METHOD_ID_BYTES = 4
DELIVER = spec.Basic.Deliver.INDEX.to_bytes(METHOD_ID_BYTES)
ACK = spec.Basic.Ack.INDEX.to_bytes(METHOD_ID_BYTES)
NACK = spec.Basic.Nack.INDEX.to_bytes(METHOD_ID_BYTES)
RETURN = spec.Basic.Return.INDEX.to_bytes(METHOD_ID_BYTES)
_TAG_AND_FLAGS = struct.Struct(">QB")
_PERSISTENT = 2
# RabbitMQ sends a copy to each queue that these headers name. Publishing a received message must not do so again.
_ROUTING_HEADERS = frozenset(("CC", "BCC"))


def frame(kind: int, channel: int, payload: bytes) -> bytes:
    return FRAME.pack(kind, channel, len(payload)) + payload + FRAME_END


def method_frame(channel: int, method: Method) -> bytes:
    return frame(spec.FRAME_METHOD, channel, (method.INDEX or 0).to_bytes(METHOD_ID_BYTES) + b"".join(method.encode()))


def ack_frame(channel: int, tag: int, *, multiple: bool) -> bytes:
    return frame(spec.FRAME_METHOD, channel, ACK + _TAG_AND_FLAGS.pack(tag, multiple))


def decode_confirmation(payload: bytes) -> tuple[int, bool]:
    """Return the tag of an ack or a nack, and whether it also covers all earlier tags."""
    tag, flags = _TAG_AND_FLAGS.unpack_from(payload, METHOD_ID_BYTES)
    return tag, bool(flags & 1)


def decode_deliver(payload: bytes) -> tuple[int, int, bool]:
    """Return a delivery's consumer tag, which we made a number, its own tag, and whether it is a redelivery."""
    start = METHOD_ID_BYTES + 1
    end = start + payload[METHOD_ID_BYTES]
    tag, flags = _TAG_AND_FLAGS.unpack_from(payload, end)
    return int(payload[start:end]), tag, bool(flags & 1)


@lru_cache(maxsize=256)
def publish_frame(channel: int, queue: str) -> bytes:
    return method_frame(channel, spec.Basic.Publish(routing_key=queue, mandatory=True))


def content_frames(channel: int, message: Message, frame_bytes: int) -> Output:
    body = memoryview(message.body)
    room = frame_bytes - FRAME_OVERHEAD
    header = CONTENT_HEADER.pack(spec.BasicProperties.INDEX, 0, len(body)) + _encode_properties(message)
    if len(header) > room:  # RabbitMQ would close the connection.
        raise MessageTooLargeError(f"The message's properties have {len(header)} bytes, and RabbitMQ takes {room}.")
    frames: Output = [frame(spec.FRAME_HEADER, channel, header)]
    for start in range(0, len(body), room):
        part = body[start : start + room]
        frames += (FRAME.pack(spec.FRAME_BODY, channel, len(part)), part, FRAME_END)
    return frames


def _encode_properties(message: Message) -> bytes:
    if message.properties or message.correlation_id is not None or message.reply_to is not None:
        return _encode_any(message)
    return _encode_without_headers(message.content_type, message.priority)


@lru_cache(maxsize=16)
def _encode_without_headers(content_type: str | None, priority: int | None) -> bytes:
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
        priority=None if message.priority is None else clamp_priority(message.priority),
        correlation_id=correlation_id,
        reply_to=message.reply_to,
    )
    try:
        return b"".join(properties.encode())
    except Exception as error:  # pika has no common base for these, and some quote the value.
        raise BrokerError(
            f"The message cannot be sent ({type(error).__name__}). Use text, numbers and booleans as properties, "
            "and at most 255 bytes for their names and the correlation id."
        ) from None


def decode_message(header: bytes, body: bytes) -> Message:
    """Return a received message. Properties that cannot be read are left out, so that the body still arrives."""
    try:
        properties = spec.BasicProperties().decode(header, CONTENT_HEADER.size)
    except Exception:
        return Message(body)
    headers = properties.headers or {}
    if bytes in map(type, headers):
        headers = {to_text(name): value for name, value in headers.items()}
    reply_to = to_text(properties.reply_to)
    content_type = to_text(properties.content_type)
    message = Message(body, headers, True, properties.correlation_id, reply_to, content_type, properties.priority)
    body_is_encoded = properties.type == amqp10.ENCODED_BODY_TYPE
    if body_is_encoded or not amqp10.SECTION_HEADERS.isdisjoint(headers):
        return amqp10.unwrap(message, body_is_encoded=body_is_encoded)
    return message
