"""The description of one action, as the rest of docmill reads it. Users write `docmill.Action` instead."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from docmill.core.document import Document, walk
from docmill.core.worker import DocumentWorker

Worker = type[DocumentWorker] | DocumentWorker


@dataclass(frozen=True, kw_only=True)
class ActionSpec:
    """An action's checked arguments. It has either a `worker` that runs here, or the `queue` of a remote one."""

    name: str
    worker: Worker | None
    queue: str | None
    condition: Callable[[Document], object] | None
    stops_on_failure: bool
    settings: Mapping[str, object]
    custom_data: Mapping[str, str]

    def with_own_custom_data(self, received: Mapping[str, str]) -> Mapping[str, str]:
        return {**received, **self.custom_data} if self.custom_data else received

    @property
    def worker_class(self) -> type[DocumentWorker]:
        """The class of a local action's worker."""
        assert self.worker is not None
        return self.worker if isinstance(self.worker, type) else type(self.worker)

    def select_documents(self, root: Document) -> Iterator[Document]:
        """Yield the documents of a task that the worker gets. The condition sees each when its turn comes."""
        with_subdocuments = self.worker is not None and self.worker_class.process_subdocuments
        documents = walk(root) if with_subdocuments else iter([root])
        return documents if self.condition is None else filter(self.condition, documents)
