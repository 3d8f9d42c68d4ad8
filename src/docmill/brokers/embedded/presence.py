"""Whether a consumer is alive: it locks a file, and the kernel unlocks that when its process dies.

So a killed holder's messages come back at once, and a slow holder's never do, as they would with a lease.
"""

import fcntl
from pathlib import Path
from typing import BinaryIO


class Presence:
    def __init__(self, queue_file: Path) -> None:
        self._folder = queue_file.with_name(f"{queue_file.name}-consumers")
        self._ours: dict[str, BinaryIO] = {}

    def enter(self, holder: str) -> None:
        if holder not in self._ours:
            self._folder.mkdir(exist_ok=True)
            self._ours[holder] = (self._folder / holder).open("wb")
            fcntl.flock(self._ours[holder], fcntl.LOCK_EX)

    def leave(self, holder: str) -> None:
        if file := self._ours.pop(holder, None):
            file.close()
        (self._folder / holder).unlink(missing_ok=True)

    def is_alive(self, holder: str) -> bool:
        if holder in self._ours:
            return True
        try:
            with (self._folder / holder).open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except FileNotFoundError:
            pass
        return False

    def close(self) -> None:
        for holder in list(self._ours):
            self.leave(holder)
