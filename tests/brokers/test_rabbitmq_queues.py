"""Queues and messages on RabbitMQ, over both protocols, as other clients see and make them."""

from dataclasses import replace

import pika
import proton
import pytest

from docmill.brokers import open_broker
from docmill.brokers.base import Message
from docmill.brokers.callbacks import publish_future
from docmill.brokers.network import subscription
from docmill.core.errors import BrokerError, DocmillError, MessageTooLargeError
from tests.brokers.helpers import (
    TIMEOUT_SECONDS,
    BrokerFixtures,
    BrokerUnderTest,
    Collector,
    drain,
    failure_to_connect,
    numbered,
    send,
)
from tests.support.running import wait_for

pytestmark = pytest.mark.filterwarnings("ignore:BlockingConnection")


@pytest.fixture
def other(rabbitmq):
    """Another client's channel."""
    with pika.BlockingConnection(pika.URLParameters(rabbitmq.url)) as connection:
        channel = connection.channel()
        channel.confirm_delivery()
        yield channel


class TestBothProtocols(BrokerFixtures):
    @pytest.fixture(params=["amqp", "rabbitmq"])
    def target(self, request, rabbitmq):
        return BrokerUnderTest(request.param, "RabbitMQ", rabbitmq.port)

    @pytest.mark.parametrize(
        ("options", "arguments"),
        [
            ({}, {"x-queue-type": "quorum", "x-delivery-limit": 2**31 - 1}),
            ({"keep_delivery_limit": True, "max_priority": 5}, {"x-queue-type": "quorum"}),
            ({"queue_type": "classic", "max_priority": 5}, {"x-queue-type": "classic", "x-max-priority": 5}),
        ],
    )
    def test_a_queue_is_made_as_others_declare_it(self, target, connect, other, name, options, arguments):
        broker = connect(target.url(), **options)
        broker.declare(name)
        send(broker, name, b"x")
        # RabbitMQ refuses a declaration that differs from the queue.
        wait_for(lambda: other.queue_declare(name, durable=True, arguments=arguments).method.message_count == 1)
        assert other.basic_get(name)[1].delivery_mode == 2

    def test_a_consumer_may_declare_our_output_queues_as_plain_quorum_queues(self, broker, other, name):
        broker.declare(f"{name}.events", output=True)
        send(broker, f"{name}.tenant", b"x")
        for queue in (f"{name}.events", f"{name}.tenant"):
            assert other.queue_declare(queue, durable=True, arguments={"x-queue-type": "quorum"}).method.queue == queue

    def test_a_message_just_over_the_default_limit_fails_alone(self, broker, name):
        sent = [b"small", b"a" * 2_000_000, bytes((16 << 20) + 1), b"b" * 2_000_000, b"last"]
        futures = [publish_future(broker, name, Message(body)) for body in sent]
        errors = [future.exception(TIMEOUT_SECONDS) for future in futures]
        assert [error and type(error) for error in errors] == [None, None, MessageTooLargeError, None, None]
        del sent[2]
        assert set(drain(broker, name)) == set(sent)

    def test_an_existing_queue_is_used_as_it_is_and_its_refusal_is_reported(self, broker, other, name):
        other.queue_declare(name, durable=True, arguments={"x-max-length": 1, "x-overflow": "reject-publish"})
        send(broker, name, b"fits")
        error = publish_future(broker, name, Message(b"too many")).exception(TIMEOUT_SECONDS)
        assert isinstance(error, BrokerError)
        assert name in str(error)
        assert Collector(broker, name).get().message.body == b"fits"

    def test_a_deleted_queue_is_made_again_for_a_publisher(self, broker, other, name):
        send(broker, name, b"goes with the queue")
        other.queue_delete(name)
        send(broker, name, *numbered(20))
        assert sorted(drain(broker, name)) == sorted(numbered(20))

    def test_a_deleted_queue_is_made_again_for_a_consumer(self, target, connect, broker, other, name):
        collector = Collector(broker, name)
        send(broker, name, b"old")
        old = collector.get()
        other.queue_delete(name)
        wait_for(lambda: old.lost)
        old.ack()
        send(connect(target.url()), name, b"new")
        assert collector.get().message.body == b"new"

    def test_a_subscription_that_is_not_renewed_is_a_problem_until_it_is(self, broker, other, name, monkeypatch):
        monkeypatch.setattr(subscription, "_FIRST_WAIT_SECONDS", 1)  # The other client must take the name first.
        collector = Collector(broker, name)
        other.queue_delete(name)
        other.queue_declare(name, exclusive=True)
        wait_for(lambda: broker.problem)
        assert broker.connected
        assert name in broker.problem
        other.queue_delete(name)
        wait_for(lambda: not broker.problem)
        send(broker, name, b"new")
        assert collector.get().message.body == b"new"

    def test_a_queue_that_we_may_not_have_is_refused_and_the_others_still_work(self, broker, other, name):
        other.queue_declare(f"{name}.private", exclusive=True)
        for closed in (f"{name}.private", "amq.reserved"):
            with pytest.raises(BrokerError, match="refused"):
                broker.consume(closed, print, prefetch=1)
        assert "refused" in str(publish_future(broker, "amq.reserved", Message(b"")).exception(TIMEOUT_SECONDS))
        assert drain(broker, name) == []

    def test_a_missing_virtual_host_is_named(self, target):
        url = target.url(options="?amqp.vhost=vhost:nowhere" if target.scheme == "amqp" else "/nowhere")
        with open_broker(url) as broker:
            wait_for(lambda: "virtual host" in failure_to_connect(broker, DocmillError))


