from pathlib import Path

import pytest

from docmill import ConfigError
from docmill.app.caf import load_caf_wire
from docmill.brokers.urls import parse_url
from docmill.settings.caf import read_caf_environment
from tests.support import PROJECT
from tests.wire.caf.in_process import set_up


def test_with_no_variables_it_is_a_java_worker_on_loopback():
    config, wire, _ = load_caf_wire(None, "Lookup", "1")
    assert config.broker_url == "rabbitmq://guest:guest@127.0.0.1:5672"
    assert (wire.input_queue, wire.output_queues, wire.dead_letter_queue) == (
        "worker-in",
        ["worker-out"],
        "worker-reject",
    )
    settings = config.settings
    assert (settings.processes, settings.retry_limit, settings.queue_type) == (1, 10, "quorum")
    assert settings.data_store_path == Path("/mnt/caf-datastore-root")
    assert config.warnings == []


@pytest.mark.parametrize(
    ("variables", "key", "value"),
    [
        ({"CAF_WORKER_BASE_QUEUE_NAME": "base"}, "input_queue", "base-in"),
        ({"CAF_WORKER_INPUT_QUEUE": " in\r"}, "input_queue", "in"),
        ({"CAF_WORKER_INPUT_QUEUE": ""}, "input_queue", "w-in"),
        ({"CAF_WORKER_INPUT_QUEUE": "in", "DOCMILL_INPUT_QUEUE": "ours"}, "input_queue", "ours"),
        ({"CAF_WORKER_OUTPUT_QUEUE": "out"}, "output_queue", "out"),
        ({"CAF_WORKER_REJECT_QUEUE": "no"}, "dead_letter_queue", "no"),
        ({"CAF_WORKER_RETRY_LIMIT": "0"}, "retry_limit", 0),
        ({"CAF_WORKER_THREADS": "4"}, "processes", 4),
        ({"CAF_WORKER_THREADS": "4", "CAF_RABBITMQ_PREFETCH_BUFFER": "0"}, "prefetch", 4),
        ({"CAF_WORKER_MAX_BATCH_SIZE": "7"}, "max_batch_size", 7),
        ({"CAF_WORKER_MAX_BATCH_SIZE": "-1"}, "max_batch_size", None),
        ({"CAF_WORKER_MAX_BATCH_TIME": "180000"}, "max_batch_time", 180_000),
        ({"CAF_WORKER_MAX_BATCH_TIME": "0"}, "max_batch_time", None),
        ({"CAF_WORKER_DATASTORE_PATH": "/data"}, "data_store_path", Path("/data")),
        ({"CAF_RABBITMQ_QUEUE_TYPE": "Classic"}, "queue_type", "classic"),
        ({"CAF_RABBITMQ_MAX_PRIORITY": "5"}, "max_priority", 5),
        ({"CAF_READINESS_CHECK_INTERVAL_SECONDS": "5"}, "health_interval_seconds", 5),
        ({"CAF_LOG_LEVEL": "WARN"}, "log_level", "warning"),
    ],
)
def test_a_variable_becomes_a_setting(variables, key, value):
    assert getattr(set_up(**variables)[0].settings, key) == value


@pytest.mark.parametrize("host", ["rabbit", "::1", "[::1]"])
def test_the_broker_is_reached_with_any_password(host):
    password = " p@ss:/w%41rd,(é)?#"
    parts = {"PROTOCOL": "amqps", "HOST": host, "PORT": "5671", "USERNAME": "a@b", "PASSWORD": password + "\r"}
    url = read_caf_environment({f"CAF_RABBITMQ_{name}": value for name, value in parts.items()})["broker_url"]
    (endpoint,) = parse_url(url).endpoints
    assert (endpoint.tls, endpoint.host, endpoint.port) == (True, host.strip("[]"), 5671)
    assert (endpoint.username, endpoint.password) == ("a@b", password)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("CAF_WORKER_THREADS", "0"),
        ("CAF_WORKER_THREADS", "many"),
        ("CAF_WORKER_RETRY_LIMIT", "-1"),
        ("CAF_WORKER_MAX_BATCH_TIME", "3m"),
        ("CAF_WORKER_INPUT_QUEUE", '"in"'),
        ("CAF_WORKER_PAUSED_QUEUE", "w-in"),
        ("CAF_WORKER_OUTPUT_QUEUE", "w-in"),
        ("CAF_WORKER_FAILURE_QUEUE", "w-in"),
        ("CAF_WORKER_ENABLE_DIVERTED_TASK_CHECKING", "maybe"),
        ("CAF_RABBITMQ_PROTOCOL", "http"),
        ("CAF_RABBITMQ_HOST", "rabbit:5672"),
        ("CAF_RABBITMQ_HOST", "amqp://user:secret@rabbit"),
        ("CAF_RABBITMQ_PORT", "70000"),
        ("CAF_RABBITMQ_QUEUE_TYPE", "stream"),
        ("CAF_RABBITMQ_PREFETCH_BUFFER", "-1"),
        ("CAF_LOG_LEVEL", "LOUD"),
    ],
)
def test_a_bad_value_names_its_variable(name, value):
    with pytest.raises(ConfigError, match=name) as caught:
        set_up(**{name: value})
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize("hosts", ["http://jobs", "*", "jobs:http", "jobs/status"])
def test_status_hosts_are_hosts(hosts):
    with pytest.raises(ConfigError, match="caf_status_hosts: write a host's name"):
        set_up(DOCMILL_CAF_STATUS_HOSTS=hosts)


def test_the_guide_lists_every_variable_that_is_read():
    class Watched(dict):
        def get(self, name, default):
            return self.setdefault(name, default)

    read_caf_environment(read := Watched())
    guide = (PROJECT / "docs/how-to/moving-from-caf.md").read_text()
    assert len(read) > 20
    assert [name for name in read if f"`{name}`" not in guide] == []
