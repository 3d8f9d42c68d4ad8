"""A message on its way through this instance."""

from dataclasses import dataclass, field
from typing import Any

from docmill.brokers.base import Delivery
from docmill.core.document import Data, Response
from docmill.runtime.runner import Item
from docmill.wire.base import Task


@dataclass(slots=True, eq=False)
class Job:
    delivery: Delivery
    queue: str
    arrived: float
    task: Task = field(init=False)
    """There once the message is decoded."""
    tenant: str = ""
    name: str | None = None
    document: Data = field(default_factory=dict)
    """With the changes of the steps so far."""
    changes: list[Data] = field(default_factory=list)
    response: Response | None = None
    step: int = 0
    worked: float = 0
    """Seconds that steps have spent on it to some end. They count against its time limit."""
    alone: bool = False
    """Whether it stays out of batches, because one that it was in failed."""
    span: Any = None

    @property
    def item(self) -> Item:
        return self.document, self.task.custom_data

    @property
    def labels(self) -> dict[str, str | None]:
        """For log lines."""
        return {"document": self.name, "tenant": self.tenant or None}
