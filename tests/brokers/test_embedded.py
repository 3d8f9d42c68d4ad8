"""What is particular to the embedded queue: its file, its processes and its disk."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from docmill.brokers import open_broker
from docmill.brokers.base import Message
from docmill.brokers.callbacks import publish_future
from docmill.core.errors import ConfigError, MessageTooLargeError
from tests.brokers.helpers import (
    TIMEOUT_SECONDS,
    BrokerFixtures,
    BrokerUnderTest,
    Collector,
    bodies,
    drain,
    numbered,
    send,
)

PRELUDE = """
import os, queue, sys
from docmill.brokers import open_broker
from docmill.brokers.callbacks import publish_future
from docmill.brokers.base import Message
broker = open_broker(sys.argv[1])
broker.connect(30)
"""
PUBLISH_FOR_EVER = """
for number in range(10**6):
    body = f"{os.getpid()}.{number}"
    publish_future(broker, "queue", Message(body.encode())).result()
    print(body, flush=True)
"""
FILL_THE_DISK = """
import resource, time
from docmill.core.errors import BrokerUnavailableError
collector = queue.SimpleQueue()
publish_future(broker, "held", Message(b"acked while full")).result()
broker.consume("held", collector.put, prefetch=1)
held = collector.get()
hard = resource.getrlimit(resource.RLIMIT_FSIZE)[1]
resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, hard))
stored = 0
while not (error := publish_future(broker, "queue", Message(b"%d" % stored + b" " * 20_000)).exception()):
    stored += 1
assert type(error) is BrokerUnavailableError and "has room" in str(error), error
assert "has room" in broker.problem
resource.setrlimit(resource.RLIMIT_FSIZE, (0, hard))
held.ack()
assert publish_future(broker, "queue", Message(b"no room")).exception()
assert broker.connected and broker.problem
resource.setrlimit(resource.RLIMIT_FSIZE, (hard, hard))
while broker.problem:
    time.sleep(0.01)
publish_future(broker, "queue", Message(b"%d" % stored)).result()
print(stored + 1, flush=True)
os._exit(0)
"""
FILL_AND_WAIT = """
import resource, time
hard = resource.getrlimit(resource.RLIMIT_FSIZE)[1]
resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, hard))
assert publish_future(broker, "queue", Message(bytes(1_000_000))).exception()
for _ in range(2):
    broker.depth("queue")
    assert broker.problem
resource.setrlimit(resource.RLIMIT_FSIZE, (hard, hard))
while broker.problem:
    time.sleep(0.01)
assert broker.depth("queue") == 0
"""


def python(code, target):
    return [sys.executable, "-c", PRELUDE + code, target.url()]


class TestEmbedded(BrokerFixtures):
    @pytest.fixture
    def target(self, tmp_path):
        return BrokerUnderTest("sqlite", "SQLite", path=tmp_path / "queue.db")

    def test_a_version_1_file_opens(self, target, connect):
        shutil.copy(Path(__file__).with_name("queue-v1.db"), target.path)
        held = Collector(connect(target.url()), "held")
        waiting = Collector(connect(target.url()), "commands")
        delivery = held.get()
        assert (delivery.message.body, delivery.redelivered) == (b"its holder was killed", True)
        assert [each.message for each in waiting.take(2)] == [
            Message(b"\xff\x00", {"tenant": "å", "tries": 2, "force": True}, False, "c-1", "answers", "text/plain", 9),
            Message(b"plain"),
        ]

    @pytest.mark.parametrize(
        ("statement", "cause"),
        [("PRAGMA user_version = 2", "has queue format 2"), ("PRAGMA application_id = 0", "another program's")],
    )
    def test_a_newer_or_foreign_file_is_refused_and_left_alone(self, target, connect, statement, cause):
        connect(target.url()).close()
        with closing(sqlite3.connect(target.path)) as database:
            database.execute(statement)
        before = target.path.read_bytes()
        with open_broker(target.url()) as broker, pytest.raises(ConfigError, match=cause):
            broker.connect(TIMEOUT_SECONDS)
        assert target.path.read_bytes() == before

    @pytest.mark.parametrize("path", ["notes.txt", "notes.txt/queue.db", "."])
    def test_a_path_that_cannot_be_a_queue_is_refused(self, tmp_path, path):
        (tmp_path / "notes.txt").write_text("not a database\n" * 20)
        with open_broker(f"sqlite://{tmp_path / path}") as broker, pytest.raises(ConfigError, match="Name a"):
            broker.connect(TIMEOUT_SECONDS)

    def test_a_relative_path_and_a_link_reach_the_same_queue(self, target, connect, broker, monkeypatch, tmp_path):
        monkeypatch.chdir(tmp_path)
        Path("link.db").symlink_to(target.path)
        send(connect("sqlite:queue.db"), "queue", b"held")
        Collector(connect("sqlite:link.db"), "queue").get()
        assert broker.depth("queue") == 0  # the holder is seen to be alive

    def test_higher_priorities_come_first(self, broker):
        send(broker, "queue", *(Message(b"%r" % priority, priority=priority) for priority in (1, None, 9, 4)))
        assert bodies(Collector(broker, "queue").take(4)) == [b"9", b"None", b"4", b"1"]

    def test_processes_that_start_together_and_are_killed_lose_nothing_confirmed(self, target, connect):
        confirmed = set()
        with ExitStack() as stack:
            command = python(PUBLISH_FOR_EVER, target)
            publishers = [stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE)) for _ in range(3)]
            for publisher in publishers:
                stack.callback(publisher.kill)
            for publisher in publishers:
                confirmed |= {publisher.stdout.readline().strip() for _ in range(30)}
                publisher.kill()
                confirmed |= {line.strip() for line in publisher.stdout if line.endswith(b"\n")}
        found = drain(connect(target.url()), "queue")
        assert confirmed <= set(found)
        assert len(found) == len(set(found))

    def test_a_full_disk_is_an_error_that_passes_and_loses_nothing(self, target, connect):
        stored = int(subprocess.check_output(python(FILL_THE_DISK, target), timeout=TIMEOUT_SECONDS).split()[-1])
        broker = connect(target.url())
        assert stored > 5
        assert [body.strip() for body in drain(broker, "queue")] == numbered(stored)
        assert drain(broker, "held") == []

    def test_the_problem_clears_when_there_is_room_although_nothing_is_written(self, target):
        subprocess.run(python(FILL_AND_WAIT, target), timeout=TIMEOUT_SECONDS, check=True)

    def test_closing_does_not_wait_for_another_processs_lock(self, target, broker):
        with closing(sqlite3.connect(target.path)) as other:
            other.execute("BEGIN IMMEDIATE")
            unconfirmed = publish_future(broker, "queue", Message(b"waits for the lock"))
            broker.close()
            assert not unconfirmed.done()
        assert unconfirmed.result(TIMEOUT_SECONDS) is None

    def test_a_message_over_sqlites_limit_fails_alone(self, broker):
        error = publish_future(broker, "queue", Message(bytes(10**9))).exception(TIMEOUT_SECONDS)
        assert isinstance(error, MessageTooLargeError)
        assert drain(broker, "queue") == []

    def test_acknowledged_messages_and_closed_consumers_leave_nothing_behind(self, target, broker):
        send(broker, "queue", *numbered(10))
        drain(broker, "queue")
        Collector(broker, "queue")
        broker.close()
        assert list(target.path.with_name("queue.db-consumers").iterdir()) == []
        with closing(sqlite3.connect(target.path)) as database:
            for table in ("messages", "contents", "consumers"):
                assert database.execute(f"SELECT count(*) FROM {table}").fetchone() == (0,)
