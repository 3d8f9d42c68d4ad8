import io
import json
import ssl
import threading
import uuid
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import minio
import pytest
import trustme

from docmill.core.errors import OutageError, TransientError
from docmill.stores.base import WriteConflict
from docmill.stores.s3 import S3Store
from tests.stores.clients import s3_store, sdk
from tests.support.proxy import Proxy
from tests.support.servers import HOST, free_port


@pytest.fixture
def store(minio_server):
    return s3_store(minio_server)


@contextmanager
def stand_in(answer, context=None):
    """A server for what MinIO cannot be made to do. `answer` is given each request's handler."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            with suppress(OSError):
                answer(self)

        do_PUT = do_GET

    with ThreadingHTTPServer((HOST, 0), Handler) as server:
        if context:
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"{'https' if context else 'http'}://{HOST}:{server.server_port}"
        server.shutdown()


def respond(request, status, body=b"", length=None):
    request.send_response(status)
    request.send_header("Content-Length", str(length or len(body)))
    request.end_headers()
    request.wfile.write(body)


@pytest.mark.parametrize("key", ["Mina filer/År 2025.pdf", "a+b%20c?d#e&f=g.pdf", "a\\b", "[x]{y}*~^|<>\"'`"])
def test_another_client_sees_the_same_keys(minio_server, store, bucket, key):
    sdk(minio_server).put_object(bucket, key, io.BytesIO(b"theirs"), 6)
    assert store.get(bucket, key) == b"theirs"
    store.put(bucket, key, b"ours", content_type="text/plain")
    assert [item.object_name for item in sdk(minio_server).list_objects(bucket, recursive=True)] == [key]
    assert sdk(minio_server).stat_object(bucket, key).content_type == "text/plain"


def test_a_store_that_is_down_is_an_outage(minio_server):
    store = s3_store(minio_server, port=free_port())
    with pytest.raises(TransientError, match="refused"):
        store.get("bucket", "a")
    with pytest.raises(OutageError, match=r"refused.*s3_endpoint"):
        store.check()


@pytest.mark.parametrize("keys", [("nobody", "hunter2hunter2"), ("docmill", "hunter2hunter2")])
def test_bad_keys_are_an_outage(minio_server, keys):
    with pytest.raises(OutageError, match="s3_secret_key") as caught:
        s3_store(minio_server, keys=keys).check()
    assert "hunter2" not in str(caught.value)


def test_one_forbidden_bucket_is_no_outage(minio_server, bucket, tmp_path):
    root = minio.credentials.StaticProvider(minio_server.access_key, minio_server.secret_key)
    admin = minio.MinioAdmin(endpoint=f"{HOST}:{minio_server.port}", credentials=root, secure=False)
    keys = (uuid.uuid4().hex[:12], "a-secret-for-tests")
    allow = {"Effect": "Allow", "Action": ["s3:GetObject"], "Resource": ["arn:aws:s3:::another/*"]}
    (tmp_path / "policy").write_text(json.dumps({"Version": "2012-10-17", "Statement": [allow]}))
    admin.add_service_account(access_key=keys[0], secret_key=keys[1], policy_file=tmp_path / "policy")
    store = s3_store(minio_server, keys=keys)
    with pytest.raises(TransientError, match="denied") as caught:
        store.get(bucket, "non-2xx status code: 507 <Code>KeyTooLongError</Code>")
    assert not isinstance(caught.value, OutageError)
    store.check()


def test_aws_variables_change_nothing(minio_server, bucket, monkeypatch):
    elsewhere = f"http://{HOST}:{free_port()}"
    for name in ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "AWS_METADATA_ENDPOINT"):
        monkeypatch.setenv(name, elsewhere)
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"):
        monkeypatch.setenv(name, "stale")
    s3_store(minio_server).put(bucket, "a", b"x")
    assert sdk(minio_server).get_object(bucket, "a").data == b"x"


def test_ambient_credentials_are_taken_when_asked_for(minio_server, bucket, monkeypatch):
    monkeypatch.setenv("AWS_METADATA_ENDPOINT", f"http://{HOST}:{free_port()}")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", minio_server.access_key)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", minio_server.secret_key)
    monkeypatch.delenv("AWS_SESSION_TOKEN", raising=False)
    S3Store(minio_server.url, keys=None).put(bucket, "a", b"x")
    assert sdk(minio_server).get_object(bucket, "a").data == b"x"


def test_a_silent_store_times_out(minio_server, bucket):
    with Proxy(minio_server.port) as proxy:
        proxy.freeze()
        store = s3_store(minio_server, port=proxy.port, download_timeout_seconds=0.2, upload_timeout_seconds=0.3)
        with pytest.raises(TransientError, match="download_timeout_seconds"):
            store.get(bucket, "a")
        with pytest.raises(TransientError, match="upload_timeout_seconds"):
            store.put(bucket, "a", b"x")
        with pytest.raises(OutageError, match="does not answer"):
            store.check()


def test_the_size_is_known_first_and_the_time_limit_is_for_the_whole_download():
    done = threading.Event()

    def trickle(request):
        respond(request, 200, length=1 << 20)
        while not done.wait(0.02):
            request.wfile.write(b"x")

    with stand_in(trickle) as url, S3Store(url, keys=("a", "b"), download_timeout_seconds=1).open("b", "a") as download:
        assert download.info.size == 1 << 20
        with pytest.raises(TransientError, match="download_timeout_seconds"):
            download.read()
        done.set()


def test_a_download_that_is_cut_short_gives_no_bytes():
    with stand_in(lambda request: respond(request, 200, b"half", length=8)) as url, pytest.raises(TransientError):
        S3Store(url, keys=("a", "b")).get("b", "a")


def test_a_full_store_is_an_outage():
    full = b"<Error><Code>XMinioStorageFull</Code></Error>"
    with stand_in(lambda request: respond(request, 507, full)) as url, pytest.raises(OutageError, match="full"):
        S3Store(url, keys=("a", "b")).put("b", "a", b"x")


@pytest.mark.parametrize(
    ("host", "trusted", "works"), [(HOST, True, True), (HOST, False, False), ("a.test", True, False)]
)
def test_tls_needs_the_right_ca_and_host(host, trusted, works):
    authority = trustme.CA()
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(host).configure_cert(context)
    with stand_in(lambda request: respond(request, 200, b"x"), context) as url:
        store = S3Store(url, keys=("a", "b"), ca_certificates=authority.cert_pem.bytes() if trusted else None)
        if works:
            assert store.get("b", "a") == b"x"
        else:
            with pytest.raises(OutageError, match=r"InvalidCertificate.*s3_ca_file"):
                store.check()


def test_a_refused_write_does_not_spoil_the_next_request(store, bucket):
    for _ in range(20):
        store.put(bucket, "a", b"x", if_absent=True)
        for after in (
            lambda: store.stat(bucket, "a"),
            lambda: store.put(bucket, "a", b"x"),
            lambda: store.delete(bucket, "a"),
        ):
            with pytest.raises(WriteConflict):
                store.put(bucket, "a", b"y", if_absent=True)
            after()