class TestAmqp(BrokerFixtures):
    @pytest.fixture
    def target(self, rabbitmq):
        return BrokerUnderTest("amqp", "RabbitMQ", rabbitmq.port)

    def test_a_whole_address_serves_as_a_queues_name(self, broker, name):
        send(broker, f"/queues/{name}", b"x")
        assert drain(broker, name) == [b"x"]

    def test_more_queues_at_once_than_a_session_has_links(self, target, connect, name):
        broker = connect(target.url())
        futures = [publish_future(broker, f"docmill.reply.{name}.{number}", Message(b"")) for number in range(300)]
        assert {type(future.exception(TIMEOUT_SECONDS)).__name__ for future in futures} == {"QueueGoneError"}


class TestHeaders(BrokerFixtures):
    @pytest.fixture
    def target(self, rabbitmq):
        return BrokerUnderTest("rabbitmq", "RabbitMQ", rabbitmq.port)

    def test_odd_headers_are_passed_on(self, broker, other, name):
        collector = Collector(broker, name)
        headers = {"x-death": [{"count": 1, "keys": ["a"]}], "raw": b"\xff", "nothing": None}
        other.basic_publish("", name, b"x", pika.BasicProperties(headers=headers, correlation_id=b"\xfe"))
        send(broker, name, collector.get().message)
        assert collector.get().message == Message(b"x", headers, correlation_id=b"\xfe")

    def test_a_jms_text_message_arrives_as_its_text(self, target, connect, broker, name):
        send(connect(replace(target, scheme="amqp").url()), name, Message("å".encode(), {"tenantUUID": "a"}))
        message = Collector(broker, name).get().message
        assert (message.body, message.text, message.properties["tenantUUID"]) == ("å".encode(), True, "a")

    @pytest.mark.parametrize(
        ("body", "expected"),
        [(b"\x00Sw\xa1\x02{}", b"{}"), (b"\x00Sw\xa1\x09cut", b"\x00Sw\xa1\x09cut")],
        ids=["text", "malformed"],
    )
    def test_what_the_plugin_of_rabbitmq_3_wraps_is_unwrapped(self, broker, other, name, body, expected):
        """tests/interop checks this form against a real RabbitMQ 3."""
        properties = {"tenantUUID": "å", "tries": proton.int32(-2), "share": 0.5, "force": True, "n": proton.uint(0)}
        encoded = bytes(proton.Message(properties=properties).encode())
        headers = {
            "x-amqp-1.0-app-properties": encoded[encoded.index(b"\x00St") :],
            "x-amqp-1.0-properties": b"\x00SsE",
        }
        collector = Collector(broker, name)
        other.basic_publish("", name, body, pika.BasicProperties(type="amqp-1.0", headers=headers))
        send(broker, name, collector.get().message)
        message = collector.get().message
        assert (message.body, message.properties) == (expected, properties)

    def test_publishing_again_sends_no_second_carbon_copy(self, broker, other, name):
        collector = Collector(broker, name)
        broker.declare(f"{name}.copy")
        other.basic_publish("", name, b"x", pika.BasicProperties(headers={"CC": [f"{name}.copy"]}))
        send(broker, name, collector.get().message)
        assert drain(broker, f"{name}.copy") == [b"x"]

    def test_headers_too_large_for_a_frame_fail_alone(self, broker, name):
        message = Message(b"x", {"reason": "x" * 200_000})
        with pytest.raises(MessageTooLargeError, match="properties"):
            publish_future(broker, name, message).result(TIMEOUT_SECONDS)
        send(broker, name, replace(message, properties={}))
