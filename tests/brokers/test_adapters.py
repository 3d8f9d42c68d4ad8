"""The shared suite on each adapter. tests/interop runs it on the Java brokers."""

import pytest

from tests.brokers.contract import Contract
from tests.brokers.network_contract import NetworkContract
from tests.brokers.rig import Site


class TestEmbedded(Contract):
    @pytest.fixture
    def site(self, tmp_path):
        return Site("sqlite", "SQLite", path=tmp_path / "new folder" / "queue.db")


class TestAmqpOnRabbitMQ(NetworkContract):
    @pytest.fixture
    def site(self, rabbitmq):
        return Site("amqp", "RabbitMQ", rabbitmq.port)


class TestRabbitMQ(NetworkContract):
    @pytest.fixture
    def site(self, rabbitmq):
        return Site("rabbitmq", "RabbitMQ", rabbitmq.port)
