import errno
import hashlib
import os

import pytest

from docmill.core.errors import ExtractionError, OutageError, TransientError
from docmill.stores.base import ObjectNotFound
from docmill.stores.folder import FolderStore

VERSION_1 = (
    '{"version": 1, "contents": {"2cf24dba5fb0a30e26e83b2ac5b9e29e1b161e5c1fa7425e73043362938b9824": {"pages": "2"}}}'
)


@pytest.fixture
def store(tmp_path):
    (tmp_path / "store/b").mkdir(parents=True)
    return FolderStore(tmp_path / "store")


def test_no_symbolic_link_is_followed(store, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "secret").write_text("secret")
    (tmp_path / "store/b/file").symlink_to(outside / "secret")
    (tmp_path / "store/b/folder").symlink_to(outside)
    (tmp_path / "store/linked").symlink_to(outside)
    for address in [("b", "file"), ("b", "folder/secret"), ("b", "folder/new/file"), ("linked", "secret")]:
        for call in (store.get, lambda *address: store.put(*address, b"x")):
            with pytest.raises(ExtractionError, match="symbolic link"):
                call(*address)
    assert [(path.name, path.read_text()) for path in outside.iterdir()] == [("secret", "secret")]
    assert list(store.scan("b")) == []
    assert store.buckets() == ["b"]


def test_a_pipe_is_no_object(store, tmp_path):
    os.mkfifo(tmp_path / "store/b/pipe")
    with pytest.raises(ObjectNotFound):
        store.get("b", "pipe")


def test_a_file_cannot_also_be_a_folder(store):
    store.put("b", "a/b", b"x")
    for key in ("a", "a/b/c"):
        with pytest.raises(ExtractionError, match="a file and a folder"):
            store.put("b", key, b"x")


def test_a_full_disk_is_an_outage_and_keeps_the_old_object(store, tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    store.put("b", "a", b"old")
    monkeypatch.setattr(os, "fsync", full)
    for call in (lambda: store.put("b", "a", b"new"), store.check):
        with pytest.raises(OutageError, match="No space left"):
            call()
    assert store.get("b", "a") == b"old"
    assert [path.name for path in (tmp_path / "store").rglob("*")] == ["b", "a"]


def test_a_write_that_stops_between_metadata_and_bytes_changes_nothing(store, monkeypatch):
    def stop_at_the_bytes(temporary, name, replace=os.replace, **folders):
        if name == "a":
            raise KeyboardInterrupt
        replace(temporary, name, **folders)

    store.put("b", "a", b"old", metadata={"source": "old"})
    monkeypatch.setattr(os, "replace", stop_at_the_bytes)
    with pytest.raises(KeyboardInterrupt):
        store.put("b", "a", b"new", metadata={"source": "new"})
    assert (store.get("b", "a"), store.stat("b", "a").metadata) == (b"old", {"source": "old"})


def test_a_file_overwritten_by_hand_has_no_metadata(store, tmp_path):
    store.put("b", "a", b"ours", metadata={"source": "x"})
    (tmp_path / "store/b/a").write_text("theirs")
    assert store.stat("b", "a").metadata == {}


def test_version_1_metadata_opens_and_a_newer_one_is_refused(store, tmp_path):
    (tmp_path / "store/b/a.txt").write_text("hello")
    sidecar = tmp_path / f"store/b/.docmill-{hashlib.sha256(b'a.txt').hexdigest()}.json"
    sidecar.write_text(VERSION_1)
    assert store.stat("b", "a.txt").metadata == {"pages": "2"}
    with pytest.raises(ExtractionError, match="for itself"):
        store.get("b", sidecar.name)
    sidecar.write_text('{"version": 2}')
    with pytest.raises(ExtractionError, match="version 2"):
        store.stat("b", "a.txt")


def test_a_full_quota_concerns_only_its_bucket(store, monkeypatch):
    def over_quota(_):
        raise OSError(errno.EDQUOT, "Disk quota exceeded")

    monkeypatch.setattr(os, "fsync", over_quota)
    with pytest.raises(TransientError, match="bucket 'b': Disk quota") as caught:
        store.put("b", "a", b"x")
    assert not isinstance(caught.value, OutageError)
