"""The peers of a CAF worker: a job service, and a plain RabbitMQ client."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode

import pika

from tests.support.running import fetch, wait_for


@contextmanager
def job_service():
    """A server that replies with what its URL asks for: `server.url(body, status=200, **headers)`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked = dict(parse_qsl(self.path.partition("?")[2]))
            server.calls.append(self.path)
            self.send_response(int(asked.pop("status")))
            body = asked.pop("body", "").encode()
            for name, value in asked.items():
                self.send_header(name.replace("_", "-"), value)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.calls = []
        server.host = f"127.0.0.1:{server.server_port}"
        server.url = lambda body, status=200, **headers: (
            f"http://{server.host}/job?{urlencode({'body': body, 'status': status, **headers})}"
        )
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def get(port, path):
    """The status and JSON of a route on loopback, or (None, None) while nothing listens."""
    status, text = fetch(port, path)
    return status, json.loads(text or "null")


class Queues:
    """Declares and publishes as Java workers do."""

    def __init__(self, port):
        self._connection = pika.BlockingConnection(pika.ConnectionParameters("127.0.0.1", port, heartbeat=0))
        self.channel = self._connection.channel()
        self.channel.confirm_delivery()

    def declare(self, queue):
        return self.channel.queue_declare(queue, durable=True, arguments={"x-queue-type": "quorum"}).method

    def put(self, queue, body):
        self.declare(queue)
        self.channel.basic_publish("", queue, body, pika.BasicProperties("text/plain", delivery_mode=2))

    def take(self, queue):
        """The next message's properties and body, when it comes."""
        self.declare(queue)
        return wait_for(lambda: (got := self.channel.basic_get(queue, auto_ack=True))[0] and got[1:])

    def close(self):
        self._connection.close()
