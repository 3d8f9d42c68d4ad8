"""Brokers behind one interface (`base`), chosen by URL. docs/brokers.md has the forms."""

from pathlib import Path

from docmill.brokers.base import Broker
from docmill.brokers.urls import parse_url, redact_url

__all__ = ["open_broker", "redact_url"]


def open_broker(
    url: str,
    *,
    ca_file: str | Path | None = None,
    queue_type: str = "quorum",
    max_priority: int = 0,
    keep_delivery_limit: bool = False,
) -> Broker:
    """Return the broker that a URL names, not yet connected. Raises ConfigError.

    `ca_file` holds the PEM certificates to trust in place of the system's. The other options describe the
    queues that we make on RabbitMQ: see `QueueStyle`.
    """
    location = parse_url(url)
    if isinstance(location, Path):
        from docmill.brokers.embedded.broker import EmbeddedBroker

        return EmbeddedBroker(location)

    raise NotImplementedError
