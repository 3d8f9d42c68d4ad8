"""A real CAF document worker, from upstream's own jars."""

import json
import os
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.support.java import QUICK_START, classpath, compile_java, java_command
from tests.support.running import wait_for
from tests.support.servers import free_port, kill_group, spawn
from tests.wire.caf.peers import get

FRAMEWORK = [
    "com.github.cafdataprocessing:worker-document:6.1.1-1480",
    "com.github.workerframework:worker-core:8.1.0-1251",
    "com.github.workerframework:worker-queue-rabbit:8.1.0-1251",
    "com.github.workerframework:worker-store-fs:8.1.0-1251",
    "com.github.cafapi.codec:codec-json:3.1.0-596",
    "com.github.cafapi.config:config-file:3.1.0-596",
]
RETRY_LIMIT = 1


@contextmanager
def java_worker(folder, rabbitmq, name, *, output, store, jvm_options=QUICK_START, prefetch=2, **options):
    """Runs FollowsOrders on `<name>-in`. Gives its process, its health port and its admin port, once it is ready."""
    class_path = compile_java([Path(__file__).with_name("FollowsOrders.java")], classpath(*FRAMEWORK))
    services = folder / "META-INF" / "services"
    services.mkdir(parents=True)
    (services / "com.hpe.caf.worker.document.extensibility.DocumentWorkerFactory").write_text("FollowsOrders\n")
    for kind, values in _configuration(rabbitmq, name, output, store, prefetch, options).items():
        (folder / f"cfg_caf_worker_{kind}Configuration").write_text(json.dumps(values))
    ports = free_port(), free_port()
    health, admin = ([{"type": "http", "bindHost": "127.0.0.1", "port": port}] for port in ports)
    server = {"server": {"applicationConnectors": health, "adminConnectors": admin}}
    (folder / "worker.yaml").write_text(json.dumps(server))
    main = "com.hpe.caf.worker.core.WorkerApplication"
    command = java_command(f"{folder}{os.pathsep}{class_path}", main, "server", "worker.yaml", options=jvm_options)
    environment = {**os.environ, "CAF_APPNAME": "caf/worker", "CAF_CONFIG_PATH": str(folder)}
    # Dropwizard's first health checks race, and now and then leave its route at 503 for good with all of them healthy.
    for attempt in range(3):
        process = spawn(command, environment, log := folder / f"log-{attempt}", folder)
        try:
            if _gets_healthy(process, ports[0], log):
                yield process, *ports
                return
        finally:
            kill_group(process)
    raise AssertionError(log.read_text()[:8000])


def _gets_healthy(process, port, log):
    wait_for(lambda: process.poll() is not None or get(port, "/health-check")[0])
    assert process.poll() is None, log.read_text()
    with suppress(AssertionError):
        return wait_for(lambda: get(port, "/health-check")[0] == 200, seconds=15)
    return False


def _configuration(rabbitmq, name, output, store, prefetch, options):
    schedule = {
        "InitialDelaySeconds": 0,
        "CheckIntervalSeconds": 1,
        "DowntimeIntervalSeconds": 1,
        "SuccessAttempts": 1,
        "FailureAttempts": 3,
    }
    return {
        "DocumentWorker": {
            "workerName": name,
            "workerVersion": "1.0",
            "outputQueue": output,
            "failureQueue": f"{name}-failed",
            "rejectQueue": f"{name}-reject",
            "threads": 1,
            **options,
        },
        "RabbitWorkerQueue": {
            "prefetchBuffer": prefetch - 1,
            "inputQueue": f"{name}-in",
            "pausedQueue": f"{name}-paused",
            "rejectedQueue": "worker-rejected",
            "retryLimit": RETRY_LIMIT,
            "queueType": "quorum",
        },
        "Rabbit": {
            "backoffInterval": 1,
            "maxBackoffInterval": 1,
            "maxAttempts": 3,
            "rabbitProtocol": "amqp",
            "rabbitHost": "127.0.0.1",
            "rabbitPort": rabbitmq.port,
            "rabbitUser": "guest",
            "rabbitPassword": "guest",
        },
        "FileSystemDataStore": {"dataDir": str(store)},
        "Health": {kind + key: value for kind in ("liveness", "readiness") for key, value in schedule.items()},
    }
