import errno
import os
import pickle
import re

import pytest

from docmill import DocmillError, StorageRef, TransientError
from docmill.core.errors import OutageError
from docmill.stores.datastore import FileDataStore

UUID = r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"


@pytest.fixture
def root(tmp_path):
    return tmp_path / "deep" / "store"


@pytest.fixture
def store(root):
    return FileDataStore(root)


@pytest.mark.parametrize(("prefix", "folder"), [("", ""), ("a/b", "a/b/"), ("a/", "a/"), ("a/../b", "b/")])
def test_a_key_is_the_path_that_a_java_worker_opens(store, root, prefix, folder):
    ref = store.write(b"\x00\xff", prefix=prefix)
    assert re.fullmatch(folder + UUID, ref.key)
    assert (root / ref.key).read_bytes() == pickle.loads(pickle.dumps(store)).read(ref) == b"\x00\xff"


def test_the_folder_is_made_only_by_a_write(store, root):
    store.check()
    with pytest.raises(TransientError, match="could not read 'absent'"):
        store.read(StorageRef("absent"))
    assert not root.parent.exists()


def test_workers_of_other_users_can_read_what_is_written(store, root):
    before = os.umask(0o022)
    try:
        assert (root / store.write(b"").key).stat().st_mode & 0o777 == 0o644
    finally:
        os.umask(before)


@pytest.mark.parametrize("key", ["../secret", "a/../../secret", "{outside}", "link/secret", "../store2/x", "a\0b"])
def test_no_key_leaves_the_folder(store, root, key):
    store.write(b"")
    (root.parent / "secret").write_text("secret")
    (root / "link").symlink_to(root.parent)
    key = key.format(outside=root.parent / "secret")
    for use in (lambda: store.read(StorageRef(key)), lambda: store.write(b"", prefix=key)):
        with pytest.raises(DocmillError, match="not a path inside") as caught:
            use()
        assert not isinstance(caught.value, TransientError)
    assert sorted(path.name for path in root.parent.iterdir()) == ["secret", "store"]


@pytest.mark.parametrize("key", ["", "x" * 5000], ids=["folder", "long"])
def test_a_key_that_no_file_can_have_is_not_tried_again(store, key):
    store.write(b"")
    with pytest.raises(DocmillError, match="Fix the key") as caught:
        store.read(StorageRef(key))
    assert not isinstance(caught.value, TransientError)


def test_a_full_disk_is_an_outage_and_leaves_no_half_file(store, root, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OutageError, match="No space left"):
        store.write(b"text")
    assert list(root.iterdir()) == []


def test_the_check_fails_when_the_folder_is_none(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(TransientError, match="cannot be opened"):
        FileDataStore(tmp_path / "file").check()
