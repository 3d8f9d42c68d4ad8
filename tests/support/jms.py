"""A real Qpid JMS client, as the Java service's producers and consumers use it.

A message is a dict of `kind`, `body`, `durable`, `correlation_id`, `reply_to`, and its properties under their
Java types, such as `String:tenantUUID`. Every value is text.
"""

import subprocess
from pathlib import Path
from urllib.parse import parse_qsl, urlencode

from tests.support.java import classpath, compile_java, java_command

QPID_JMS = "org.apache.qpid:qpid-jms-client:2.7.0"


class Jms:
    """A Java process that sends and receives messages on request."""

    def __init__(self, url):
        class_path = compile_java([Path(__file__).with_name("jvm") / "JmsClient.java"], classpath(QPID_JMS))
        self._command = java_command(class_path, "JmsClient", url)

    def __enter__(self):
        self._process = subprocess.Popen(self._command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.communicate()

    def send(self, queue, body, fields=(), *, kind="TextMessage"):
        self._request({"queue": queue, "kind": kind, "body": body, **dict(fields)})

    def receive(self, queue, selector="", *, seconds=60):
        """Return the next message that the selector lets through, or None if none comes in time."""
        return self._request({"queue": queue, "selector": selector, "milliseconds": int(1000 * seconds)}) or None

    def _request(self, request):
        print(urlencode(request), file=self._process.stdin, flush=True)
        if not (reply := self._process.stdout.readline()):
            raise RuntimeError("The JMS client has ended: see its error output.")
        return dict(parse_qsl(reply.strip(), keep_blank_values=True))
