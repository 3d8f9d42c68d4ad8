"""What the scripts of every task know about the worker, and their limits."""

from collections.abc import Mapping
from dataclasses import dataclass, field

ENGINE_NAME = "GRAAL_JS"  # CAF's name for JavaScript, and its only engine.
MAX_MEMORY_MB = 256  # This is many times the largest message, and a workflow's script needs less than 1 MB.


@dataclass(frozen=True, kw_only=True)
class ScriptOptions:
    """The part of the settings that scripts depend on."""

    worker_name: str
    worker_version: str
    success_queue: str
    failure_queue: str
    timeout_seconds: float
    needs_process: bool = False
    """Whether the worker runs in the main process, so that scripts need a process that can be killed."""
    process_subdocuments: bool = True
    max_batch_size: int = 100
    max_batch_time: int = 200
    memory_limit_mb: int = MAX_MEMORY_MB
    """The limit for each script, and for all that one task's scripts add to its document."""
    environment: Mapping[str, str] = field(default_factory=dict)
    """The only environment variables that scripts can read."""
    file_by_url: Mapping[str, str] = field(default_factory=dict)
    """The paths of the local copies of `url` scripts. A URL is never opened."""
