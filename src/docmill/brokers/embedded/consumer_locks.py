"""How processes that share a queue file know which consumers are alive."""

import fcntl
from pathlib import Path
from typing import BinaryIO


class ConsumerLocks:
    """Each consumer locks a file, and the kernel unlocks it when the consumer's process dies.

    So a killed consumer's messages come back at once, and a slow consumer's never do, as they would with a lease.
    """

    def __init__(self, queue_file: Path) -> None:
        self._folder = queue_file.with_name(f"{queue_file.name}-consumers")
        self._held: dict[str, BinaryIO] = {}

    def acquire(self, consumer_id: str) -> None:
        if consumer_id not in self._held:
            self._folder.mkdir(exist_ok=True)
            self._held[consumer_id] = (self._folder / consumer_id).open("wb")
            fcntl.flock(self._held[consumer_id], fcntl.LOCK_EX)

    def remove(self, consumer_id: str) -> None:
        """Remove the lock file of one of our consumers, or of a dead one."""
        if file := self._held.pop(consumer_id, None):
            file.close()
        (self._folder / consumer_id).unlink(missing_ok=True)

    def is_alive(self, consumer_id: str) -> bool:
        if consumer_id in self._held:
            return True
        try:
            with (self._folder / consumer_id).open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except FileNotFoundError:
            pass
        return False

    def close(self) -> None:
        for consumer_id in list(self._held):
            self.remove(consumer_id)
