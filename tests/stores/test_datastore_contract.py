"""What every data store promises."""

import pickle
import re

import pytest

from docmill import DocmillError, StorageRef, TransientError
from docmill.stores.datastore import FileDataStore
from docmill.stores.http_datastore import HttpDataStore
from tests.stores.http_store import http_store

UUID = r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"


@pytest.fixture
def root(tmp_path):
    return tmp_path / "store"


@pytest.fixture(params=["folder", "http"])
def store(request, root):
    if request.param == "folder":
        yield FileDataStore(root)
    else:
        with http_store(root) as server:
            yield HttpDataStore(server.url)


@pytest.mark.parametrize("data", [b"", bytes(range(256)), b"x" * (6 << 20)], ids=["empty", "binary", "large"])
def test_bytes_come_back_exactly_in_another_process_too(store, data):
    store.check()
    ref = store.write(data)
    assert pickle.loads(pickle.dumps(store)).read(ref) == data
    assert store.size(ref) == len(data)


@pytest.mark.parametrize("prefix", ["a/b", "a/", "å ?#%2e%2e/&", "@other:80"])
def test_each_write_gets_a_new_key_under_its_literal_prefix(store, root, prefix):
    first = store.write(b"1", prefix=prefix)
    second = store.write(b"2", prefix=prefix)
    assert re.fullmatch(f"{re.escape(prefix.rstrip('/'))}/{UUID}", first.key)
    assert [(root / first.key).read_bytes(), store.read(first), store.read(second)] == [b"1", b"1", b"2"]


def test_writing_a_given_key_again_leaves_one_file(store, root):
    store.write_at("scripts/abc", b"text")
    store.write_at("scripts/abc", b"text")
    assert store.read(StorageRef("scripts/abc")) == b"text"
    assert [path.name for path in (root / "scripts").iterdir()] == ["abc"]


def test_a_missing_key_is_retried(store):
    for use in (store.read, store.size):
        with pytest.raises(TransientError, match="could not read 'absent'"):
            use(StorageRef("absent"))


@pytest.mark.parametrize("key", ["../secret", "a/../../secret", "a\0b", "\ud800"])
def test_a_key_outside_the_store_is_refused_and_not_retried(store, root, key):
    (root.parent / "secret").write_text("secret")
    uses = (lambda: store.read(StorageRef(key)), lambda: store.write(b"", prefix=key), lambda: store.write_at(key, b""))
    for use in uses:
        with pytest.raises(DocmillError, match="not a path inside") as caught:
            use()
        assert not isinstance(caught.value, TransientError)
    assert (root.parent / "secret").read_text() == "secret"


def test_text_is_no_reference(store):
    with pytest.raises(TypeError, match="reads a StorageRef"):
        store.read("key")
