"""How other S3 servers, proxies and failing buckets behave, imitated by a fake server."""

import ssl
import threading
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, suppress

import pytest
import trustme

from docmill.core.errors import OutageError, SuspectedOutageError, TransientError
from docmill.stores.base import StoreTimeout, WriteConflict
from docmill.stores.s3 import full_buckets, slow_buckets
from tests.stores.fake_s3 import FakeS3, refuse_conditional_writes, refuse_quoted_etags, require_checksums
from tests.support.servers import HOST

NON_ASCII_HEADER = {"x-amz-meta-name": "åäö".encode().decode("latin-1")}
BOTH_CLIENTS = pytest.mark.parametrize("headers", [{}, NON_ASCII_HEADER], ids=["obstore", "presigned"])


@pytest.fixture
def server():
    with FakeS3() as server:
        yield server


@BOTH_CLIENTS
def test_the_size_is_known_first_and_the_time_limit_is_for_the_whole_download(server, headers):
    def trickle(request):
        request.respond(200, headers={"Content-Length": 1 << 20, **headers})
        while not server.closing.wait(0.02):
            request.wfile.write(b"x")

    server.intercept = trickle
    with server.client(download_timeout_seconds=1).open("b", "a") as download:
        assert download.info.size == 1 << 20
        with pytest.raises(TransientError, match="download_timeout_seconds"):
            download.read()


@BOTH_CLIENTS
def test_a_download_that_is_cut_short_gives_no_bytes(server, headers):
    server.intercept = lambda request: request.respond(
        200, b"half", {"Content-Length": 8, "Connection": "close", **headers}
    )
    with pytest.raises(TransientError, match="Downloading"):
        server.client().get("b", "a")


@BOTH_CLIENTS
@pytest.mark.parametrize(
    ("host", "trusted", "works"), [(HOST, True, True), (HOST, False, False), ("a.test", True, False)]
)
def test_tls_needs_the_right_ca_and_host(host, trusted, works, headers):
    authority = trustme.CA()
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(host).configure_cert(context)
    with FakeS3(context) as server:
        server.add("/b/a", b"x", headers)
        store = server.client(ca_certificates=authority.cert_pem.bytes() if trusted else None)
        if works:
            assert store.get("b", "a") == b"x"
        else:
            with pytest.raises(OutageError, match=r"InvalidCertificate.*s3_ca_file"):
                store.check()
            with pytest.raises(TransientError):
                store.buckets()


@pytest.mark.parametrize(
    ("intercept", "options"),
    [
        (refuse_quoted_etags, {}),
        (refuse_conditional_writes, {"conditional_writes": False}),
        (require_checksums, {"checksum": "sha256"}),
    ],
)
def test_conditions_hold_on_stores_with_their_own_rules_for_writes(server, intercept, options):
    server.intercept = intercept
    store = server.client(**options)
    store.put("b", "a", b"one", if_absent=True)
    etag = store.stat("b", "a").etag
    store.put("b", "a", b"two", if_etag=etag)
    for condition in ({"if_absent": True}, {"if_etag": etag}):
        with pytest.raises(WriteConflict):
            store.put("b", "a", b"six", **condition)
    assert store.get("b", "a") == b"two"


@pytest.mark.parametrize(
    ("status", "code", "message"),
    [
        (403, "InvalidObjectState", "archived. Restore it"),
        (403, "AccessDenied", "was denied"),
        (301, "PermanentRedirect", "another region.*s3_region"),
        (400, "AuthorizationHeaderMalformed", "another region.*s3_region"),
        (403, "QuotaExceeded", "quota"),
        (400, "XMinioAdminBucketQuotaExceeded", "quota"),
        (507, "XMinioStorageFull", "is full"),
    ],
)
def test_one_buckets_error_names_its_cause_and_is_no_outage(server, status, code, message):
    server.intercept = lambda request: request.path.startswith("/b/") and request.fail(status, code)
    store = server.client()
    for call in [lambda: store.get("b", "a")] + 4 * [lambda: store.put("b", "a", b"x")]:
        with pytest.raises(TransientError, match=message) as caught:
            call()
        assert not isinstance(caught.value, OutageError)
    store.check()


def test_the_store_is_full_only_when_several_buckets_are_and_no_write_succeeds(server):
    def is_outage(bucket):
        with pytest.raises(TransientError, match="full") as caught:
            store.put(bucket, "a", b"x")
        return isinstance(caught.value, OutageError)

    server.intercept = lambda request: "full" in request.path and request.fail(507, "XMinioStorageFull")
    store = server.client()
    assert [is_outage(f"full{number}") for number in (1, 2, 1, 3, 1)] == [False, False, False, True, True]
    store.put("other", "a", b"x")
    assert not is_outage("full3")


