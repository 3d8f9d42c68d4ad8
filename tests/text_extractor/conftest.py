import uuid

import pytest

from tests.text_extractor.bench import Bench


@pytest.fixture(scope="package", params=["folder", "s3"])
def _bench(request, tmp_path_factory):
    settings = {"data_dir": tmp_path_factory.mktemp("data")}
    if request.param == "s3":
        server = request.getfixturevalue("minio_server")
        settings |= {"s3_endpoint": server.url, "s3_access_key": server.access_key, "s3_secret_key": server.secret_key}
    with Bench(**settings) as bench:
        yield bench


@pytest.fixture
def bench(_bench):
    """A started extractor on each store, with a bucket for this test."""
    _bench.use_bucket(f"boost.app.{uuid.uuid4().hex}")
    return _bench


@pytest.fixture
def make_bench(tmp_path):
    """Starts extractors with settings of their own, on one folder store."""
    benches = []

    def make(**settings):
        benches.append(Bench(data_dir=tmp_path, **settings))
        return benches[-1].__enter__()

    yield make
    for each in benches:
        each.__exit__()
