"""What a broker across a network promises besides: it mends its connection, and never claims more than it knows."""

import traceback

import pytest
from structlog.testing import capture_logs

from docmill.brokers import open_broker
from docmill.brokers.base import Message
from docmill.brokers.callbacks import publish_future
from docmill.core.errors import BrokerError, ConfigError
from docmill.core.queue_names import REPLY_PREFIX
from tests.brokers.contract import Contract
from tests.brokers.rig import PATIENCE_SECONDS, Inbox, numbered, remaining, send
from tests.support.proxy import Proxy
from tests.support.running import wait_for


class NetworkContract(Contract):
    @pytest.fixture
    def proxy(self, site):
        with Proxy(site.port) as proxy:
            yield proxy

    def test_a_cut_connection_mends_and_its_messages_come_again(self, site, proxy, connect, name):
        broker = connect(site.url(port=proxy.port))
        send(broker, name, b"held")
        inbox = Inbox(broker, name)
        first = inbox.get()
        assert not first.lost
        proxy.cut()
        second = inbox.get()
        assert first.lost
        assert (second.message.body, second.lost) == (b"held", False)
        assert second.redelivered or not site.marks_every_redelivery
        first.ack()
        inbox.consumer.close()
        assert remaining(broker, name) == [b"held"]

    def test_a_pause_outlasts_a_reconnection(self, site, proxy, connect, name):
        broker = connect(site.url(port=proxy.port))
        inbox = Inbox(broker, name)
        inbox.consumer.pause()
        proxy.cut()
        wait_for(lambda: proxy.connections == 2 and broker.connected)
        send(broker, name, b"waits")
        inbox.assert_quiet()
        inbox.consumer.resume()
        assert inbox.get().message.body == b"waits"

    def test_a_reply_outlasts_a_reconnection(self, site, proxy, connect, broker, name):
        asker = connect(site.url(port=proxy.port))
        replies = Inbox(asker, REPLY_PREFIX + name)
        proxy.refuse()
        wait_for(lambda: not asker.connected)
        send(broker, REPLY_PREFIX + name, b"answer")
        proxy.admit()
        assert replies.get().message.body == b"answer"

    def test_publishing_ends_only_with_the_brokers_word(self, site, proxy, connect, name):
        broker = connect(site.url(port=proxy.port))
        send(broker, name, b"first")
        proxy.freeze()
        future = publish_future(broker, name, Message(b"unheard"))
        with pytest.raises(TimeoutError):
            future.result(0.3)
        proxy.refuse()
        proxy.thaw()
        assert isinstance(future.exception(PATIENCE_SECONDS), BrokerError)
        assert not broker.connected
        assert isinstance(publish_future(broker, name, Message(b"offline")).exception(0), BrokerError)

    def test_no_confirmed_message_is_lost_among_cuts(self, site, proxy, connect, broker, name):
        publisher, confirmed = connect(site.url(port=proxy.port)), set()
        for wave in range(3):
            wait_for(lambda wave=wave: proxy.connections > wave and publisher.connected)
            sent = [b"%d.%b" % (wave, body) for body in numbered(400)]
            futures = {body: publish_future(publisher, name, Message(body)) for body in sent}
            next(iter(futures.values())).result(PATIENCE_SECONDS)
            proxy.cut()
            confirmed |= {body for body, future in futures.items() if future.exception(PATIENCE_SECONDS) is None}
        assert confirmed <= set(remaining(broker, name))

    def test_heartbeats_keep_an_idle_connection_and_end_a_silent_one(self, site, proxy, connect, name):
        with Proxy(site.port) as sound:
            idle = connect(site.url(port=sound.port, options=site.impatient))
            silenced = connect(site.url(port=proxy.port, options=site.impatient))
            proxy.freeze()
            wait_for(lambda: not silenced.connected)
            proxy.thaw()
            silenced.connect(PATIENCE_SECONDS)
            send(idle, name, b"alive")
            assert sound.connections == 1
            idle.close()

    def test_a_broker_that_is_down_is_named_and_waited_for(self, site, proxy):
        proxy.refuse()
        with open_broker(site.url(port=proxy.port)) as broker:
            with pytest.raises(BrokerError, match=f":{proxy.port}"):
                broker.connect(0.3)
            proxy.admit()
            wait_for(lambda: broker.connected)

    def test_a_wrong_password_is_a_fault_of_the_settings_and_stays_secret(self, site):
        user = site.login.partition(":")[0]
        with (
            capture_logs() as logs,
            open_broker(site.url(login=f"{user}:hunter2")) as broker,
            pytest.raises(ConfigError, match="Check the user, password") as refusal,
        ):
            broker.connect(PATIENCE_SECONDS)
        assert "hunter2" not in "".join(traceback.format_exception(refusal.value)) + repr(logs)

    def test_a_queue_for_each_of_many_tenants(self, site, connect, name):
        broker = connect(site.url(), queue_type="classic")
        for _ in range(2):
            futures = [publish_future(broker, f"{name}.{tenant}", Message(b"event")) for tenant in range(40)]
            assert [future.exception(PATIENCE_SECONDS) for future in futures] == [None] * 40
        assert remaining(broker, f"{name}.0") == [b"event"] * 2
