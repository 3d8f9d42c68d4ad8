"""The base classes of workers."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Protocol

from docmill.core.batch import Batch
from docmill.core.document import Document, StorageRef


class DataStore(Protocol):
    """Holds the bytes that storage references point to. A worker has one as `self.store`."""

    def read(self, ref: StorageRef) -> bytes:
        """Return the stored bytes."""

    def write(self, data: bytes, *, prefix: str = "") -> StorageRef:
        """Store the bytes under a new key that starts with `prefix`."""


class DocumentWorker(ABC):
    """Changes one document at a time. A document can arrive twice, so make every side effect idempotent.

    Each process has an instance of its own. For typed settings, annotate `settings` with a dataclass or a
    pydantic model. Both `settings` and `store` are set before `start` is called.
    """

    settings: Any
    store: DataStore

    process_subdocuments: ClassVar[bool] = True
    """Whether each subdocument is passed in too, after its parent. If not, only root documents are."""

    threads: ClassVar[int] = 0
    """If above 0, that many threads of the main process share one instance. A crash then stops the service."""

    def start(self) -> None:  # noqa: B027
        """Open connections or load models. Raise TransientError to wait for a service that is not up yet."""

    @abstractmethod
    def process_document(self, document: Document) -> None:
        """Read and change the document.

        Call `document.add_failure` if the document is bad, and raise TransientError if a retry could succeed.
        Any other exception becomes a failure on this document.
        """

    def check_health(self) -> None:  # noqa: B027
        """Raise, with the reason, while no document can succeed. Consuming pauses until this passes again."""

    def close(self) -> None:  # noqa: B027
        """Release what `start` opened. Not called in a process that crashed or was killed."""


class BulkDocumentWorker(DocumentWorker):
    """Changes many documents at a time.

    If a batch raises, crashes or hangs, its changes are discarded, and each of its documents goes through
    `process_document` unbatched. A TransientError requeues them all.
    """

    max_batch_size: ClassVar[int] = 100
    max_batch_time: ClassVar[int] = 200
    """How long a batch may wait for more documents, in milliseconds from its first. Settings override both."""

    @abstractmethod
    def process_documents(self, batch: Batch) -> None:
        """Iterate the batch, and change its documents."""
