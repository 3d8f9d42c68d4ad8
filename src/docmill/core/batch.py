"""The documents that a bulk worker gets at once."""

from collections.abc import Callable, Iterator, Sequence

from docmill.core.document import Document


class Batch:
    """Documents for a bulk worker. It fills while it is iterated, until it is full, times out or is closed.

    Iterating again gives the same documents again. A message is never split, so one with subdocuments can
    take a batch past `max_batch_size`.
    """

    def __init__(self, admit: Callable[[int], Sequence[Document] | None], max_size: int) -> None:
        """`admit(free_places)` returns the next message's documents, or None when no more may join."""
        self._admit = admit
        self._max_size = max_size
        self._documents: list[Document] = []
        self._closed = False

    @property
    def current_size(self) -> int:
        """How many documents have joined so far."""
        return len(self._documents)

    @property
    def closed(self) -> bool:
        """Whether it has stopped growing."""
        return self._closed

    def close(self) -> None:
        """Let no more documents join. Iteration still yields those that have joined."""
        self._closed = True

    def __iter__(self) -> Iterator[Document]:
        position = 0
        while position < len(self._documents) or not self._closed:
            if position < len(self._documents):
                yield self._documents[position]
                position += 1
            else:
                admitted = self._admit(self._max_size - position)
                self._documents += admitted or ()
                self._closed = admitted is None or len(self._documents) >= self._max_size
