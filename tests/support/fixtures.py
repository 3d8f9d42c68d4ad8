"""Real servers, started once for the whole run. A test that stops one must start it again."""

import pytest

from tests.support.servers import MinIO, RabbitMQ


@pytest.fixture(scope="session")
def rabbitmq():
    with RabbitMQ() as server:
        yield server


@pytest.fixture(scope="session")
def minio_server():
    with MinIO() as server:
        yield server
