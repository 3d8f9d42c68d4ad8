"""The shared suite on each adapter. tests/interop runs it on the Java brokers."""

import pytest

from tests.brokers.contract import Contract
from tests.brokers.helpers import BrokerUnderTest
from tests.brokers.network_contract import NetworkContract


class TestEmbedded(Contract):
    @pytest.fixture
    def target(self, tmp_path):
        return BrokerUnderTest("sqlite", "SQLite", path=tmp_path / "new folder" / "queue.db")


class TestAmqpOnRabbitMQ(NetworkContract):
    @pytest.fixture
    def target(self, rabbitmq):
        return BrokerUnderTest("amqp", "RabbitMQ", rabbitmq.port)


class TestRabbitMQ(NetworkContract):
    @pytest.fixture
    def target(self, rabbitmq):
        return BrokerUnderTest("rabbitmq", "RabbitMQ", rabbitmq.port)
