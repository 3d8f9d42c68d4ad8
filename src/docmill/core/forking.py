"""A lock that makes `os.fork` wait, for the steps that a fork must not interrupt.

A forked process has only the thread that forked it. If another thread was importing a module, that module stays
locked for ever in the copy. If another thread was starting a process, the copy holds pipes that it knows nothing of.

Never import or call `logging` while holding this lock. It takes a lock of its own before a fork, so the two could
deadlock. `concurrent.futures` imports it.
"""

import _thread  # `threading` would slow down `import docmill`.
import os

FORK_LOCK = _thread.RLock()

os.register_at_fork(before=FORK_LOCK.acquire, after_in_parent=FORK_LOCK.release, after_in_child=FORK_LOCK.release)
