import pytest

from tests.app.deployment import Deployment
from tests.support.servers import connection_settings


@pytest.fixture
def embedded(tmp_path):
    with Deployment(tmp_path) as deployment:
        yield deployment


@pytest.fixture
def real(tmp_path, rabbitmq, minio_server):
    with Deployment(tmp_path, connection_settings(rabbitmq, minio_server)) as deployment:
        yield deployment


@pytest.fixture(scope="module", params=["embedded", "real"])
def served(request, tmp_path_factory):
    """One running instance for a whole module, on the embedded parts and on RabbitMQ with MinIO."""
    servers = None
    if request.param == "real":
        servers = connection_settings(*map(request.getfixturevalue, ("rabbitmq", "minio_server")))
    with Deployment(tmp_path_factory.mktemp("served"), servers) as deployment:
        deployment.start(retry_limit=1, max_message_bytes=20_000, max_pages=5, max_file_bytes=100_000, processes=1)
        yield deployment
