"""Goes through a queue once, on any broker, and loses nothing if it is interrupted.

Not every broker lets a client look without taking, and each message given back counts against a limit on deliveries.
So a message that stays is published again, behind the others and with a mark by which we know it when it returns.
"""

import queue as queues
import uuid
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Annotated

import typer

from docmill.app.wires import WireName, set_up
from docmill.brokers.base import Broker, Delivery, Message
from docmill.brokers.callbacks import publish_future
from docmill.cli.output import print_warnings
from docmill.settings.loading import Config, load
from docmill.wire.base import SEEN, Outgoing, Wire, with_properties
from docmill.wire.boost import BoostWire

AnyWireOption = Annotated[
    WireName | None,
    typer.Option("--wire", case_sensitive=False, help="Needed for a CAF worker, whose variables name its queues."),
]

_WINDOW = 100
_QUIET_SECONDS = 2
_CONFIRM_SECONDS = 30


def wires_of(name: WireName | None, path: Path | None) -> tuple[Config, list[Wire]]:
    """If neither a flag nor a setting tells, both the extractor's queues and a worker's are meant."""
    config, wire, _ = set_up(name or WireName.json, path)
    print_warnings(config.warnings)
    if name:
        return config, [wire]
    own = load(path).settings
    extractor = BoostWire(own.input_queue, own.output_queue, own.error_queue, own.dead_letter_queue)
    return config, [extractor, wire]


def go_through(broker: Broker, queue: str, place: Callable[[Message], Outgoing | None]) -> None:
    """`place` says where each message goes: back to `queue`, to another, or with None nowhere."""
    left = broker.depth(queue)
    if left == 0:
        return
    mark = uuid.uuid4().hex
    arrivals: queues.SimpleQueue[Delivery] = queues.SimpleQueue()
    sent: deque[tuple[Future[None], Delivery]] = deque()
    consumer = broker.consume(queue, arrivals.put, prefetch=_WINDOW)

    def settle(keep: int) -> None:
        while len(sent) > keep:
            confirmation, delivery = sent.popleft()
            confirmation.result(_CONFIRM_SECONDS)
            delivery.ack()

    try:
        while left != 0:
            settle(0 if arrivals.empty() else _WINDOW // 2)
            try:
                delivery = arrivals.get(timeout=_QUIET_SECONDS)
            except queues.Empty:
                break
            if delivery.message.properties.get(SEEN) == mark:
                if left is None:
                    break
                delivery.park()  # it overtook others by its priority
                continue
            left = left and left - 1
            if outgoing := place(delivery.message):
                sent.append(
                    (publish_future(broker, outgoing.queue, with_properties(outgoing.message, {SEEN: mark})), delivery)
                )
            else:
                delivery.ack()
    finally:
        settle(0)
        consumer.close()
