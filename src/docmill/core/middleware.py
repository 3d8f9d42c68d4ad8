"""Hooks around a worker's calls."""

from typing import NamedTuple

from docmill.core.document import Document
from docmill.core.worker import DataStore


class TaskContext(NamedTuple):
    """What a middleware learns when an action begins a task."""

    root: Document
    action_name: str
    store: DataStore | None


class Middleware:
    """Code that a wire attaches to a task. It runs where the worker runs, under the same time and memory limits.

    Each action of a chain works on a shallow copy, which is passed on with the action's result, and at last reaches
    the wire in the Outcome. So a middleware must be picklable between tasks, and can keep state in its attributes
    if it replaces their values instead of changing them.

    In a batch, a task gets its two `before` hooks when it joins, and its two `after` hooks when the batch is done.
    An error in a batch calls no hook: its tasks run again one by one.
    """

    def before_task(self, context: TaskContext) -> None:
        """Called once, before the task's first document."""

    def before_document(self, document: Document) -> bool:
        """Return False to skip the worker and `after_document` for this document. Its subdocuments still come."""
        return True

    def after_document(self, document: Document) -> None:
        """Called when the worker has processed a document without raising."""

    def after_task(self) -> None:
        """Called once, after the task's last document, unless there was an error."""

    def on_error(self, error: Exception) -> bool:
        """Called when the worker or a hook raises, unless that leads to a retry. Return True if it is handled."""
        return False
