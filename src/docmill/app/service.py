"""Picks the adapters that the settings name, and puts a service together."""

import gc
import signal
import sys
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path

import structlog

from docmill.brokers import open_broker, redact_url
from docmill.brokers.base import Broker
from docmill.core.errors import ConfigError
from docmill.runtime import http, logs
from docmill.runtime.hosts import hosts_for
from docmill.runtime.loading import load_worker
from docmill.runtime.plan import plan
from docmill.runtime.service import Runtime
from docmill.runtime.tracing import OpenTelemetryTracer, Tracer
from docmill.settings.loading import Config
from docmill.settings.workers import worker_settings
from docmill.stores.datastore import FileDataStore
from docmill.wire.base import Wire

_log = structlog.get_logger()

_CONNECT_SECONDS = 10


def connect(config: Config) -> Broker:
    """For a short command, whose stdout is for its results."""
    logs.configure("warning", json=False, file=None, stream=2)
    broker = _broker(config)
    try:
        broker.connect(_CONNECT_SECONDS)
    except BaseException:
        broker.close()
        raise
    return broker


def data_store(config: Config) -> FileDataStore:
    return FileDataStore((config.settings.data_store_path or config.settings.data_dir / "datastore").resolve())


def serve(
    config: Config, target: str, wire: Wire, *, listeners: Callable[[Runtime], Mapping[int, http.Routes]] | None = None
) -> None:
    """Until SIGTERM or Ctrl+C. `listeners` gives routes for further ports."""
    settings = config.settings
    start_logs = _logs(config)
    start_logs(main_process=True)
    with ExitStack() as stack:
        runtime = stack.enter_context(_runtime(config, target, wire, start_logs))
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: runtime.stop())
        for warning in config.warnings:
            _log.warning("Check the settings", reason=warning)
        ports = dict(listeners(runtime)) if listeners else {}
        if settings.http_port:
            ports[settings.http_port] = {**ports.get(settings.http_port, {}), **http.routes(runtime)}
        for port, routes in ports.items():
            stack.enter_context(http.listening(settings.http_host, port, routes))
        _log.info("Starting", worker=target, broker=redact_url(config.broker_url))
        gc.freeze()  # what the imports made need not be searched for garbage again and again
        gc.set_threshold(10_000)  # nor need the messages in flight, which are a few thousand objects
        runtime.run()
    _log.info("Stopped")


@contextmanager
def running(config: Config, target: str, wire: Wire) -> Iterator[Runtime]:
    """The same service in the background, once it serves. Signals and logs are left to the caller."""
    with _runtime(config, target, wire, None) as runtime, ThreadPoolExecutor(1) as background:
        ended = background.submit(runtime.run)
        try:
            while not runtime.serving.wait(0.05):
                if ended.done():
                    ended.result()
            yield runtime
        finally:
            runtime.stop()
        ended.result()


@contextmanager
def _runtime(config: Config, target: str, wire: Wire, prepare: Callable[[], object] | None) -> Iterator[Runtime]:
    worker, policy, endpoint = load_worker(target), config.settings, config.settings.otlp_endpoint
    steps = plan(worker, policy, worker_settings(worker, config))
    if any(step.action._queue == wire.input_queue for step in steps):
        raise ConfigError(f"An action of the chain is behind its own input queue, {wire.input_queue!r}. Change one.")
    hosts = partial(hosts_for, target, policy=policy, store=data_store(config), prepare=prepare)
    with closing(OpenTelemetryTracer(endpoint) if endpoint else Tracer()) as tracer:
        yield Runtime(_broker(config), wire, steps, policy, hosts=hosts, tracer=tracer)


def _broker(config: Config) -> Broker:
    settings = config.settings
    try:
        return open_broker(
            config.broker_url,
            ca_file=settings.broker_ca_file,
            queue_type=settings.queue_type,
            max_priority=settings.max_priority,
            keep_delivery_limit=bool(config.values.get("keep_delivery_limit")),
        )
    except ConfigError as error:
        raise ConfigError(f"Setting broker_url: {error}") from None


def _logs(config: Config) -> "partial[None]":
    settings = config.settings
    json = settings.log_format == "json" or (settings.log_format == "auto" and not sys.stdout.isatty())
    file = None if settings.log_file.lower() == "none" else Path(settings.log_file).resolve()
    return partial(logs.configure, settings.log_level, json=json, file=file)
