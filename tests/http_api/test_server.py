"""docmill's own route, the limits, the token and the stop."""

import gzip
import re
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.parse import urlsplit

import pytest

from tests.http_api.conftest import running_server
from tests.support.files import image_file, locked_pdf, slow_pdf, text_pdf
from tests.support.running import docmill, wait_for


def test_text_markdown_and_json(server):
    data = text_pdf("one", "two *")
    assert server.url.startswith("http://127.0.0.1:")
    assert server.client.post("/extract", content=data).text == "one\n\ftwo *\n"
    assert "two \\*" in server.client.post("/extract?format=markdown", content=data).text
    details = server.client.post("/extract?format=json&pages=2", files={"file": ("å.pdf", data)}).json()
    assert (details["file"], [page["number"] for page in details["pages"]]) == ("å.pdf", [2])
    assert (
        "Total" in server.client.post("/extract", content=locked_pdf(), headers={"X-Docmill-Password": "secret"}).text
    )


def test_a_scan_is_read_and_its_warnings_are_counted(server):
    assert "harbor" in server.client.post("/extract", content=image_file("garden harbor")).text
    assert server.client.post("/extract", content=image_file(" ")).headers["X-Docmill-Warnings"] == "1"


@pytest.mark.parametrize(
    ("query", "request_options", "status", "code"),
    [
        ("", lambda: {"content": bytes(range(32))}, 415, "UNSUPPORTED_TYPE"),
        ("", lambda: {"content": b""}, 422, "EMPTY_FILE"),
        ("", lambda: {"content": locked_pdf()}, 422, "PASSWORD_PROTECTED"),
        ("", lambda: {"content": b"x" * 1_000_001}, 413, "FILE_TOO_LARGE"),
        ("", lambda: {"content": b"x" * 3_000_000}, 413, "FILE_TOO_LARGE"),
        ("", lambda: {"content": iter([b"x" * 100_000] * 30)}, 413, "FILE_TOO_LARGE"),
        ("", lambda: {"files": {"file": ("a", b"x" * 1_000_001)}}, 413, "FILE_TOO_LARGE"),
        (
            "",
            lambda: {"content": gzip.compress(bytes(50_000_000)), "headers": {"Content-Encoding": "gzip"}},
            413,
            "FILE_TOO_LARGE",
        ),
        ("", lambda: {"content": b"plain", "headers": {"Content-Encoding": "gzip"}}, 400, "BAD_REQUEST"),
        (
            "",
            lambda: {"content": b"x", "headers": {"Content-Type": "multipart/form-data; boundary=b"}},
            400,
            "BAD_REQUEST",
        ),
        ("?url=http://127.0.0.1/", dict, 400, "BAD_REQUEST"),
        ("?format=doc", dict, 400, "BAD_OPTION"),
        ("?lang=sv%0d%0aX:%20y", dict, 400, "BAD_OPTION"),
        ("?timeout_seconds=1", lambda: {"content": slow_pdf()}, 422, "DOCUMENT_TIMEOUT"),
    ],
)
def test_a_refusal_has_a_status_a_code_and_a_message(server, query, request_options, status, code):
    response = server.client.post(f"/extract{query}", **request_options())
    assert (response.status_code, response.json()["code"], response.headers["X-Docmill-Error-Code"]) == (
        status,
        code,
        code,
    )
    assert response.json()["message"].endswith(".")


def test_the_openapi_page_describes_every_parameter_and_loads_nothing(server):
    page = server.client.get("/docs")
    parameters = server.client.get("/openapi.json").json()["paths"]["/extract"]["post"]["parameters"]
    assert {"format", "lang", "pages"} <= {each["name"] for each in parameters if f"<td>{each['name']}<" in page.text}
    assert re.findall(r'(?:src|href)="([^"]*)"', page.text) == ["openapi.json"]
    assert "default-src 'none'" in page.headers["Content-Security-Policy"]


def begin_upload(server, sent):
    """Open a request that sends only a part of its body."""
    address = urlsplit(server.url)
    connection = socket.create_connection((address.hostname, address.port))
    connection.sendall(b"PUT /tika HTTP/1.1\r\nHost: x\r\nContent-Length: 9000\r\n\r\n" + b"x" * sent)
    return closing(connection)


def test_a_busy_server_answers_429_and_recovers(tmp_path):
    with running_server(tmp_path, http_max_requests=2, http_max_buffered_bytes=5000) as server:

        def status(data):
            return server.client.put("/tika", content=data).status_code

        with begin_upload(server, 4000):
            wait_for(lambda: status(text_pdf("one").ljust(2000)) == 429)
            assert status(b"") == 422
            with begin_upload(server, 0):
                wait_for(lambda: status(b"") == 429)
                assert server.client.put("/tika").headers["Retry-After"]
                assert server.client.get("/health/ready").status_code == 200
        wait_for(lambda: "docmill_http_in_flight 0.0" in server.client.get("/metrics").text)
        assert status(text_pdf("one").ljust(6000)) == 200
        assert 'docmill_http_requests_total{status="429"}' in server.client.get("/metrics").text


def test_a_token_guards_all_but_health_and_is_never_logged(tmp_path):
    with running_server(tmp_path, http_token="s3cret") as server:
        for headers in (
            {},
            {"Authorization": "Bearer s3cre"},
            {"Authorization": "Basic !"},
            {"Authorization": "s3cret"},
        ):
            assert server.client.put("/tika", content=text_pdf("one"), headers=headers).status_code == 401
        assert server.client.get("/version", headers={"Authorization": "Bearer s3cret"}).status_code == 200
        assert server.client.get("/version", auth=("anyone", "s3cret")).status_code == 200
        assert server.client.get("/health/live").status_code == 200
    assert "s3cret" not in server.log.read_text()


def test_sigterm_ends_the_server_though_a_file_never_ends(tmp_path):
    with running_server(tmp_path, stop_timeout_seconds=1) as server, ThreadPoolExecutor() as threads:
        threads.submit(server.client.put, "/tika", content=slow_pdf())
        wait_for(lambda: "docmill_http_in_flight 1.0" in server.client.get("/metrics").text)
        server.process.terminate()
        assert server.process.wait(30) == 0


def test_a_port_that_is_taken_is_a_clear_error(server, tmp_path):
    done = docmill("http", "--port", urlsplit(server.url).port, cwd=tmp_path)
    assert (done.returncode, "Choose another --port" in done.stderr) == (2, True)
