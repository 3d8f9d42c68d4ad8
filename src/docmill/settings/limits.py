"""The limits that the runtime and extraction both apply to their child processes."""

from dataclasses import dataclass

from docmill.core.cores import usable_cores
from docmill.settings.declaration import seconds, setting


@dataclass(frozen=True, kw_only=True)
class ProcessLimits:
    """How many child processes run, and how much time and memory they get."""

    processes: int = setting(
        usable_cores,
        "Processes for each worker. By default one a core, within the container's CPU limit.",
        gt=0,
        le=1024,
    )
    document_timeout_seconds: float = seconds(1200, "The time limit for one whole document, or one batch.")
    memory_limit_mb: int = setting(4096, "A child process that grows past this is ended.", gt=0)
