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
from docmill.runtime import exit_deadline, http, logs
from docmill.runtime.executors import create_executors
from docmill.runtime.loading import load_worker
from docmill.runtime.plan import plan_actions
from docmill.runtime.service import Runtime
from docmill.runtime.tracing import OpenTelemetryTracer, Tracer
from docmill.settings.loading import Config
from docmill.settings.workers import worker_settings
from docmill.stores.datastore import FileDataStore
from docmill.stores.http_datastore import HttpDataStore
from docmill.wire.base import Wire

_log = structlog.get_logger()

_CONNECT_SECONDS = 10
_POLL_SECONDS = 0.05
_LOG_FLUSH_SECONDS = 0.5
# The messages in flight are a few thousand objects, which need not be searched for garbage again and again.
_GARBAGE_COLLECTION_THRESHOLD = 10_000


def connect(config: Config) -> Broker:
    """Return a connected broker for a short command. Logs go to stderr, since stdout is for its results."""
    logs.configure_for_command("warning")
    broker = _open_broker(config)
    try:
        broker.connect(_CONNECT_SECONDS)
    except BaseException:
        broker.close()
        raise
    return broker


def data_store(config: Config) -> FileDataStore | HttpDataStore:
    """Return the store that storage references point into."""
    settings = config.settings
    if settings.data_store_url:
        return HttpDataStore(
            settings.data_store_url,
            connect_timeout_seconds=settings.data_store_connect_timeout_seconds,
            read_timeout_seconds=settings.data_store_read_timeout_seconds,
        )
    return FileDataStore((settings.data_store_path or settings.data_dir / "datastore").resolve())


def serve(
    config: Config, target: str, wire: Wire, *, listeners: Callable[[Runtime], Mapping[int, http.Routes]] | None = None
) -> None:
    """Serve until SIGTERM or Ctrl+C, after which the process must exit. `listeners` gives routes for further ports."""
    settings = config.settings
    start_logs = log_configuration(config)
    start_logs(main_process=True)
    with ExitStack() as stack:
        runtime = stack.enter_context(_build_runtime(config, target, wire, start_logs))
        _stop_on_signals(runtime, settings.stop_timeout_seconds)
        for warning in config.warnings:
            _log.warning("Check the settings", reason=warning)
        ports = dict(listeners(runtime)) if listeners else {}
        if settings.http_port:
            ports[settings.http_port] = {**ports.get(settings.http_port, {}), **http.routes(runtime)}
        for port, routes in ports.items():
            stack.enter_context(http.listening(settings.http_host, port, routes))
        _log.info("Starting", worker=target, broker=redact_url(config.broker_url))
        gc.freeze()  # What the imports made is never garbage.
        gc.set_threshold(_GARBAGE_COLLECTION_THRESHOLD)
        try:
            runtime.run()
        except BaseException:
            exit_deadline.kill_after(exit_deadline.CLEAN_UP_SECONDS)
            raise
    _log.info("Stopped")
    logs.flush(_LOG_FLUSH_SECONDS)
    exit_deadline.exit_soon(0)


@contextmanager
def running(config: Config, target: str, wire: Wire) -> Iterator[Runtime]:
    """Run the same service in the background, and yield once it serves. Signals and logs are left to the caller."""
    with _build_runtime(config, target, wire, None) as runtime, ThreadPoolExecutor(1) as background:
        ended = background.submit(runtime.run)
        try:
            while not runtime.serving.wait(_POLL_SECONDS):
                if ended.done():
                    ended.result()
            yield runtime
        finally:
            runtime.stop()
        ended.result()


def _stop_on_signals(runtime: Runtime, stop_timeout_seconds: float) -> None:
    work_seconds = [stop_timeout_seconds, 0]  # These are for the first signal and the second.

    def stop(*_: object) -> None:
        runtime.stop()
        if work_seconds:
            exit_deadline.kill_after(work_seconds.pop(0) + exit_deadline.CLEAN_UP_SECONDS)

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, stop)


@contextmanager
def _build_runtime(config: Config, target: str, wire: Wire, prepare: Callable[[], object] | None) -> Iterator[Runtime]:
    settings = config.settings
    worker = load_worker(target)
    plans = plan_actions(worker, settings, worker_settings(worker, config))
    if any(plan.action.queue == wire.input_queue for plan in plans):
        raise ConfigError(f"An action of the chain is behind its own input queue, {wire.input_queue!r}. Change one.")
    executors = partial(create_executors, target, settings=settings, store=data_store(config), prepare=prepare)
    with closing(OpenTelemetryTracer(settings.otlp_endpoint) if settings.otlp_endpoint else Tracer()) as tracer:
        yield Runtime(_open_broker(config), wire, plans, settings, create_executors=executors, tracer=tracer)


def _open_broker(config: Config) -> Broker:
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


def log_configuration(config: Config) -> "partial[None]":
    """Return a call that configures the logs. It can be pickled, so child processes make it too."""
    settings = config.settings
    json = settings.log_format == "json" or (settings.log_format == "auto" and not sys.stdout.isatty())
    file = None if settings.log_file.lower() == "none" else Path(settings.log_file).resolve()
    return partial(logs.configure, settings.log_level, json=json, file=file)
