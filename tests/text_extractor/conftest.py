import uuid

import pytest

from tests.text_extractor.driver import ExtractorDriver


@pytest.fixture(scope="package", params=["folder", "s3"])
def _extractor(request, tmp_path_factory):
    settings = {"data_dir": tmp_path_factory.mktemp("data")}
    if request.param == "s3":
        server = request.getfixturevalue("minio_server")
        settings |= {"s3_endpoint": server.url, "s3_access_key": server.access_key, "s3_secret_key": server.secret_key}
    with ExtractorDriver(**settings) as extractor:
        yield extractor


@pytest.fixture
def extractor(_extractor):
    """A started extractor on each store, with a bucket for this test."""
    _extractor.use_bucket(f"boost.app.{uuid.uuid4().hex}")
    return _extractor


@pytest.fixture
def make_extractor(tmp_path):
    """Starts extractors with settings of their own, on one folder store."""
    started = []

    def make(**settings):
        started.append(ExtractorDriver(data_dir=tmp_path, **settings))
        return started[-1].__enter__()

    yield make
    for each in started:
        each.__exit__()
