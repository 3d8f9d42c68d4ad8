"""Our AMQP 1.0 messages, against Proton's own codec and against damage."""

import uuid

import proton
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from docmill.brokers.amqp.dialects import Dialect, RabbitDialect
from docmill.brokers.amqp.messages import decode, encode
from docmill.brokers.base import Message

TYPED = {
    "byte": proton.byte(-1),
    "short": proton.short(300),
    "int": proton.int32(7),
    "long": 7,
    "ulong": proton.ulong(2**63),
    "float": proton.float32(0.5),
    "double": 0.1,
    "time": proton.timestamp(1_700_000_000_000),
    "char": proton.char("å"),
    "uuid": uuid.UUID(int=5),
    "null": None,
    "list": [1, ["nested"]],
}


def ours(data):
    return decode(bytes(data), Dialect())[0]


def protons(message, dialect=None):
    result = proton.Message()
    result.decode(encode(message, "queue", "ID:1", dialect or Dialect()))
    return result


def test_an_event_is_a_durable_jms_text_message():
    event = protons(Message("ö".encode(), {"tenantUUID": "a"}, reply_to="a b"), RabbitDialect())
    assert (event.body, event.durable, event.reply_to) == ("ö", True, "/queues/a%20b")
    assert type(event.properties["tenantUUID"]) is str
    marks = {"x-opt-jms-msg-type": 5, "x-opt-jms-dest": 0, "x-opt-jms-reply-to": 0}
    assert event.annotations == marks
    assert {type(value) for value in event.annotations.values()} == {proton.byte}


def test_properties_keep_their_exact_types_when_passed_on():
    passed_on = protons(ours(proton.Message("x", properties=TYPED).encode())).properties
    assert passed_on == TYPED
    assert {name: type(value) for name, value in passed_on.items()} == {k: type(v) for k, v in TYPED.items()}


@pytest.mark.parametrize("correlation_id", ["text", uuid.UUID(int=9), 0, 2**63, b"\xff"])
def test_a_correlation_id_keeps_its_type(correlation_id):
    message = ours(proton.Message("x", correlation_id=correlation_id).encode())
    assert message.correlation_id == correlation_id
    assert protons(message).correlation_id == correlation_id


def test_text_that_is_not_utf8_arrives_as_its_bytes():
    data = proton.Message("BODY", properties={"tenant": "PROP", "healthy": "yes"}).encode()
    message = ours(data.replace(b"BODY", b"\xff\xfe\xc3\x28").replace(b"PROP", b"\xff\xff\xff\xff"))
    assert (message.body, message.text) == (b"\xff\xfe\xc3\x28", True)
    assert message.properties == {"tenant": b"\xff\xff\xff\xff", "healthy": "yes"}


@pytest.mark.parametrize(
    ("data", "body"),
    [
        (proton.Message(b"binary value").encode(), b"binary value"),
        (proton.Message(b"one", inferred=True).encode() + b"\x00\x53\x75\xa0\x03two", b"onetwo"),
        (proton.Message(None).encode(), b""),
        (b"\x00\x53\x77\x40", b""),
        (b"\x00\xa3\x10amqp:data:binary\xa0\x01x", b"x"),
        (b"\x00\x80" + (0x77).to_bytes(8) + b"\xa1\x01x", b"x"),
    ],
)
def test_every_form_of_body_is_read(data, body):
    assert ours(data).body == body


@pytest.mark.parametrize(
    "data",
    [
        proton.Message({"a": 1}).encode(),
        proton.Message([1, 2], inferred=True).encode(),
        proton.Message("cut short").encode()[:-1],
        b"not AMQP",
        b"\x00" * 100_000,
        b"\x00\x53\x74\xd1\xff\xff\xff\xff",
    ],
    ids=["map", "sequence", "truncated", "junk", "endless descriptors", "huge size"],
)
def test_what_cannot_be_read_arrives_whole(data):
    assert (ours(data).body, ours(data).text) == (data, False)


texts = st.text(max_size=300)
simple = st.none() | st.booleans() | texts | st.integers(-(2**63), 2**63 - 1) | st.floats(allow_nan=False)


@given(texts, st.dictionaries(texts, simple, max_size=4), st.none() | texts, st.integers(5, 255))
def test_proton_and_we_read_each_other(body, properties, correlation_id, priority):
    message = Message(body.encode(), properties, True, correlation_id, priority=priority)
    read = protons(message)
    assert (read.body, read.properties or {}, read.priority) == (body, properties, priority)
    assert ours(encode(message, "queue", "ID:1", Dialect())) == message
    written = ours(proton.Message(body, properties=properties, priority=priority).encode())
    assert (written.body, written.properties, written.priority) == (message.body, properties, priority)


VALID = bytes(proton.Message("body", properties=TYPED, correlation_id="c", reply_to="r", priority=9).encode())


@settings(max_examples=400)
@given(st.lists(st.tuples(st.integers(0, len(VALID) - 1), st.integers(0, 255)), max_size=4))
def test_a_damaged_message_can_always_be_dead_lettered(damage):
    data = bytearray(VALID)
    for at, byte in damage:
        data[at] = byte
    message = ours(data)
    assert ours(encode(message, "queue", "ID:1", RabbitDialect())).body == message.body
