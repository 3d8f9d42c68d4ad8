"""The settings of `--wire caf`, and the `CAF_*` environment variables that a Java worker's deployment already has."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import partial
from typing import Annotated, Any, Literal, get_args
from urllib.parse import quote, urlsplit

from pydantic import Field, TypeAdapter, ValidationError

from docmill.core.errors import ConfigError
from docmill.settings.conversion import convert
from docmill.settings.declaration import ANY_CASE, MAX_PORT, Check, Convert, QueueName, setting
from docmill.settings.service import Settings


def _split(items: object) -> object:
    return items.replace(",", " ").split() if isinstance(items, str) else items


def _url_and_file(pair: str) -> str:
    url, _, path = pair.rpartition("=")
    if not (url and path):
        raise ValueError("write each as URL=FILE, with no space or comma in either")
    return pair


def _host_and_port(host: str) -> str:
    try:
        parts = urlsplit(f"//{host}")
        if parts.hostname and parts.netloc == host and parts.port != 0 and not set(host) & set("@*\"'"):
            return host
    except ValueError:
        pass
    raise ValueError("write a host's name or address, such as job-service, job-service:8080 or [::1]")


def _host(host: str) -> str:
    host = f"[{host}]" if host.count(":") > 1 and not host.startswith("[") else host
    if any(mark.isspace() or mark in ",()" for mark in host) or urlsplit(f"//{_host_and_port(host)}").port:
        raise ValueError("write one host's name or address alone. The port is CAF_RABBITMQ_PORT")
    return host


@dataclass(frozen=True, kw_only=True)
class CafSettings:
    """How a worker behaves among Java CAF workers."""

    caf_worker_name: str | None = setting(
        None, "The worker's name in `sourceInfo` and in the change log. By default that of its class."
    )
    caf_worker_version: str | None = setting(None, "Its version there. By default that of its package.")
    caf_friendly_name: str | None = setting(None, "Its name in a poison task's failure. By default the same.")
    caf_retry_queue: QueueName | None = setting(None, "Where a task goes for a retry. By default the input queue.")
    caf_paused_queue: QueueName | None = setting(
        None, "Where the tasks of a paused job go. Without one, they are processed."
    )
    caf_forward: bool = setting(True, "Whether a task whose `to` names another queue is sent there.")
    caf_report_progress: bool = setting(True, "Whether a job's tracking pipe gets `Progress` reports.")
    caf_exception_on_failure: bool = setting(
        False, "Whether a `DocumentWorkerTask` with new failures gets the reply `RESULT_EXCEPTION`."
    )
    caf_status_hosts: Annotated[tuple[Annotated[str, Check(_host_and_port)], ...], Convert(_split)] = setting(
        (), "The job services that may be asked for a status: `host` or `host:port`, with commas."
    )
    caf_scripts: Annotated[Literal["fail", "pass", "run"], ANY_CASE] = setting(
        "fail", "For a task with scripts: `fail` it, `pass` them on without running them, or `run` them."
    )
    caf_script_variables: Annotated[tuple[str, ...], Convert(_split)] = setting(
        ("CAF_WMP_ENABLED",), "The environment variables that scripts may read, with commas."
    )
    caf_script_urls: Annotated[tuple[Annotated[str, Check(_url_and_file)], ...], Convert(_split)] = setting(
        (), "Local copies of `url` scripts, each as `URL=FILE`, with commas. A URL itself is never opened."
    )
    caf_health_port: int = setting(8080, "Serves `/health-check` on `http_host`. 0 is off.", ge=0, le=MAX_PORT)
    caf_admin_port: int = setting(8081, "Serves `/healthcheck` on `http_host`. 0 is off.", ge=0, le=MAX_PORT)


# Each of these environment variables is one of our settings under another name.
_KEYS = {
    "CAF_WORKER_INPUT_QUEUE": "input_queue",
    "CAF_WORKER_OUTPUT_QUEUE": "output_queue",
    "CAF_WORKER_FAILURE_QUEUE": "error_queue",
    "CAF_WORKER_REJECT_QUEUE": "dead_letter_queue",
    "CAF_WORKER_RETRY_QUEUE": "caf_retry_queue",
    "CAF_WORKER_PAUSED_QUEUE": "caf_paused_queue",
    "CAF_WORKER_RETRY_LIMIT": "retry_limit",
    "CAF_WORKER_THREADS": "processes",
    "CAF_WORKER_DATASTORE_PATH": "data_store_path",
    "CAF_WORKER_HTTP_DATASTORE_URL": "data_store_url",
    "CAF_WORKER_FRIENDLY_NAME": "caf_friendly_name",
    "CAF_WORKER_ENABLE_DIVERTED_TASK_CHECKING": "caf_forward",
    "CAF_RABBITMQ_QUEUE_TYPE": "queue_type",
    "CAF_RABBITMQ_MAX_PRIORITY": "max_priority",
    "CAF_READINESS_CHECK_INTERVAL_SECONDS": "health_interval_seconds",
    "CAF_LOG_LEVEL": "log_level",
}
_AMQP_PORT = 5672
_OUTGOING_QUEUES = ("output_queue", "error_queue", "dead_letter_queue", "caf_paused_queue")
_KEYS_FROM_MILLISECONDS = {
    "CAF_WORKER_HTTP_DATASTORE_CONNECT_TIMEOUT_MILLIS": "data_store_connect_timeout_seconds",
    "CAF_WORKER_HTTP_DATASTORE_READ_TIMEOUT_MILLIS": "data_store_read_timeout_seconds",
}
_KEYS_IF_POSITIVE = {"CAF_WORKER_MAX_BATCH_SIZE": "max_batch_size", "CAF_WORKER_MAX_BATCH_TIME": "max_batch_time"}


def read_caf_environment(environment: Mapping[str, str]) -> dict[str, Any]:
    """Return the `CAF_*` environment variables as defaults for our settings. A ConfigError names the wrong one."""
    read = partial(_read, environment)
    base = read("CAF_WORKER_BASE_QUEUE_NAME", QueueName) or read("CAF_WORKER_NAME", QueueName, "worker")
    values: dict[str, Any] = {
        "input_queue": f"{base}-in",
        "output_queue": f"{base}-out",
        "dead_letter_queue": f"{base}-reject",
        "processes": 1,
        "data_store_path": "/mnt/caf-datastore-root",
        "caf_report_progress": not read("CAF_WORKER_DISABLE_ZERO_PROGRESS_REPORTING", bool, False),
        "keep_delivery_limit": True,  # Otherwise RabbitMQ refuses a Java worker's declaration of a queue of ours.
    }
    for name, key in _KEYS.items():
        values[key] = read(name, _type_of(key), values.get(key))
        if key in _OUTGOING_QUEUES and values[key] == values["input_queue"]:
            raise ConfigError(f"Environment variable {name}: it is the input queue, so messages would loop for ever.")
    for name, key in _KEYS_IF_POSITIVE.items():
        if read(name, int, 0) > 0:
            values[key] = read(name, _type_of(key))
    for name, key in _KEYS_FROM_MILLISECONDS.items():
        if milliseconds := read(name, Annotated[int, Field(ge=0)]):
            values[key] = milliseconds / 1000
    if (buffer := read("CAF_RABBITMQ_PREFETCH_BUFFER", Annotated[int, Field(ge=0)])) is not None:
        values["prefetch"] = values["processes"] + buffer
    return values | {"broker_url": _broker_url(environment)}


def _broker_url(environment: Mapping[str, str]) -> str:
    read = partial(_read, environment)
    protocol = read("CAF_RABBITMQ_PROTOCOL", Annotated[Literal["amqp", "amqps"], ANY_CASE])
    scheme = "rabbitmqs" if protocol == "amqps" else "rabbitmq"
    host = read("CAF_RABBITMQ_HOST", Annotated[str, Check(_host)], "127.0.0.1")
    port = read("CAF_RABBITMQ_PORT", Annotated[int, Field(gt=0, le=MAX_PORT)], _AMQP_PORT)
    user = environment.get("CAF_RABBITMQ_USERNAME", "").strip() or "guest"
    password = environment.get("CAF_RABBITMQ_PASSWORD", "").strip("\r\n") or "guest"  # It may end with a space.
    login = ":".join(quote(part, safe="", errors="surrogateescape") for part in (user, password))
    return f"{scheme}://{login}@{host}:{port}"


def _read(environment: Mapping[str, str], name: str, kind: Any, default: Any = None) -> Any:
    if not (text := environment.get(name, "").strip()):
        return default
    label = f"Environment variable {name}"
    value = convert(text, {kind, *get_args(kind)}, label)
    try:
        return TypeAdapter(kind).validate_python(value)
    except ValidationError as error:
        reason = error.errors()[0]["msg"].removeprefix("Value error, ").rstrip(".")
        raise ConfigError(f"{label}: {reason}.") from None


def _type_of(key: str) -> Any:
    declared = next(field for field in (*fields(Settings), *fields(CafSettings)) if field.name == key)
    return Annotated[declared.type, Field(**declared.metadata)]
