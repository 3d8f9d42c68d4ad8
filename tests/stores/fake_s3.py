"""An S3 server in memory, for the behaviour of other stores that MinIO cannot be made to show."""

import hashlib
import threading
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

from docmill.stores.s3.store import S3Store
from tests.support.servers import HOST

BUCKET = "boost.app.a"


class FakeS3(ThreadingHTTPServer):
    """Set `intercept` to a function of the request. It returns true if it has handled the request itself."""

    request_queue_size = 128

    def __init__(self, tls=None):
        super().__init__((HOST, 0), Request)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://{HOST}:{self.server_port}"
        self.settings = {"s3_endpoint": self.url, "s3_access_key": "a", "s3_secret_key": "b"}
        self.objects = {}
        self.intercept = lambda request: False
        self.closing = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """Clients close connections early in many of these tests."""

    def client(self, **options):
        return S3Store(self.url, keys=("a", "b"), **options)

    def add(self, path, body, headers=()):
        self.objects[path] = (body, {"ETag": f'"{hashlib.md5(body).hexdigest()}"', **dict(headers)})


class Request(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def respond(self, status, body=b"", headers=()):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **dict(headers)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)
        return True

    def fail(self, status, code):
        return self.respond(status, f"<Error><Code>{code}</Code></Error>".encode())

    def hang(self):
        self.close_connection = True
        return self.server.closing.wait()

    def serve(self):
        self.path = unquote(urlsplit(self.path).path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        objects = self.server.objects
        if self.server.intercept(self):
            return
        if self.path == "/":
            self.list_buckets()
        elif self.command == "PUT":
            self.upload(body)
        elif self.command == "DELETE":
            objects.pop(self.path, None)
            self.respond(204)
        elif self.path in objects:
            data, headers = objects[self.path]
            self.respond(200, data, {"Last-Modified": formatdate(0, usegmt=True), **headers})
        else:
            self.fail(404, "NoSuchKey")

    do_GET = serve
    do_HEAD = serve
    do_PUT = serve
    do_POST = serve
    do_DELETE = serve

    def list_buckets(self):
        """The list is chunked, as Ceph's is."""
        listing = f"<Buckets><Bucket><Name>{BUCKET}</Name></Bucket></Buckets>".encode()
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        self.wfile.write(b"%x\r\n%b\r\n0\r\n\r\n" % (len(listing), listing))

    def upload(self, body):
        old = self.server.objects.get(self.path)
        etag = old[1]["ETag"].strip('"') if old else ""
        if ("If-None-Match" in self.headers and old) or self.headers.get("If-Match", etag).strip('"') != etag:
            self.fail(412, "PreconditionFailed")
            return
        metadata = [(name, value) for name, value in self.headers.items() if name.startswith("x-amz-meta-")]
        self.server.add(self.path, body, metadata)
        self.respond(200, headers={"ETag": self.server.objects[self.path][1]["ETag"]})


def refuse_quoted_etags(request):
    return '"' in request.headers.get("If-Match", "") and request.fail(412, "PreconditionFailed")


def refuse_conditional_writes(request):
    conditional = "If-Match" in request.headers or "If-None-Match" in request.headers
    return conditional and request.fail(501, "NotImplemented")


def require_checksums(request):
    missing = request.command == "PUT" and "x-amz-checksum-sha256" not in request.headers
    return missing and request.fail(400, "InvalidRequest")


def ignore_conditions(request):
    del request.headers["If-Match"]
    del request.headers["If-None-Match"]
