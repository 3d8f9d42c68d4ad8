"""Where brokers differ on AMQP 1.0. The connection's `product` property tells them apart."""

from urllib.parse import quote, unquote


class Dialect:
    """ActiveMQ Artemis, ActiveMQ Classic and others: a queue's address is its name, and using it creates it."""

    declares_queues = False
    marks_first_delivery = False
    """Whether a message's `first-acquirer` is set by the broker, and not just by its sender."""

    def address(self, queue: str) -> str:
        return queue

    def queue(self, address: str) -> str:
        return address.removeprefix("queue://")


class RabbitDialect(Dialect):
    """RabbitMQ 4: a queue's address is /queues/NAME, and it must be declared before use."""

    declares_queues = True
    marks_first_delivery = True

    def address(self, queue: str) -> str:
        # The Java service's settings for RabbitMQ hold whole addresses.
        return queue if queue.startswith("/queues/") else f"/queues/{quote(queue, safe='', errors='replace')}"

    def queue(self, address: str) -> str:
        return unquote(address.removeprefix("/queues/")) if address.startswith("/queues/") else address
