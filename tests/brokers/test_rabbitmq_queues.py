"""Queues and messages on RabbitMQ, over both protocols, as other clients see and make them."""

from dataclasses import replace

import pika
import pytest

from docmill.brokers import open_broker
from docmill.brokers.base import Message
from docmill.brokers.callbacks import publish_future
from docmill.core.errors import BrokerError, DocmillError
from tests.brokers.rig import (
    PATIENCE_SECONDS,
    Inbox,
    Site,
    WithBrokers,
    failure_to_connect,
    numbered,
    remaining,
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


class TestBothProtocols(WithBrokers):
    @pytest.fixture(params=["amqp", "rabbitmq"])
    def site(self, request, rabbitmq):
        return Site(request.param, "RabbitMQ", rabbitmq.port)

    @pytest.mark.parametrize(
        ("options", "arguments"),
        [
            ({}, {"x-queue-type": "quorum", "x-delivery-limit": 2**31 - 1}),
            ({"keep_delivery_limit": True, "max_priority": 5}, {"x-queue-type": "quorum"}),
            ({"queue_type": "classic", "max_priority": 5}, {"x-queue-type": "classic", "x-max-priority": 5}),
        ],
    )
    def test_a_queue_is_made_as_others_declare_it(self, site, connect, other, name, options, arguments):
        send(connect(site.url(), **options), name, b"x")
        # RabbitMQ refuses a declaration that differs from the queue.
        wait_for(lambda: other.queue_declare(name, durable=True, arguments=arguments).method.message_count == 1)
        assert other.basic_get(name)[1].delivery_mode == 2

    def test_an_existing_queue_is_used_as_it_is_and_its_refusal_is_heard(self, broker, other, name):
        other.queue_declare(name, durable=True, arguments={"x-max-length": 1, "x-overflow": "reject-publish"})
        send(broker, name, b"fits")
        error = publish_future(broker, name, Message(b"too many")).exception(PATIENCE_SECONDS)
        assert isinstance(error, BrokerError)
        assert name in str(error)
        assert Inbox(broker, name).get().message.body == b"fits"

    def test_a_deleted_queue_is_made_again_for_a_publisher(self, broker, other, name):
        send(broker, name, b"goes with the queue")
        other.queue_delete(name)
        send(broker, name, *numbered(20))
        assert sorted(remaining(broker, name)) == sorted(numbered(20))

    def test_a_deleted_queue_is_made_again_for_a_consumer(self, site, connect, broker, other, name):
        inbox = Inbox(broker, name)
        send(broker, name, b"old")
        old = inbox.get()
        other.queue_delete(name)
        wait_for(lambda: old.lost)
        old.ack()
        send(connect(site.url()), name, b"new")
        assert inbox.get().message.body == b"new"

    def test_a_queue_that_we_may_not_have_is_refused_and_the_others_still_work(self, broker, other, name):
        other.queue_declare(f"{name}.private", exclusive=True)
        for closed in (f"{name}.private", "amq.reserved"):
            with pytest.raises(BrokerError, match="refused"):
                broker.consume(closed, print, prefetch=1)
        assert "refused" in str(publish_future(broker, "amq.reserved", Message(b"")).exception(PATIENCE_SECONDS))
        assert remaining(broker, name) == []

    def test_a_missing_virtual_host_is_named(self, site):
        url = site.url(options="?amqp.vhost=vhost:nowhere" if site.scheme == "amqp" else "/nowhere")
        with open_broker(url) as broker:
            wait_for(lambda: "virtual host" in failure_to_connect(broker, DocmillError))


class TestAmqp(WithBrokers):
    @pytest.fixture
    def site(self, rabbitmq):
        return Site("amqp", "RabbitMQ", rabbitmq.port)

    def test_a_whole_address_serves_as_a_queues_name(self, broker, name):
        send(broker, f"/queues/{name}", b"x")
        assert remaining(broker, name) == [b"x"]

    def test_more_queues_at_once_than_a_session_has_links(self, site, connect, name):
        broker = connect(site.url())
        futures = [publish_future(broker, f"docmill.reply.{name}.{number}", Message(b"")) for number in range(300)]
        assert {type(future.exception(PATIENCE_SECONDS)).__name__ for future in futures} == {"QueueGoneError"}


class TestHeaders(WithBrokers):
    @pytest.fixture
    def site(self, rabbitmq):
        return Site("rabbitmq", "RabbitMQ", rabbitmq.port)

    def test_odd_headers_are_passed_on(self, broker, other, name):
        inbox = Inbox(broker, name)
        headers = {"x-death": [{"count": 1, "keys": ["a"]}], "raw": b"\xff", "nothing": None}
        other.basic_publish("", name, b"x", pika.BasicProperties(headers=headers, correlation_id=b"\xfe"))
        send(broker, name, inbox.get().message)
        assert inbox.get().message == Message(b"x", headers, correlation_id=b"\xfe")

    def test_publishing_again_sends_no_second_carbon_copy(self, broker, other, name):
        inbox = Inbox(broker, name)
        broker.declare(f"{name}.copy")
        other.basic_publish("", name, b"x", pika.BasicProperties(headers={"CC": [f"{name}.copy"]}))
        send(broker, name, inbox.get().message)
        assert remaining(broker, f"{name}.copy") == [b"x"]

    def test_headers_too_large_for_a_frame_fail_alone(self, broker, name):
        message = Message(b"x", {"reason": "x" * 200_000})
        assert "properties" in str(publish_future(broker, name, message).exception(PATIENCE_SECONDS))
        send(broker, name, replace(message, properties={}))
