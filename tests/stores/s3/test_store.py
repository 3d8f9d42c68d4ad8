import io
import json
import urllib.parse
import urllib.request
import uuid

import minio
import pytest

from docmill.core.errors import OutageError, TransientError
from docmill.stores.base import WriteConflict
from docmill.stores.s3.store import S3Store
from tests.stores.clients import s3_store, sdk
from tests.support.proxy import Proxy
from tests.support.servers import HOST, free_port


@pytest.fixture
def store(minio_server):
    return s3_store(minio_server)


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
        with pytest.raises(OutageError, match="does not respond"):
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


@pytest.mark.parametrize("header", ["Content-Disposition", "x-amz-meta-filename"])
def test_an_object_with_a_non_ascii_header_is_read(minio_server, store, bucket, header):
    key = "Mina filer/Faktura åäö+1.pdf"
    # MinIO's Python SDK refuses to send such a header, so the upload is anonymous.
    allow = {"Effect": "Allow", "Principal": "*", "Action": "s3:PutObject", "Resource": f"arn:aws:s3:::{bucket}/*"}
    sdk(minio_server).set_bucket_policy(bucket, json.dumps({"Version": "2012-10-17", "Statement": [allow]}))
    url = f"{minio_server.url}/{bucket}/{urllib.parse.quote(key)}"
    headers = {"x-amz-meta-pages": "2", header: "Faktura åäö.pdf".encode()}
    urllib.request.urlopen(urllib.request.Request(url, b"bytes", headers, method="PUT")).close()
    info = store.stat(bucket, key)
    (listed,) = store.scan(bucket)
    assert (info.size, info.etag, info.modified) == (5, listed.etag, int(listed.modified))
    assert info.metadata["pages"] == "2"
    assert store.get(bucket, key) == b"bytes"


def test_minio_accepts_the_checksum(minio_server, bucket):
    s3_store(minio_server, checksum="sha256").put(bucket, "a", b"x", if_absent=True)
    assert sdk(minio_server).get_object(bucket, "a").data == b"x"
