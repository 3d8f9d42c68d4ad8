"""Serves the health routes and the metrics over HTTP."""

import json
import socket
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from docmill.core.errors import ConfigError
from docmill.runtime.service import Runtime

Reply = tuple[int, str, bytes]
"""The status, the content type and the body."""
Routes = Mapping[str, Callable[[dict[str, str]], Reply]]
"""For each path, a function of the query."""

_CLIENT_TIMEOUT_SECONDS = 10


def routes(runtime: Runtime) -> Routes:
    """Return docmill's own routes."""

    def health(deciding_member: str) -> Reply:
        state = runtime.health()
        body = {
            "alive": state.alive,
            "ready": state.ready,
            "connected": state.connected,
            "paused": state.outage is not None,
            "stalled": state.stall is not None,
            "reason": state.reason,
        }
        return 200 if body[deciding_member] else 503, "application/json", json.dumps(body).encode()

    return {
        "/health/live": lambda _: health("alive"),
        "/health/ready": lambda _: health("ready"),
        "/metrics": lambda _: (200, CONTENT_TYPE_LATEST, generate_latest()),
    }


@contextmanager
def listening(host: str, port: int, routes: Routes) -> Iterator[None]:
    """Serve the routes on a background thread for as long as the block runs. Raises ConfigError."""

    class Handler(BaseHTTPRequestHandler):
        """Answers GET and HEAD from the routes, and logs nothing."""

        timeout = _CLIENT_TIMEOUT_SECONDS

        def do_GET(self) -> None:
            path, _, query = self.path.partition("?")
            not_found = (404, "text/plain", f"The routes are {', '.join(routes)}\n".encode())
            status, content_type, body = routes[path](dict(parse_qsl(query))) if path in routes else not_found
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        do_HEAD = do_GET

        def log_message(self, format: str, *arguments: object) -> None:
            pass

    class Server(ThreadingHTTPServer):
        """Listens on IPv4 or IPv6, as the host's form says."""

        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

    try:
        server = Server((host, port), Handler)
    except OSError as error:
        raise ConfigError(
            f"Cannot listen on {host}:{port}: {error}. Choose another port, or check http_host."
        ) from error
    with server:
        threading.Thread(target=server.serve_forever, name="docmill-http", daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
