"""The processor cores and the memory that this process may use."""

import math
import os
from pathlib import Path

# Each list of files holds the CPU quota and then its period.
_CGROUP_V2_FILES = ["cpu.max"]
_CGROUP_V1_FILES = ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]
_MEMORY_LIMIT_FILES = ["memory.max", "memory/memory.limit_in_bytes"]  # These are for cgroup v2 and v1.


def usable_cores(cgroup: Path = Path("/sys/fs/cgroup")) -> int:
    """Return the number of cores, capped at the container's CPU limit (rounded up)."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for names in (_CGROUP_V2_FILES, _CGROUP_V1_FILES):
        try:
            quota, period = (int(word) for name in names for word in (cgroup / name).read_text().split())
        except (OSError, ValueError):  # The file is missing, or the quota is "max".
            continue
        if quota > 0:
            return min(cores, math.ceil(quota / period))
    return cores


def container_memory_bytes(cgroup: Path = Path("/sys/fs/cgroup")) -> float:
    """Return the container's memory limit, which is infinite if there is none."""
    for name in _MEMORY_LIMIT_FILES:
        try:
            return int((cgroup / name).read_text())
        except (OSError, ValueError):  # The file is missing, or the limit is "max".
            continue
    return math.inf
