"""A broker in memory that fails in each of the ways that real ones do."""

import math
from collections import Counter

from docmill.core.errors import BrokerError, BrokerUnavailableError, MessageTooLargeError
from docmill.testing.memory_broker import MemoryBroker


class FaultyBroker(MemoryBroker):
    """`trouble` is None, "disk full", or "silent", in which no publish is answered until `recover`."""

    trouble = None
    refusals_to_come = 0
    max_bytes = math.inf

    def __init__(self):
        super().__init__()
        self.full_queues = set()
        self.unanswered = []
        self.published = []
        self.refused = Counter()

    @property
    def problem(self):
        return "The disk is full." if self.trouble == "disk full" else None

    def publish(self, queue, message, on_end):
        if self.trouble == "silent":
            self.unanswered.append((queue, message, on_end))
        elif self.trouble == "disk full":
            on_end(BrokerUnavailableError("The disk is full."))
        elif len(message.body) + sum(len(str(value)) for value in message.properties.values()) > self.max_bytes:
            on_end(MessageTooLargeError("The message is too large."))
        elif queue in self.full_queues or self.refusals_to_come:
            self.refusals_to_come = max(self.refusals_to_come - 1, 0)
            self.refused[message.correlation_id] += 1
            on_end(BrokerError("The queue is full."))
        else:
            self.published.append((queue, message))
            super().publish(queue, message, on_end)

    def recover(self):
        self.trouble = None
        while self.unanswered:
            self.publish(*self.unanswered.pop(0))

    def close(self):
        self.unanswered.clear()
        super().close()
