"""Supervised processes: a crash, a hang or a memory blow-up costs the one job that was running."""

import importlib
from typing import TYPE_CHECKING

from docmill.isolation.inside import ask, report
from docmill.isolation.outcomes import JobCrashed, JobError, JobOutOfMemory, JobTimedOut, StartError

if TYPE_CHECKING:
    from docmill.isolation.child import Child
    from docmill.isolation.pool import Pool
else:
    # The parent's side is loaded on first use, so that each child starts without it.
    _HOMES = {"Child": "child", "Pool": "pool"}

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


__all__ = [
    "Child",
    "JobCrashed",
    "JobError",
    "JobOutOfMemory",
    "JobTimedOut",
    "Pool",
    "StartError",
    "ask",
    "report",
]
