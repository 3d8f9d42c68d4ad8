"""What every store promises."""

import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from docmill.core.errors import ExtractionError
from docmill.stores.base import ObjectNotFound, WriteConflict


@pytest.mark.parametrize("data", [b"", bytes(range(256)), b"x" * (6 << 20)], ids=["empty", "binary", "large"])
def test_bytes_come_back_exactly(store, bucket, data):
    store.put(bucket, "a/b.bin", data)
    with store.open(bucket, "a/b.bin") as download:
        assert download.info.size == len(data)
        assert abs(download.info.modified - time.time()) < 60
        assert download.read() == data


def test_a_missing_object_or_bucket_is_missing(store, bucket):
    store.put(bucket, "folder/file", b"x")
    for address in [(bucket, "nothing"), (bucket, "folder"), (bucket, "folder/file/below"), ("boost.app.none", "a")]:
        assert store.stat(*address) is None
        with pytest.raises(ObjectNotFound):
            store.get(*address)


def test_metadata_belongs_to_the_bytes_it_came_with(store, bucket):
    store.put(bucket, "a.txt", b"one", metadata={"docmill-pages": "1"})
    first = store.stat(bucket, "a.txt")
    store.put(bucket, "a.txt", b"two", metadata={"docmill-pages": "2"})
    second = store.stat(bucket, "a.txt")
    store.put(bucket, "a.txt", b"two")
    assert (first.metadata, second.metadata) == ({"docmill-pages": "1"}, {"docmill-pages": "2"})
    assert first.etag != second.etag
    assert store.stat(bucket, "a.txt").metadata == {}


def test_a_write_on_condition_is_refused_when_the_object_has_changed(store, bucket):
    store.put(bucket, "a", b"one", if_absent=True)
    seen = store.stat(bucket, "a").etag
    with pytest.raises(WriteConflict):
        store.put(bucket, "a", b"two", if_absent=True)
    store.put(bucket, "a", b"two", if_etag=seen)
    with pytest.raises(WriteConflict):
        store.put(bucket, "a", b"six", if_etag=seen)
    assert store.get(bucket, "a") == b"two"


def test_one_of_many_writers_at_once_wins(store, bucket):
    def write(number):
        try:
            store.put(bucket, "a", b"%d" % number, metadata={"writer": str(number)}, if_absent=True)
        except WriteConflict:
            return None
        return number

    with ThreadPoolExecutor(8) as threads:
        (winner,) = [number for number in threads.map(write, range(8)) if number is not None]
    assert store.get(bucket, "a") == b"%d" % winner
    assert store.stat(bucket, "a").metadata == {"writer": str(winner)}


def test_deleting_twice_is_harmless(store, bucket):
    store.put(bucket, "a", b"x", metadata={"a": "b"})
    store.delete(bucket, "a")
    store.delete(bucket, "a")
    assert list(store.scan(bucket)) == []


def test_a_scan_gives_the_keys_that_continue_a_prefix(store, bucket):
    keys = ["a.pdf", "d/.pdf", "d/a", "d/a (2).pdf", "d/a.b/c", "d/a.pdf", "d/a.png", "d/ab.pdf", "e/a.pdf"]
    for key in keys:
        store.put(bucket, key, b"x", metadata={"a": "b"})
    for prefix in ["", "a.", "d/", "d/.", "d/a", "d/a.", "none/"]:
        expected = [key for key in keys if key.startswith(prefix) and key != prefix]
        assert sorted(info.key for info in store.scan(bucket, prefix)) == expected


def test_a_healthy_store_lists_its_buckets(store, bucket):
    store.check()
    store.make_bucket(bucket)
    assert bucket in store.buckets()


@pytest.mark.parametrize(
    "key", ["", "/a", "a/", "a//b", "./a", "../other/a", "a/../../other/a", "a\x00", "a\nb", "\ud800", "a/" * 600 + "a"]
)
def test_a_key_that_would_be_altered_is_refused(store, bucket, key):
    for call in (store.stat, store.get, store.delete, lambda *address: store.put(*address, b"x")):
        with pytest.raises(ExtractionError) as caught:
            call(bucket, key)
        assert caught.value.code == "BAD_KEY"


def test_a_name_too_long_for_the_store_is_refused(store, bucket):
    with pytest.raises(ExtractionError, match="cannot be used"):
        store.get(bucket, "a" * 256)


@pytest.mark.parametrize("name", ["", ".", "..", "a/b", "boost.app.a/../b", "a?b", "a b", "a%2Fb", "a\n"])
def test_a_bucket_is_one_plain_name(store, name):
    with pytest.raises(ExtractionError) as caught:
        store.get(name, "a")
    assert caught.value.code == "BAD_BUCKET"


_PIECES = st.sampled_from(["/", ".", "..", "%2F", "%2e", "\\", " ", "+", "?", "#", "&", "å", "a\u030a", "a", "*", "~"])


@given(tail=st.lists(_PIECES | st.text(max_size=3), max_size=6).map("".join))
@example(tail="%2e%2e/x")
@example(tail="a ")
def test_any_key_is_taken_literally_or_refused(store, bucket, tail):
    folder = uuid.uuid4().hex
    key = f"{folder}/{tail}"
    try:
        store.put(bucket, key, b"mine")
    except ExtractionError as error:
        assert error.code == "BAD_KEY"
        assert list(store.scan(bucket, f"{folder}/")) == []
    else:
        assert store.get(bucket, key) == b"mine"
        assert [info.key for info in store.scan(bucket, f"{folder}/")] == [key]
