"""What the brokers' tests share."""

import queue
import uuid
from contextlib import ExitStack
from dataclasses import dataclass

import pytest

from docmill.brokers import open_broker
from docmill.brokers.base import Message
from docmill.brokers.callbacks import publish_future
from docmill.core.errors import BrokerError
from tests.support.servers import HOST

TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class BrokerUnderTest:
    """A broker under test, and what may be expected of it."""

    scheme: str
    product: str
    port: int | None = None
    path: object = None
    login: str = "guest:guest"
    reports_depth: bool = True
    creates_queues_on_use: bool = False
    marks_every_redelivery: bool = True

    def url(self, *, port=None, login=None, options=""):
        if self.scheme == "sqlite":
            return f"sqlite://{self.path}"
        return f"{self.scheme}://{login or self.login}@{HOST}:{port or self.port}{options}"

    @property
    def short_idle_timeout(self):
        """The option that counts a connection as lost after a few seconds of silence."""
        return "?amqp.idleTimeout=3000" if self.scheme == "amqp" else "?heartbeat=2"


class Collector:
    """A consumer whose deliveries can be waited for."""

    def __init__(self, broker, name, prefetch=10, max_bytes=None):
        self._deliveries = queue.SimpleQueue()
        self.consumer = broker.consume(name, self._deliveries.put, prefetch=prefetch, max_bytes=max_bytes)

    def get(self):
        return self._deliveries.get(timeout=TIMEOUT_SECONDS)

    def take(self, count):
        return [self.get() for _ in range(count)]

    def assert_empty(self):
        with pytest.raises(queue.Empty):
            self._deliveries.get(timeout=0.2)


class BrokerFixtures:
    """Fixtures for a class of tests."""

    @pytest.fixture
    def connect(self):
        with ExitStack() as stack:

            def connect(url, **options):
                broker = stack.enter_context(open_broker(url, **options))
                broker.connect(TIMEOUT_SECONDS)
                return broker

            yield connect

    @pytest.fixture
    def broker(self, target, connect):
        return connect(target.url())

    @pytest.fixture
    def name(self):
        return f"test.{uuid.uuid4().hex}"


def failure_to_connect(broker, kind=BrokerError):
    """Return the text of the latest error. Only a ConfigError ends the wait early, so ask until it is the right one."""
    with pytest.raises(kind) as caught:
        broker.connect(0.1)
    return str(caught.value)


def send(broker, name, *messages):
    futures = [publish_future(broker, name, Message(each) if isinstance(each, bytes) else each) for each in messages]
    for future in futures:
        assert future.result(TIMEOUT_SECONDS) is None


def numbered(count):
    return [b"%d" % number for number in range(count)]


def bodies(deliveries):
    return [delivery.message.body for delivery in deliveries]


def drain(broker, name):
    """Take all that a queue holds: what comes before a last message of our own."""
    last = uuid.uuid4().hex.encode()
    collector = Collector(broker, name, prefetch=200)
    found = []
    send(broker, name, last)
    while last not in found:
        delivery = collector.get()
        delivery.ack()
        found.append(delivery.message.body)
    collector.consumer.close()
    return found[:-1]
