"""Real servers and OCR results, made once for the whole run. A test that stops a server must start it again."""

import pytest

from tests.support.corpora import read_generated, read_scans
from tests.support.servers import MinIO, RabbitMQ


@pytest.fixture(scope="session")
def rabbitmq():
    with RabbitMQ() as server:
        yield server


@pytest.fixture(scope="session")
def minio_server():
    with MinIO() as server:
        yield server


@pytest.fixture(scope="session")
def scan_results(tmp_path_factory):
    """A folder with SET/STEM.json and SET/STEM.txt for each of the corpus's scans. OCR is slow, so tests share it."""
    return read_scans(tmp_path_factory.mktemp("scans"))


@pytest.fixture(scope="session")
def generated_results(tmp_path_factory):
    """A folder with SET/STEM.json for each of the generated scans, faxes and photos."""
    return read_generated(tmp_path_factory.mktemp("generated"))
