"""Runs the application on Uvicorn, from the start to an orderly stop."""

import ipaddress
import math
import signal
import socket
from pathlib import Path
from types import FrameType

import structlog
import uvicorn

from docmill.app.service import log_configuration
from docmill.core.errors import ConfigError
from docmill.extraction import ExtractionPool, Options
from docmill.http_api.application import create_application
from docmill.http_api.extractor import HttpExtractor
from docmill.invoices import load_labels
from docmill.runtime import exit_deadline
from docmill.settings.extractor import ExtractorSettings
from docmill.settings.http import HttpSettings
from docmill.settings.loading import load

_log = structlog.get_logger()

TIKA_PORT = 9998


class _Server(uvicorn.Server):
    """A server whose process ends on time after a signal, whatever its requests do."""

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        if not self.should_exit:
            exit_deadline.kill_after((self.config.timeout_graceful_shutdown or 0) + exit_deadline.CLEAN_UP_SECONDS)
        super().handle_exit(sig, frame)


def serve_http(config_file: Path | None, host: str | None, port: int | None) -> None:
    """Serve until SIGTERM or Ctrl+C. The arguments win over `http_host` and `http_port`. Raises ConfigError."""
    config = load(config_file)
    settings = config.settings
    http = config.parse(HttpSettings)
    extractor_settings = config.parse(ExtractorSettings)
    options = Options.from_settings(extractor_settings)
    labels = load_labels(extractor_settings.invoice_label_files)
    token = http.http_token.get_secret_value() if http.http_token else None
    log_configuration(config)(main_process=True)
    for warning in config.warnings:
        _log.warning("Check the settings", reason=warning)

    listener = _listen(host or settings.http_host, (settings.http_port or TIKA_PORT) if port is None else port)
    address, bound_port = listener.getsockname()[:2]
    if not token and not ipaddress.ip_address(address).is_loopback:
        _log.warning("Anyone who reaches this port can use the server. Set http_token")
    with listener, ExtractionPool(options) as pool:
        server = _Server(
            uvicorn.Config(
                create_application(HttpExtractor(pool, http), token, labels),
                lifespan="off",
                ws="none",
                log_config=None,
                log_level="warning",
                access_log=False,
                proxy_headers=False,
                server_header=False,
                timeout_graceful_shutdown=math.ceil(settings.stop_timeout_seconds),
            )
        )
        # Uvicorn raises the signal again after its stop. With this handler, the exit status is then 0.
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: setattr(server, "should_exit", True))
        _log.info("Serving", host=address, port=bound_port)
        server.run([listener])
    _log.info("Stopped")


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise ConfigError(f"Cannot listen on {host}:{port}: {error}. Choose another --port or --host.") from error
    # Accepted connections inherit this. Without it, a reply's body waits for the acknowledgement of its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
