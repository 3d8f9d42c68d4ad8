import threading

import pytest

from docmill import DocmillError, StorageRef, TransientError
from docmill.core.errors import OutageError
from docmill.stores.http_datastore import HttpDataStore
from tests.stores.http_store import http_store


@pytest.fixture
def server(tmp_path):
    with http_store(tmp_path) as server:
        yield server


def test_the_requests_are_those_of_a_java_worker(server):
    store = HttpDataStore(server.url + "/")
    ref = store.write(b"x", prefix="a b")
    store.read(ref)
    store.check()
    path = f"/store/{ref.key.replace(' ', '%20')}"
    assert server.requests == [("PUT", path, "application/octet-stream"), ("GET", path, None), ("GET", "/store", None)]


def test_no_redirect_proxy_or_key_leads_to_another_host(server, tmp_path, monkeypatch):
    with http_store(tmp_path) as other:
        monkeypatch.setenv("http_proxy", other.url)
        server.intercept = lambda handler: handler.reply(307, Location=f"{other.url}/a")
        for key in ("a", f"{other.url}/a", other.url.removeprefix("http:")):
            with pytest.raises(TransientError, match="Redirects are not followed"):
                HttpDataStore(server.url).read(StorageRef(key))
        assert (len(server.requests), other.requests) == (3, [])


@pytest.mark.parametrize(("status", "kind"), [(503, TransientError), (507, OutageError), (413, DocmillError)])
def test_a_refused_write_is_retried_only_if_that_can_help(server, status, kind):
    server.intercept = lambda handler: handler.reply(status)
    with pytest.raises(DocmillError, match=f"HTTP status {status}") as caught:
        HttpDataStore(server.url).write(b"x")
    assert type(caught.value) is kind


def test_a_body_that_breaks_off_is_not_returned(server):
    server.intercept = lambda handler: handler.reply(200, b"half", **{"Content-Length": 8})
    with pytest.raises(TransientError, match="IncompleteRead"):
        HttpDataStore(server.url).read(StorageRef("a"))


def test_a_silent_server_times_out(server):
    done = threading.Event()
    server.intercept = lambda _: done.wait()
    try:
        with pytest.raises(TransientError, match="timed out"):
            HttpDataStore(server.url, read_timeout_seconds=0.05).check()
    finally:
        done.set()
