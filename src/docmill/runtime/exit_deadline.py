"""Ends the process on time, even if a thread or a library will not let it."""

import faulthandler
import os
import threading

CLEAN_UP_SECONDS = 9.5
"""What a stop may take beyond the time that documents in progress get."""
_EXIT_SECONDS = 1.5  # This is for exit handlers, and for threads that are about to end by themselves.


def kill_after(seconds: float) -> None:
    """End the process with status 1 if it is still there by then. A later call replaces an earlier one.

    The timer is faulthandler's, which runs in C, so it fires even while a thread holds the interpreter's lock.
    """
    # The stack traces go nowhere, because writing to a blocked stderr would keep the timer from exiting.
    faulthandler.dump_traceback_later(seconds, exit=True, file=os.open(os.devnull, os.O_WRONLY))


def exit_soon(status: int) -> None:
    """End the process shortly, if Python's own exit has not. That waits for every thread that a worker left running."""
    timer = threading.Timer(_EXIT_SECONDS, os._exit, [status])
    timer.daemon = True
    timer.start()
