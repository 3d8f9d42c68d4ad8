"""Supervised processes: a crash, a hang or a memory blow-up costs the one job that was running."""

from docmill.isolation.child import Child
from docmill.isolation.cores import usable_cores
from docmill.isolation.inside import ask, report
from docmill.isolation.outcomes import JobCrashed, JobError, JobOutOfMemory, JobTimedOut, StartError
from docmill.isolation.pool import Pool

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
    "usable_cores",
]
