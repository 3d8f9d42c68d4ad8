"""`docmill dead` and `docmill backlog`, called in this process to save its start."""

import pytest
from typer.testing import CliRunner

from docmill.brokers.base import Message
from docmill.brokers.callbacks import publish_future
from docmill.cli import backlog, dead
from docmill.core.errors import ConfigError, DocmillError
from docmill.wire.base import ERROR_CODE, REASON, RETRIES
from tests.runtime.worker_service import WorkerService
from tests.support.running import wait_for


@pytest.fixture(params=[None, "url", "url_091"])
def service(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("docmill.runtime.logs.configure", lambda *_, **__: None)
    with WorkerService(
        tmp_path, request.param and getattr(request.getfixturevalue("rabbitmq"), request.param)
    ) as service:
        yield service


def fill(service, queue, messages):
    for sent in [publish_future(service.broker, queue, message) for message in messages]:
        sent.result(60)


def call(app, *arguments):
    return CliRunner().invoke(app.command, arguments, catch_exceptions=False)


def drain(service, count):
    deliveries = []
    service.broker.consume(service.input, deliveries.append, prefetch=1000)
    wait_for(lambda: len(deliveries) >= count)
    return [delivery.message for delivery in deliveries]


def test_dead_letters_are_listed_shown_retried_and_dropped(service):
    spent = {ERROR_CODE: "RETRY_LIMIT", REASON: "Busy.\nVery.", RETRIES: 10, "theirs": "kept"}
    letters = [Message(b'{"reference": "d%d"}' % number, spent) for number in range(150)]
    fill(service, f"{service.input}.dead", [Message(b"\xff\x00", {ERROR_CODE: "BAD_MESSAGE"}, text=False), *letters])

    rows = [line.split("\t") for line in call(dead, "list").stdout.splitlines()]
    assert [row[1:] for row in rows[:2]] == [["BAD_MESSAGE", "-", "-"], ["RETRY_LIMIT", "d0", "Busy.\\nVery."]]
    assert len({row[0] for row in rows}) == len(rows) == 151
    assert call(dead, "show", rows[0][0], "--raw").stdout_bytes == b"\xff\x00"
    assert 'theirs: "kept"' in call(dead, "show", rows[1][0]).stdout
    with pytest.raises(ConfigError, match="Say which"):
        call(dead, "drop")
    with pytest.raises(DocmillError, match="no message nothing"):
        call(dead, "drop", rows[1][0], "nothing")
    call(dead, "retry", "--code", "RETRY_LIMIT")

    revived = drain(service, 149)
    assert sorted(message.body for message in revived) == sorted(letter.body for letter in letters[1:])
    assert all(RETRIES not in message.properties and message.properties["theirs"] == "kept" for message in revived)
    assert call(dead, "list").stdout.splitlines() == ["\t".join(rows[0])]


def test_the_backlog_moves_back_in_order(service):
    messages = [Message(b"%d" % number, {"tenantUUID": "a"}) for number in range(250)]
    fill(service, f"{service.input}.backlog", messages)

    assert call(backlog, "restore").stdout.startswith("250 moved")
    assert [message.body for message in drain(service, 250)] == [message.body for message in messages]
    assert service.broker.depth(f"{service.input}.backlog") == 0
