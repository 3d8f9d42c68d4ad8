"""Messages that an AMQP 1.0 client, such as Qpid JMS, published and that we receive over 0-9-1.

RabbitMQ leaves any body other than plain bytes in its AMQP 1.0 encoding. The plugin of RabbitMQ 3 does the same with
the JMS properties, which it puts in a header.
"""

from contextlib import suppress
from dataclasses import replace

from docmill.brokers.amqp.sections import Sections
from docmill.brokers.amqp.values import to_plain
from docmill.brokers.base import Message

ENCODED_BODY_TYPE = "amqp-1.0"
"""The `type` property of a message whose body is still encoded."""

_APPLICATION_PROPERTIES = "x-amqp-1.0-app-properties"
# What we use of these two is also in the 0-9-1 properties. If they were passed on, the plugin would give the next
# AMQP 1.0 consumer their stale values.
_OTHER_SECTIONS = ("x-amqp-1.0-properties", "x-amqp-1.0-message-annotations")
SECTION_HEADERS = frozenset((_APPLICATION_PROPERTIES, *_OTHER_SECTIONS))


def unwrap(message: Message, *, body_is_encoded: bool) -> Message:
    """Return the message as its publisher wrote it. A part that cannot be decoded stays as it is."""
    properties = {name: value for name, value in message.properties.items() if name not in _OTHER_SECTIONS}
    encoded = properties.get(_APPLICATION_PROPERTIES)
    if isinstance(encoded, bytes):
        with suppress(ValueError, IndexError):
            decoded = Sections(encoded).application_properties
            del properties[_APPLICATION_PROPERTIES]
            properties |= {name: to_plain(value) for name, value in decoded.items()}
    reply_to = message.reply_to and message.reply_to.removeprefix("/amq/queue/").removeprefix("/queue/")
    message = replace(message, properties=properties, reply_to=reply_to, text=False)
    if body_is_encoded:
        with suppress(ValueError, IndexError):
            sections = Sections(message.body)
            return replace(message, body=sections.body, text=sections.is_text)
    return message
