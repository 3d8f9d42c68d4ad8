"""Brokers behind one interface (`base`), chosen by URL. docs/reference/brokers.md has the forms."""

from importlib.util import find_spec
from pathlib import Path

from docmill.brokers.base import Broker
from docmill.brokers.queue_options import QueueOptions
from docmill.brokers.urls import parse_url, redact_url
from docmill.core.errors import ConfigError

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
    queues that we create on RabbitMQ: see `QueueOptions`.
    """
    # Each adapter is imported only when it is chosen, to keep start-up short.
    location = parse_url(url)
    if isinstance(location, Path):
        from docmill.brokers.embedded.broker import EmbeddedBroker

        return EmbeddedBroker(location)

    from docmill.brokers.network.broker import NetworkBroker

    queue_options = QueueOptions(queue_type, max_priority, keep_delivery_limit)
    if location.endpoints[0].protocol == "rabbitmq":
        from docmill.brokers.rabbitmq.connection import RabbitConnection

        return NetworkBroker(location, RabbitConnection, queue_options, ca_file)

    if find_spec("proton") is None:
        raise ConfigError(
            "AMQP 1.0 needs the extra `amqp`, which is built with a C compiler. Install it with "
            'pip install ".[amqp]" in a clone of docmill, or pip install "docmill[amqp] @ git+URL" with its git URL.'
        )
    from docmill.brokers.amqp.connection import AmqpConnection

    return NetworkBroker(location, AmqpConnection, queue_options, ca_file)
