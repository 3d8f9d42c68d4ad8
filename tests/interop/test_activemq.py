"""The AMQP 1.0 adapter on ActiveMQ Artemis and ActiveMQ Classic, alone and beside a Qpid JMS client."""

from dataclasses import replace

import pytest

from docmill.brokers.base import Message
from docmill.brokers.callbacks import publish_future
from docmill.core.errors import BrokerError
from docmill.core.queue_names import REPLY_PREFIX
from tests.brokers.helpers import TIMEOUT_SECONDS, BrokerFixtures, BrokerUnderTest, Collector, drain, send
from tests.brokers.network_contract import NetworkContract
from tests.support.activemq import Artemis

pytestmark = pytest.mark.interop


@pytest.fixture
def target(activemq):
    artemis = isinstance(activemq, Artemis)
    product = "artemis" if artemis else "ActiveMQ"
    traits = {"reports_depth": artemis, "creates_queues_on_use": True, "marks_every_redelivery": not artemis}
    return BrokerUnderTest("amqp", product, activemq.port, login=activemq.login, **traits)


class TestActiveMQ(NetworkContract):
    def test_a_message_whose_connections_keep_breaking_gets_marked(self, target, proxy, connect, name):
        """Artemis counts a delivery on a broken connection only some of the time."""
        broker = connect(target.url(port=proxy.port))
        send(broker, name, b"held")
        collector = Collector(broker, name)
        assert not collector.get().redelivered
        for _ in range(20):
            proxy.cut()
            if collector.get().redelivered:
                return
        pytest.fail("It was never marked.")

    def test_a_closed_queue_is_refused_and_the_others_still_work(self, activemq, broker, name):
        # Artemis is set up to deny the first name. To Classic, the second is another connection's private queue.
        closed = "forbidden.queue" if isinstance(activemq, Artemis) else "temp-queue://ID:other-1:1:1"
        with pytest.raises(BrokerError, match="refused"):
            broker.consume(closed, print, prefetch=1)
        if isinstance(activemq, Artemis):
            assert "refused" in str(publish_future(broker, closed, Message(b"")).exception(TIMEOUT_SECONDS))
        send(broker, name, b"fine")
        assert drain(broker, name) == [b"fine"]

    def test_a_queue_that_the_broker_deletes_when_empty_is_made_again(self, broker, name):
        fleeting = f"fleeting.{name}"  # Artemis is set up to delete such a queue when it is empty, and keep its address
        assert drain(broker, fleeting) == []
        Collector(broker, name).assert_empty()
        send(broker, fleeting, b"after")
        assert drain(broker, fleeting) == [b"after"]

    def test_a_user_who_may_not_manage_queues_only_misses_their_depth(self, target, connect, name):
        broker = connect(target.url(login=target.login.replace("docmill:", "plain:")))
        send(broker, name, b"x")
        assert [broker.depth(name), broker.depth(name)] == [None, None]
        Collector(broker, REPLY_PREFIX + name).consumer.close()
        assert drain(broker, name) == [b"x"]


class TestJms(BrokerFixtures):
    def test_a_retry_is_not_taken_for_its_producers_duplicate(self, jms, broker, name):
        collector = Collector(broker, name)
        jms.send(name, "once", {"String:_AMQ_DUPL_ID": name})
        send(broker, name, collector.get().message)
        assert collector.get().message.body == b"once"

    def test_a_jms_message_is_the_same_after_we_pass_it_on(self, jms, broker, name):
        fields = {"String:tenantUUID": "Växjö", "Integer:tries": "2", "Boolean:force": "true"}
        fields |= {"correlation_id": "order-1", "reply_to": "answers"}
        collector = Collector(broker, name)
        for kind in ("TextMessage", "BytesMessage"):
            jms.send(name, "räksmörgås", fields, kind=kind)
            message = collector.get().message
            assert replace(message, content_type=None, priority=None) == Message(
                "räksmörgås".encode(),
                {"tenantUUID": "Växjö", "tries": 2, "force": True},
                kind == "TextMessage",
                "order-1",
                "answers",
            )
            send(broker, f"{name}.out", message)
            expected = {**fields, "kind": kind, "body": "räksmörgås", "durable": "true"}
            assert jms.receive(f"{name}.out").items() >= expected.items()

    def test_a_map_message_reaches_the_consumer_as_bytes(self, jms, broker, name):
        jms.send(name, "in a map", {"String:tenantUUID": "a"}, kind="MapMessage")
        message = Collector(broker, name).get().message
        assert b"in a map" in message.body
        assert (message.text, message.properties) == (False, {"tenantUUID": "a"})

    def test_text_that_is_not_utf8_does_not_break_a_jms_reader(self, jms, broker, name):
        send(broker, name, b"caf\xe9")
        assert jms.receive(name).items() >= {"kind": "BytesMessage", "body": "caf\ufffd"}.items()
