"""Sets up `--wire caf`: its settings, its wire, and the health routes that a Java worker's probes call."""

import json
import os
import socket
from collections import defaultdict
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import structlog

from docmill.app.scripts import is_workflow_worker, script_policy
from docmill.app.service import data_store
from docmill.core.action_spec import Worker
from docmill.core.errors import ConfigError, TransientError
from docmill.runtime.bounded_call import BoundedCall
from docmill.runtime.http import Reply, Routes
from docmill.runtime.service import Health, Runtime
from docmill.settings.caf import CafSettings, read_caf_environment
from docmill.settings.loading import Config, load
from docmill.stores.datastore import FileDataStore
from docmill.stores.http_datastore import HttpDataStore
from docmill.wire.caf.job_service import HttpJobService
from docmill.wire.caf.replies import ReplyBuilder
from docmill.wire.caf.scripts import ScriptPolicy
from docmill.wire.caf.wire import CafWire

_log = structlog.get_logger()

_LIVENESS = ("worker-alive", "deadlocks", "queue")


def load_caf_wire(
    path: Path | None, worker_name: str, worker_version: str, worker: Worker | None = None
) -> tuple[Config, CafWire, Callable[[Runtime], Mapping[int, Routes]]]:
    """Return the settings, the wire, and a function that gives the health routes by port. Raises ConfigError.

    A command that only sends or moves messages gives no `worker`.
    """
    environment = dict(os.environ)
    if worker is not None and is_workflow_worker(worker) and environment.get("CAF_WORKFLOW_WORKER_THREADS"):
        environment["CAF_WORKER_THREADS"] = environment["CAF_WORKFLOW_WORKER_THREADS"]
    config = load(path, defaults=read_caf_environment(environment))
    settings = config.settings
    caf = config.parse(CafSettings)
    if caf.caf_paused_queue == settings.input_queue:
        raise ConfigError("caf_paused_queue is the same as input_queue, so paused tasks would loop. Change one.")
    name = caf.caf_worker_name or worker_name
    replies = ReplyBuilder(
        name=name,
        version=caf.caf_worker_version or worker_version,
        friendly_name=caf.caf_friendly_name or name,
        output_queue=settings.output_queue,
        failure_queue=settings.error_queue if "error_queue" in config.values else settings.output_queue,
        exception_on_failure=caf.caf_exception_on_failure,
    )
    wire = CafWire(
        settings.input_queue,
        settings.dead_letter_queue,
        replies,
        jobs=HttpJobService(caf.caf_status_hosts),
        retry_queue=caf.caf_retry_queue,
        paused_queue=caf.caf_paused_queue,
        max_depth=settings.max_message_depth,
        forward=caf.caf_forward,
        report_progress=caf.caf_report_progress,
        scripts=ScriptPolicy(caf.caf_scripts) if worker is None else script_policy(config, replies, worker),
    )
    return config, wire, partial(_listeners, config, caf)


def _listeners(config: Config, caf: CafSettings, runtime: Runtime) -> Mapping[int, Routes]:
    store = BoundedCall(partial(_store_is_healthy, data_store(config)))
    routes = {
        "caf_health_port": {
            "/health-check": lambda query: _health_check_reply(_checks(runtime.health(), store), query)
        },
        "caf_admin_port": {"/healthcheck": lambda _: _admin_reply(_checks(runtime.health(fresh=True), store))},
    }
    ports: dict[int, dict[str, Callable[[dict[str, str]], Reply]]] = defaultdict(dict)
    for key, served in routes.items():
        if not (port := getattr(caf, key)):
            continue
        # Workers on one machine share the default ports, so only a port that was set must be free.
        if key in config.values or _is_free(config.settings.http_host, port):
            ports[port].update(served)
        else:
            _log.warning("A CAF health route is off, because its port is taken. Set another", setting=key, port=port)
    return ports


def _is_free(host: str, port: int) -> bool:
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError:
        return False
    return True


def _store_is_healthy(store: FileDataStore | HttpDataStore) -> bool:
    try:
        store.check()
    except TransientError:
        return False
    return True


def _checks(health: Health, store_check: BoundedCall[bool]) -> dict[str, bool]:
    return {
        "worker-alive": health.alive,
        "deadlocks": health.alive,
        "queue": health.connected,
        "worker-ready": health.outage is None and health.stall is None and not health.stopping,
        "configuration": True,  # Invalid settings end the process at its start.
        "store": bool(store_check.result()),
        "transient": health.outage is None,
    }


def _health_check_reply(checks: dict[str, bool], query: dict[str, str]) -> Reply:
    """Reply as Dropwizard does: `type` picks the checks that decide the status, and `name` those in the body."""
    body = [
        {"name": name, "healthy": healthy, "type": "ALIVE" if name in _LIVENESS else "READY", "critical": True}
        for name, healthy in checks.items()
        if query.get("name", "").lower() in ("all", name)
    ]
    deciding = _LIVENESS if query.get("type", "").upper() == "ALIVE" else checks
    return 200 if all(checks[name] for name in deciding) else 503, "application/json", json.dumps(body).encode()


def _admin_reply(checks: dict[str, bool]) -> Reply:
    timestamp = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    body = {name: {"healthy": healthy, "timestamp": timestamp} for name, healthy in checks.items()}
    return 200 if all(checks.values()) else 500, "application/json", json.dumps(body).encode()
