import uuid

import pytest

from docmill.stores.folder import FolderStore
from tests.stores.clients import s3_store


@pytest.fixture(params=["folder", "s3"])
def store(request, tmp_path):
    if request.param == "folder":
        return FolderStore(tmp_path / "store")
    return s3_store(request.getfixturevalue("minio_server"))


@pytest.fixture
def bucket(store):
    name = f"boost.app.{uuid.uuid4().hex}"
    store.make_bucket(name)
    return name
