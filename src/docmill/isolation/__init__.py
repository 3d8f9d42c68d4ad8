"""Supervised processes: a crash, a hang or too much memory fails only the job that was running."""

import importlib
from typing import TYPE_CHECKING

from docmill.isolation.child_main import ask, report
from docmill.isolation.errors import JobCrashed, JobError, JobOutOfMemory, JobTimedOut, StartError

if TYPE_CHECKING:
    from docmill.isolation.child import Child
    from docmill.isolation.pool import Job, Pool
else:
    # The parent's side is loaded on first use, so that each child starts without it.
    _MODULE_OF = {"Child": "child", "Job": "pool", "Pool": "pool"}

    def __getattr__(name: str) -> object:
        if name not in _MODULE_OF:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_MODULE_OF[name]}"), name)


__all__ = [
    "Child",
    "Job",
    "JobCrashed",
    "JobError",
    "JobOutOfMemory",
    "JobTimedOut",
    "Pool",
    "StartError",
    "ask",
    "report",
]
