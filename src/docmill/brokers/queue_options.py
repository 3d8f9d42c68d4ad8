"""The arguments of the queues that we create on RabbitMQ, over either protocol."""

from dataclasses import dataclass, field

from docmill.brokers.names import is_reply

# How long an unused reply queue, or an unread reply, is kept. It must outlast a reconnection.
REPLY_TTL_MILLISECONDS = 5 * 60 * 1000
# A quorum queue drops a message after 20 deliveries, and each crash costs a prefetched message one.
# The documented way to lift the limit, -1, is refused before RabbitMQ 4.
_NO_DELIVERY_LIMIT = 2**31 - 1


@dataclass(frozen=True, slots=True)
class QueueOptions:
    """Chooses a new queue's arguments. RabbitMQ refuses any later declaration whose arguments differ."""

    queue_type: str
    max_priority: int
    """For classic queues. Quorum queues have their own priorities, with nothing to set."""
    keep_delivery_limit: bool
    """Whether even our own queues stay plain, because Java CAF workers declare them too."""
    own_queues: set[str] = field(default_factory=set)
    """The queues that docmill reads. The rest stay plain, so that their consumers can declare them as usual."""

    def arguments(self, queue: str) -> dict[str, object]:
        if is_reply(queue):
            # An exclusive queue would lose the reply in a reconnection.
            return {"x-queue-type": "classic", "x-expires": REPLY_TTL_MILLISECONDS}
        arguments: dict[str, object] = {"x-queue-type": self.queue_type}
        if self.queue_type == "classic" and self.max_priority:
            arguments["x-max-priority"] = self.max_priority
        if self.queue_type == "quorum" and queue in self.own_queues and not self.keep_delivery_limit:
            arguments["x-delivery-limit"] = _NO_DELIVERY_LIMIT
        return arguments
