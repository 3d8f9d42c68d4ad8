"""A server for CAF's HTTP data store, which keeps its files in a folder."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

BASE = "/store"


@contextmanager
def http_store(folder):
    """Yield the server, with its `url` and `requests`. If `intercept` is set, it gets the handler and replies."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests.append((self.command, self.path, self.headers.get("Content-Type")))
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            path = folder / unquote(self.path).removeprefix(BASE).lstrip("/")
            if server.intercept:
                server.intercept(self)
            elif self.path == BASE:
                self.reply(200)
            elif self.command == "PUT":
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(body)
                self.reply(201)
            elif path.is_file():
                self.reply(200, path.read_bytes())
            else:
                self.reply(404)

        do_PUT = do_GET

        def reply(self, status, body=b"", **headers):
            self.send_response(status)
            for name, value in ({"Content-Length": len(body)} | headers).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}{BASE}"
        server.requests = []
        server.intercept = None
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
