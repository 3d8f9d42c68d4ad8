"""A subscription's life on one connection: its window of messages, and their settlement."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from docmill.brokers.base import Delivery, Message
from docmill.brokers.callbacks import hand_over
from docmill.brokers.network.mailbox import Mailbox


@dataclass(slots=True)
class Terms:
    """What a subscriber wants, on this connection and the next."""

    queue: str
    on_delivery: Callable[[Delivery], None]
    prefetch: int
    mailbox: Mailbox
    paused: bool = False
    closed: bool = False


class Feed(ABC):
    def __init__(self, terms: Terms, feeds: list["Feed"]) -> None:
        self.terms = terms
        self.cause: str | None = None
        """Why the feed is lost, once it is."""
        self._feeds = feeds
        self._in_window = 0
        self._early: deque[FeedDelivery] = deque()
        feeds.append(self)

    @abstractmethod
    def _settle(self, tag: int, *, ack: bool) -> None: ...

    @abstractmethod
    def _exchange(self) -> None:
        """Tell the broker what has gathered: settlements, and how many messages we want."""

    @abstractmethod
    async def close(self) -> None:
        """Give back what is unsettled, and wait until the broker knows."""

    @property
    def room(self) -> int:
        """How many more messages would be handed over."""
        if self.terms.paused or self.terms.closed:
            return 0
        return self.terms.prefetch - self._in_window - len(self._early)

    def arrive(self, tag: int, message: Message, redelivered: bool) -> None:
        self._early.append(FeedDelivery(self, tag, message, redelivered))

    def flush(self) -> None:
        terms = self.terms
        while self._early and self._in_window < terms.prefetch and not terms.closed:
            self._in_window += 1
            hand_over(terms.on_delivery, self._early.popleft())
        self._exchange()

    def lose(self, cause: str) -> None:
        if self.cause is None:
            self.cause = cause
            self._early.clear()
            self._feeds.remove(self)

    def park(self, delivery: "FeedDelivery") -> None:
        if delivery.in_window:
            delivery.in_window = False
            self._in_window -= 1

    def ack(self, delivery: "FeedDelivery") -> None:
        self._finish(delivery, ack=True)

    def release(self, delivery: "FeedDelivery") -> None:
        self._finish(delivery, ack=False)

    def _finish(self, delivery: "FeedDelivery", *, ack: bool) -> None:
        if not delivery.settled and self.cause is None:
            delivery.settled = True
            self.park(delivery)
            self._settle(delivery.tag, ack=ack)


class FeedDelivery(Delivery):
    def __init__(self, feed: Feed, tag: int, message: Message, redelivered: bool) -> None:
        self.message = message
        self.redelivered = redelivered
        self.tag = tag
        self.in_window = True
        self.settled = False
        self._feed = feed

    @property
    def lost(self) -> bool:
        return self._feed.cause is not None

    def ack(self) -> None:
        self._feed.terms.mailbox.post(self._feed.ack, self)

    def release(self) -> None:
        self._feed.terms.mailbox.post(self._feed.release, self)

    def park(self) -> None:
        self._feed.terms.mailbox.post(self._feed.park, self)
