"""What a broker across a network promises besides: it reconnects, and never claims more than it knows."""

import subprocess
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor

import pytest
from structlog.testing import capture_logs

from docmill.brokers import open_broker
from docmill.brokers.base import Message
from docmill.brokers.callbacks import publish_future
from docmill.core.errors import BrokerUnavailableError, ConfigError
from docmill.core.queue_names import REPLY_PREFIX
from tests.brokers.contract import Contract
from tests.brokers.helpers import TIMEOUT_SECONDS, Collector, drain, numbered, send
from tests.support.proxy import Proxy
from tests.support.running import wait_for

CONNECT_WHILE_DNS_HANGS = """
import contextlib, socket, sys, threading
from docmill.brokers import open_broker
from docmill.core.errors import BrokerUnavailableError
resolving = threading.Event()
socket.getaddrinfo = lambda *arguments, **options: (resolving.set(), threading.Event().wait())
with open_broker(sys.argv[1]) as broker:
    with contextlib.suppress(BrokerUnavailableError):
        broker.connect(0)
    resolving.wait()
"""


class NetworkContract(Contract):
    """The further tests that every network adapter must pass."""

    @pytest.fixture
    def proxy(self, target):
        with Proxy(target.port) as proxy:
            yield proxy

    def test_a_cut_connection_reconnects_and_its_messages_come_again(self, target, proxy, connect, name):
        broker = connect(target.url(port=proxy.port))
        send(broker, name, b"held")
        collector = Collector(broker, name)
        first = collector.get()
        assert not first.lost
        proxy.cut()
        second = collector.get()
        assert first.lost
        assert (second.message.body, second.lost) == (b"held", False)
        assert second.redelivered or not target.marks_every_redelivery
        first.ack()
        collector.consumer.close()
        assert drain(broker, name) == [b"held"]

    def test_a_pause_outlasts_a_reconnection(self, target, proxy, connect, name):
        broker = connect(target.url(port=proxy.port))
        collector = Collector(broker, name)
        collector.consumer.pause()
        proxy.cut()
        wait_for(lambda: proxy.connections == 2 and broker.connected)
        send(broker, name, b"waits")
        collector.assert_empty()
        collector.consumer.resume()
        assert collector.get().message.body == b"waits"

    def test_a_reply_outlasts_a_reconnection(self, target, proxy, connect, broker, name):
        client = connect(target.url(port=proxy.port))
        replies = Collector(client, REPLY_PREFIX + name)
        proxy.refuse()
        wait_for(lambda: not client.connected)
        send(broker, REPLY_PREFIX + name, b"answer")
        proxy.admit()
        assert replies.get().message.body == b"answer"

    def test_publishing_ends_only_with_the_brokers_confirmation(self, target, proxy, connect, name):
        broker = connect(target.url(port=proxy.port))
        send(broker, name, b"first")
        proxy.freeze()
        future = publish_future(broker, name, Message(b"unheard"))
        with pytest.raises(TimeoutError):
            future.result(0.3)
        proxy.refuse()
        proxy.thaw()
        assert isinstance(future.exception(TIMEOUT_SECONDS), BrokerUnavailableError)
        assert not broker.connected
        assert isinstance(publish_future(broker, name, Message(b"offline")).exception(0), BrokerUnavailableError)

    def test_no_confirmed_message_is_lost_among_cuts(self, target, proxy, connect, broker, name):
        publisher = connect(target.url(port=proxy.port))
        confirmed = set()
        for wave in range(3):
            wait_for(lambda wave=wave: proxy.connections > wave and publisher.connected)
            sent = [b"%d.%b" % (wave, body) for body in numbered(400)]
            futures = {body: publish_future(publisher, name, Message(body)) for body in sent}
            next(iter(futures.values())).result(TIMEOUT_SECONDS)
            proxy.cut()
            confirmed |= {body for body, future in futures.items() if future.exception(TIMEOUT_SECONDS) is None}
        assert confirmed <= set(drain(broker, name))

    def test_heartbeats_keep_an_idle_connection_and_end_a_silent_one(self, target, proxy, connect, name):
        with Proxy(target.port) as healthy:
            idle = connect(target.url(port=healthy.port, options=target.short_idle_timeout))
            silenced = connect(target.url(port=proxy.port, options=target.short_idle_timeout))
            proxy.freeze()
            wait_for(lambda: not silenced.connected)
            proxy.thaw()
            silenced.connect(TIMEOUT_SECONDS)
            send(idle, name, b"alive")
            assert healthy.connections == 1
            idle.close()

    def test_closing_does_not_wait_for_a_silent_broker(self, target, proxy, connect, name):
        broker = connect(target.url(port=proxy.port))
        collector = Collector(broker, name)
        send(broker, name, b"held")
        held = collector.get()
        proxy.freeze()
        unconfirmed = publish_future(broker, name, Message(b"unconfirmed"))
        with ThreadPoolExecutor(1) as pool:
            declaration = pool.submit(broker.declare, f"{name}.new")
            broker.close()
            # Without `close`, these would end only with the request's time limit and the idle timeout.
            assert isinstance(declaration.exception(1), BrokerUnavailableError)
        assert isinstance(unconfirmed.exception(1), BrokerUnavailableError)
        assert held.lost

    def test_a_hanging_name_lookup_does_not_keep_the_process_alive(self, target):
        command = [sys.executable, "-c", CONNECT_WHILE_DNS_HANGS, f"{target.scheme}://localhost:{target.port}"]
        assert subprocess.run(command, timeout=TIMEOUT_SECONDS, check=False).returncode == 0

    def test_a_broker_that_is_down_is_named_and_waited_for(self, target, proxy):
        proxy.refuse()
        with open_broker(target.url(port=proxy.port)) as broker:
            with pytest.raises(BrokerUnavailableError, match=f":{proxy.port}"):
                broker.connect(0.3)
            proxy.admit()
            wait_for(lambda: broker.connected)

    def test_a_wrong_password_is_a_fault_of_the_settings_and_stays_secret(self, target):
        user = target.login.partition(":")[0]
        with (
            capture_logs() as logs,
            open_broker(target.url(login=f"{user}:hunter2")) as broker,
            pytest.raises(ConfigError, match="Check the user, password") as refusal,
        ):
            broker.connect(TIMEOUT_SECONDS)
        assert "hunter2" not in "".join(traceback.format_exception(refusal.value)) + repr(logs)

    def test_a_queue_for_each_of_many_tenants(self, target, connect, name):
        broker = connect(target.url(), queue_type="classic")
        for _ in range(2):
            futures = [publish_future(broker, f"{name}.{tenant}", Message(b"event")) for tenant in range(40)]
            assert [future.exception(TIMEOUT_SECONDS) for future in futures] == [None] * 40
        assert drain(broker, f"{name}.0") == [b"event"] * 2
