import os

import pytest

from docmill.core.errors import ConfigError
from docmill.core.worker_settings import parse
from docmill.settings.extractor import ExtractorSettings
from docmill.stores.factory import open_store
from tests.stores.fake_s3 import FakeS3

AMBIENT = {"s3_ambient_credentials": True}


@pytest.fixture
def server(monkeypatch):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    with FakeS3() as server:
        monkeypatch.setenv("AWS_METADATA_ENDPOINT", f"{server.url}/metadata")
        yield server


@pytest.mark.parametrize(
    ("settings", "region"),
    [
        (AMBIENT, "eu-north-1"),
        (AMBIENT | {"s3_region": "eu-west-1"}, "eu-west-1"),
        ({"s3_access_key": "a", "s3_secret_key": "b"}, "us-east-1"),
    ],
)
def test_aws_region_applies_to_ambient_credentials_unless_a_region_is_set(server, monkeypatch, settings, region):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "a")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "b")
    monkeypatch.setenv("AWS_REGION", "eu-north-1")
    signatures = []
    server.intercept = lambda request: signatures.append(request.headers["Authorization"])
    open_store(parse(ExtractorSettings, {"s3_endpoint": server.url, **settings})).stat("b", "a")
    assert f"/{region}/s3/" in signatures[0]


def test_a_disabled_metadata_address_is_not_asked(server, monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    with pytest.raises(ConfigError, match=r"AWS_EC2_METADATA_DISABLED.*AWS_PROFILE"):
        open_store(parse(ExtractorSettings, {"s3_endpoint": server.url, **AMBIENT}))
