"""A TCP proxy on loopback that makes a network slow or faulty on demand.

with Proxy(server.port, delay_seconds=0.02) as proxy:
    ...  # connect to proxy.port
    proxy.cut()
"""

import queue
import socket
import threading
import time
from contextlib import suppress

from tests.support.servers import HOST, free_port


class Proxy:
    """`delay_seconds` is added to each round trip, as distance would: it does not limit throughput.

    It runs on threads, because an event loop's timers are too coarse for delays of a millisecond or two.
    """

    def __init__(self, target_port, *, delay_seconds=0.0):
        self.port = free_port()
        self.target_port = target_port
        self.delay_seconds = delay_seconds
        self.connections = 0  # How many were accepted so far.
        self._refusing = False
        self._closed = False
        self._forwarding = threading.Event()
        self._forwarding.set()
        self._lock = threading.Lock()
        self._sockets = set()

    def __enter__(self):
        self._listener = socket.create_server((HOST, self.port), backlog=128)
        self._acceptor = _start(self._accept)
        return self

    def __exit__(self, *_):
        self._closed = True
        self.refuse()
        self.thaw()
        socket.create_connection((HOST, self.port)).close()  # This wakes the accepting thread.
        self._acceptor.join()
        self._listener.close()

    def cut(self):
        """Drop every open connection, with whatever was on its way."""
        with self._lock:
            for each in self._sockets:
                _shut_down(each)

    def refuse(self):
        """Drop every connection, new ones too, until `admit`."""
        self._refusing = True
        self.cut()

    def admit(self):
        self._refusing = False

    def freeze(self):
        """Forward nothing until `thaw`, and tell neither side."""
        self._forwarding.clear()

    def thaw(self):
        self._forwarding.set()

    def _accept(self):
        while not self._closed:
            client, _ = self._listener.accept()
            _start(self._serve, client)

    def _serve(self, client):
        with client, suppress(OSError), socket.socket() as server:
            with self._lock:
                if self._refusing:
                    return
                server.connect((HOST, self.target_port))
                self._sockets |= {client, server}
                self.connections += 1
            try:
                for each in (client, server):
                    each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                requests = _start(self._relay, client, server)
                replies = queue.SimpleQueue()
                writer = _start(self._write_delayed, replies, client, server)
                for data in _read(server):
                    replies.put((time.monotonic() + self.delay_seconds, data))
                replies.put(None)
                writer.join()
                requests.join()
            finally:
                with self._lock:
                    self._sockets -= {client, server}

    def _relay(self, client, server):
        with suppress(OSError):
            for data in _read(client):
                self._forwarding.wait()
                server.sendall(data)
        self._forwarding.wait()
        _shut_down(server, socket.SHUT_WR)

    def _write_delayed(self, replies, client, server):
        with suppress(OSError):
            for due, data in iter(replies.get, None):
                time.sleep(max(due - time.monotonic(), 0))
                self._forwarding.wait()
                client.sendall(data)
        self._forwarding.wait()
        _shut_down(client)
        _shut_down(server)


def _start(function, *arguments):
    thread = threading.Thread(target=function, args=arguments, name="proxy", daemon=True)
    thread.start()
    return thread


def _read(source):
    with suppress(OSError):
        yield from iter(lambda: source.recv(1 << 18), b"")


def _shut_down(connection, how=socket.SHUT_RDWR):
    with suppress(OSError):
        connection.shutdown(how)