@pytest.mark.parametrize(
    ("root_status", "bucket_response", "healthy"),
    [
        (403, (404, "NoSuchBucket"), True),
        (404, (403, "AccessDenied"), True),
        (403, (403, ""), True),
        (403, (502, ""), False),
        (403, (403, "InvalidAccessKeyId"), False),
        (404, (404, ""), False),
    ],
)
def test_behind_a_proxy_that_blocks_the_root_a_bucket_decides_health(server, root_status, bucket_response, healthy):
    server.intercept = lambda request: (
        request.respond(root_status, b"<html>") if request.path == "/" else request.fail(*bucket_response)
    )
    if healthy:
        server.client().check()
    else:
        with pytest.raises(OutageError):
            server.client().check()


def test_a_bucket_that_is_slow_but_responds_is_not_limited(server, monkeypatch):
    monkeypatch.setattr(slow_buckets, "SLOW_SECONDS", 0.1)
    server.add("/b/a", b"x")
    server.intercept = lambda _: time.sleep(0.2)
    store = server.client()
    assert store.get("b", "a") == b"x"
    with ThreadPoolExecutor(12) as threads:
        assert list(threads.map(store.get, "b" * 12, "a" * 12)) == [b"x"] * 12


def test_a_507_costs_a_retry_only_while_another_bucket_takes_writes(server, monkeypatch):
    def error_of(bucket):
        with pytest.raises(TransientError, match="full") as caught:
            store.put(bucket, "a", b"x")
        return type(caught.value)

    full = {"a"}
    server.intercept = lambda request: request.path.split("/")[1] in full and request.fail(507, "XMinioStorageFull")
    store = server.client()
    store.put("b", "before", b"x")
    assert [error_of("a"), error_of("a")] == [SuspectedOutageError] * 2
    store.put("b", "meanwhile", b"x")
    assert [error_of("a"), error_of("a")] == [TransientError] * 2
    with monkeypatch.context() as later:
        later.setattr(full_buckets, "RECENT_WRITE_SECONDS", 0)
        assert error_of("a") is SuspectedOutageError
    full.add("b")
    assert [error_of("b"), error_of("a")] == [SuspectedOutageError] * 2


def test_a_short_freeze_of_the_store_costs_no_retry(server, monkeypatch):
    monkeypatch.setattr(slow_buckets, "SLOW_SECONDS", 0.1)
    thawed = threading.Event()
    server.add("/b/a", b"x")
    server.intercept = lambda _: not thawed.wait(60)
    store = server.client()
    with ThreadPoolExecutor(slow_buckets.MAX_WAITING_REQUESTS + 1) as threads:
        requests = [threads.submit(store.get, "b", "a") for _ in range(slow_buckets.MAX_WAITING_REQUESTS + 1)]
        refused = next(as_completed(requests))
        thawed.set()
    assert isinstance(refused.exception(), SuspectedOutageError)
    assert {request.result() for request in requests if request is not refused} == {b"x"}


def test_a_refused_request_costs_a_retry_only_if_its_bucket_has_timed_out_and_is_silent_again(monkeypatch):
    def refusal():
        with pytest.raises(StoreTimeout) as caught, buckets.waiting_for("b", "Opening"):
            pass
        return type(caught.value)

    buckets = slow_buckets.SlowBuckets()
    with suppress(StoreTimeout), buckets.waiting_for("b", "Opening"):
        raise StoreTimeout
    with ExitStack() as waiting:
        for _ in range(slow_buckets.MAX_WAITING_REQUESTS):
            waiting.enter_context(buckets.waiting_for("b", "Opening"))
        assert refusal() is slow_buckets.BucketBusy
        monkeypatch.setattr(slow_buckets, "SLOW_SECONDS", 0)
        assert refusal() is StoreTimeout


def test_a_download_that_stalls_is_started_again(server, monkeypatch):
    def stall_once(request):
        server.intercept = lambda _: False
        request.respond(200, b"ha", {**server.objects["/b/a"][1], "Content-Length": 6})
        return request.hang()

    monkeypatch.setattr(slow_buckets, "SLOW_SECONDS", 0.5)
    server.add("/b/a", b"halves")
    server.intercept = stall_once
    assert server.client().get("b", "a") == b"halves"
