"""Limits how many bytes of large files the main process holds at once."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from docmill.core.errors import SuspectedOutageError
from docmill.stores.base import StoreTimeout

# Smaller files need no reservation: each of the extractor's 32 threads holds one, which is 256 MiB in all.
LARGE_FILE_BYTES = 8 << 20
BUDGET_BYTES = 512 << 20
# With a third each, two buckets that stop responding cannot use up the budget.
_SHARES = 3


@dataclass(eq=False)
class _Reservation:
    """One file's request for memory."""

    owner: str
    size: int
    error: str | None = None
    """Why the file should stop waiting."""


class MemoryBudget:
    """Admits large files in order of arrival, while they fit in the budget and in their owner's share of it.

    A file that is larger than the share, or than the budget, is admitted when nothing else is using it.
    """

    def __init__(self, budget_bytes: int = BUDGET_BYTES) -> None:
        self._budget_bytes = budget_bytes
        self._reserved: Counter[str] = Counter()
        self._waiting: list[_Reservation] = []
        self._changed = threading.Condition()

    @contextmanager
    def reserve(self, owner: str, size: int) -> Iterator[None]:
        """Wait until a file may be held in memory. `owner` is its bucket or its tenant."""
        if size <= LARGE_FILE_BYTES:
            yield
            return
        self._acquire(_Reservation(owner, size))
        try:
            yield
        except StoreTimeout as error:
            if not isinstance(error, SuspectedOutageError):  # That must cost the waiting files no retry either.
                self._fail_waiting(owner)
            raise
        finally:
            with self._changed:
                self._reserved -= Counter({owner: size})
                self._changed.notify_all()

    def _acquire(self, reservation: _Reservation) -> None:
        with self._changed:
            self._waiting.append(reservation)
            self._changed.wait_for(lambda: reservation.error or self._is_next(reservation))
            self._waiting.remove(reservation)
            self._changed.notify_all()
            if reservation.error:
                raise StoreTimeout(reservation.error)
            self._reserved[reservation.owner] += reservation.size

    def _is_next(self, reservation: _Reservation) -> bool:
        # A file that waits for its owner's share holds up that owner's later files, and nobody else's.
        blocked_owners = set()
        for candidate in self._waiting:
            if not _fits(candidate.size, self._reserved[candidate.owner], self._budget_bytes // _SHARES):
                blocked_owners.add(candidate.owner)
            if candidate.owner not in blocked_owners:
                return candidate is reservation and _fits(candidate.size, self._reserved.total(), self._budget_bytes)
        return False

    def _fail_waiting(self, owner: str) -> None:
        """Otherwise each of a silent bucket's files would keep its thread until all before it had timed out."""
        with self._changed:
            for reservation in self._waiting:
                if reservation.owner == owner:
                    reservation.error = f"A download from the bucket {owner!r} timed out. Check the store."


def _fits(size: int, used: int, limit: int) -> bool:
    return used == 0 or used + size <= limit
