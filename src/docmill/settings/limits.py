"""The limits that the runtime and extraction both apply to their child processes."""

from dataclasses import dataclass

from docmill.core.machine import container_memory_bytes, usable_cores
from docmill.settings.declaration import seconds, setting

_DEFAULT_MEMORY_LIMIT_MB = 4096
# The kernel may kill every process of a container that runs out of memory, so one child must be stopped before that.
_SHARE_OF_CONTAINER_MEMORY = 2 / 3


def default_memory_limit_mb() -> int:
    """Return a limit for one child that leaves room in the container for the other processes."""
    return int(min(_DEFAULT_MEMORY_LIMIT_MB, _SHARE_OF_CONTAINER_MEMORY * container_memory_bytes() / (1 << 20)))


# Only subclasses are instantiated, so the methods that each process would spend start-up time on are left out.
@dataclass(frozen=True, kw_only=True, init=False, repr=False, eq=False)
class ProcessLimits:
    """How many child processes run, and how much time and memory they get."""

    processes: int = setting(
        usable_cores,
        "Processes for each worker. By default one a core, within the container's CPU limit.",
        gt=0,
        le=1024,
    )
    document_timeout_seconds: float = seconds(1200, "The time limit for one whole document, or one batch.")
    memory_limit_mb: int = setting(
        default_memory_limit_mb,
        "A child process that grows past this is ended. By default 4096, or two thirds of the container's limit.",
        gt=0,
    )
