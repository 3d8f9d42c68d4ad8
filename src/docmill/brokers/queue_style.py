"""What the queues that we make on RabbitMQ are like, over either protocol."""

from dataclasses import dataclass

from docmill.brokers.names import is_reply
from docmill.core.errors import ConfigError

REPLY_LIFE_MILLISECONDS = 5 * 60 * 1000
# A quorum queue drops a message after 20 deliveries, and each restart costs a prefetched message one.
# The documented way to lift the limit, -1, is refused before RabbitMQ 4.
_NO_DELIVERY_LIMIT = 2**31 - 1


@dataclass(frozen=True, slots=True)
class QueueStyle:
    queue_type: str
    max_priority: int
    """For classic queues. Quorum queues have their own priorities, with nothing to set."""
    keep_delivery_limit: bool
    """For queues that Java CAF workers declare too: RabbitMQ refuses them if our arguments differ from theirs."""

    def __post_init__(self) -> None:
        if self.queue_type not in ("quorum", "classic"):
            raise ConfigError(f"The queue type must be quorum or classic, not {self.queue_type!r}.")
        if not 0 <= self.max_priority <= 255:
            raise ConfigError(f"A queue's highest priority must be from 0 to 255, not {self.max_priority}.")

    def arguments(self, queue: str) -> dict[str, object]:
        if is_reply(queue):
            # An exclusive queue would lose the reply in a reconnection.
            return {"x-queue-type": "classic", "x-expires": REPLY_LIFE_MILLISECONDS}
        arguments: dict[str, object] = {"x-queue-type": self.queue_type}
        if self.queue_type == "classic" and self.max_priority:
            arguments["x-max-priority"] = self.max_priority
        if self.queue_type == "quorum" and not self.keep_delivery_limit:
            arguments["x-delivery-limit"] = _NO_DELIVERY_LIMIT
        return arguments
