"""A message that this instance has received and not yet acknowledged."""

from dataclasses import dataclass, field
from typing import Any

from docmill.brokers.base import Delivery
from docmill.core.execution import ActionInput, ChainState
from docmill.wire.base import UNBATCHED, Task


@dataclass(slots=True, eq=False)
class InFlightMessage:
    """A delivery, with all that the runtime has learnt about it and done to it so far."""

    delivery: Delivery
    queue: str
    arrived: float
    task: Task = field(init=False)
    """It is set once the message is decoded, and so is `state`."""
    state: ChainState = field(init=False)
    tenant: str = ""
    name: str | None = None
    worked_seconds: float = 0
    """The time that actions have spent on it, which counts against its time limit."""
    unbatched: bool = False
    """Whether it stays out of batches, because one that it was in failed."""
    span: Any = None

    def begin(self, task: Task) -> None:
        """Attach the decoded task, ready for the first action."""
        self.task = task
        self.state = ChainState(task.document, middleware=task.middleware)
        self.tenant = task.tenant
        self.name = task.name

    @property
    def arrived_unbatched(self) -> bool:
        """Whether an earlier try marked the message to stay out of batches."""
        return bool(self.delivery.message.properties.get(UNBATCHED))

    @property
    def action_input(self) -> ActionInput:
        """What the next action works on."""
        return self.state.document, self.state.custom_data(self.task.custom_data), self.state.middleware

    @property
    def log_fields(self) -> dict[str, str | None]:
        """What identifies the message in a log line."""
        return {"document": self.name, "tenant": self.tenant or None}
