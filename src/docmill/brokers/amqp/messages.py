"""Our messages as JMS messages on AMQP 1.0, and back."""

import struct
from contextlib import suppress

import proton

from docmill.brokers.amqp import sections, values
from docmill.brokers.amqp.dialects import Dialect
from docmill.brokers.amqp.sections import Sections, to_text, write_section
from docmill.brokers.amqp.values import Opaque, write_compound, write_sized
from docmill.brokers.base import Message, clamp_priority
from docmill.brokers.names import is_reply
from docmill.brokers.queue_options import REPLY_TTL_MILLISECONDS
from docmill.core.errors import BrokerError

# Positions in the header section, and in the properties section.
_PRIORITY = 1
_FIRST_ACQUIRER = 3
_DELIVERY_COUNT = 4
_REPLY_TO = 4
_CORRELATION_ID = 5
_CONTENT_TYPE = 6

_JMS_QUEUE = 0
_JMS_BYTES_MESSAGE = 3
_JMS_TEXT_MESSAGE = 5
# Artemis confirms and then drops a message with an id that it has seen, so a retry must not carry its producer's.
_DUPLICATE_ID = "_AMQ_DUPL_ID"

_NULL = bytes([values.NULL])
_TRUE = bytes([values.TRUE])
_FALSE = bytes([values.FALSE])
_REPLY_TTL = struct.pack(">BI", values.UINT, REPLY_TTL_MILLISECONDS)
_pack_long = struct.Struct(">Bq").pack


def _jms_annotations(jms_type: int, *, has_reply_to: bool) -> bytes:
    annotations = {b"x-opt-jms-msg-type": jms_type, b"x-opt-jms-dest": _JMS_QUEUE}
    if has_reply_to:
        annotations[b"x-opt-jms-reply-to"] = _JMS_QUEUE
    parts = []
    for name, number in annotations.items():
        # Qpid JMS discards a message whose type is any kind of number other than a byte.
        parts += [write_sized(values.SYMBOL, name), bytes([values.BYTE, number])]
    return write_section(sections.ANNOTATIONS, write_compound(values.MAP, parts))


_JMS_ANNOTATIONS = {
    (text, has_reply_to): _jms_annotations(_JMS_TEXT_MESSAGE if text else _JMS_BYTES_MESSAGE, has_reply_to=has_reply_to)
    for text in (False, True)
    for has_reply_to in (False, True)
}


def encode(message: Message, queue: str, message_id: str, dialect: Dialect) -> bytes:
    """Return a message's bytes. Raises BrokerError if it has a property that AMQP cannot carry."""
    # A string that is not UTF-8 would break its next reader, so such a body travels as bytes.
    text = message.text and _is_utf8(message.body)
    content_type = message.content_type
    try:
        priority = _NULL
        if message.priority is not None:
            priority = bytes([values.UBYTE, clamp_priority(message.priority)])
        header = [_TRUE, priority]  # The first field says whether the message is durable.
        if is_reply(queue) and not dialect.declares_queues:
            # Such a broker creates the queue for a late reply. A reply that expires leaves nothing behind.
            header = [_NULL, priority, _REPLY_TTL]
        properties = [
            _write(message_id),
            _NULL,  # The user id.
            _write(dialect.address(queue)),
            _NULL,  # The subject.
            _write(message.reply_to and dialect.address(message.reply_to)),
            _write_id(message.correlation_id),
            write_sized(values.SYMBOL, content_type.encode("ascii", "replace")) if content_type else _NULL,
        ]
        pairs = [_write(part) for pair in message.properties.items() if pair[0] != _DUPLICATE_ID for part in pair]
    except (TypeError, ValueError) as error:
        raise BrokerError(f"The message cannot be sent: {error}. Use text, numbers and booleans.") from error
    body_start = values.pack_size(values.STRING if text else values.BINARY, len(message.body))
    return b"".join(
        (
            write_section(sections.HEADER, write_compound(values.LIST, header)),
            _JMS_ANNOTATIONS[text, bool(message.reply_to)],
            write_section(sections.PROPERTIES, write_compound(values.LIST, properties)),
            write_section(sections.APPLICATION_PROPERTIES, write_compound(values.MAP, pairs)) if pairs else b"",
            write_section(sections.VALUE if text else sections.DATA, body_start),
            message.body,
        )
    )


def decode(data: bytes, dialect: Dialect) -> tuple[Message, bool]:
    """Return a message, and whether it was delivered before.

    If it is malformed, or its body is neither text nor bytes, the body is all of `data`, so a dead letter keeps it.
    """
    try:
        parts = Sections(data)
    except (ValueError, IndexError):
        return Message(data, text=False), False
    reply_to = to_text(parts.property_field(_REPLY_TO))
    message = Message(
        parts.body,
        {name: _to_typed(value) for name, value in parts.application_properties.items()},
        text=parts.is_text,
        correlation_id=_to_typed(parts.property_field(_CORRELATION_ID)),
        reply_to=reply_to and dialect.queue(reply_to),
        content_type=to_text(parts.property_field(_CONTENT_TYPE)),
        priority=parts.header_number(_PRIORITY),
    )
    acquired_before = dialect.marks_first_delivery and not values.to_plain(parts.header_field(_FIRST_ACQUIRER))
    return message, acquired_before or bool(parts.header_number(_DELIVERY_COUNT))


def _to_typed(value: object) -> object:
    """Let Proton read an Opaque number or UUID. Its classes remember the exact type, which JMS selectors see."""
    if type(value) is Opaque and values.NULL <= value[0] <= values.UUID:
        with suppress(proton.ProtonException, ValueError, OverflowError):
            codec = proton.Data(1)
            codec.decode(value)
            if isinstance(typed := codec.get_object(), int | float) or value[0] == values.UUID:
                return typed
    return value


def _write(value: object) -> bytes:
    """Return a value's bytes. Raises TypeError or ValueError if AMQP has no such value."""
    if value is None:
        return _NULL
    if type(value) is Opaque:
        return value
    if isinstance(value, str):
        return write_sized(values.STRING, value.encode(errors="backslashreplace"))
    if isinstance(value, bytes):
        return write_sized(values.BINARY, value)
    if isinstance(value, bool):
        return _TRUE if value else _FALSE
    try:
        if type(value) is int:
            return _pack_long(values.LONG, value)
        codec = proton.Data(1)
        codec.put_object(value)
        return bytes(codec.encode())
    except KeyError:
        raise TypeError(f"AMQP has no {type(value).__name__}") from None
    except (struct.error, OverflowError, proton.ProtonException) as error:
        raise ValueError(str(error)) from None


def _write_id(value: object) -> bytes:
    if isinstance(value, int) and 0 <= value < 2**64:
        return struct.pack(">BQ", values.ULONG, value)  # This is the only kind of number that an id may be.
    return _write(value)


def _is_utf8(body: bytes) -> bool:
    try:
        return body.isascii() or bool(body.decode())
    except UnicodeDecodeError:
        return False
