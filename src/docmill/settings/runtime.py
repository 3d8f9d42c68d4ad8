"""The settings of the runtime, which consumes messages and runs workers."""

from dataclasses import dataclass

from docmill.settings.declaration import seconds, setting
from docmill.settings.limits import ProcessLimits

DEFAULT_RETRY_LIMIT = 10


@dataclass(frozen=True, kw_only=True)
class RuntimeSettings(ProcessLimits):
    """How much work the runtime takes on at once, and when it retries, pauses and stops."""

    threads: int | None = setting(
        None, "Threads for a worker that runs on threads. The extractor has 32.", gt=0, le=1024
    )
    prefetch: int | None = setting(
        None, "Messages held at once: 128 by default, and never too few to fill the batches.", gt=0
    )
    max_prefetch_bytes: int = setting(
        64 << 20, "The bytes of those messages. Results that wait for the broker have the same limit.", gt=0
    )
    max_batch_size: int | None = setting(None, "Overrides a bulk worker's own: 100 by default.", gt=0)
    max_batch_time: int | None = setting(None, "Likewise, in milliseconds: 200 by default.", ge=0, le=1_000_000)
    tenant_backlog: bool = setting(True, "Whether a tenant's overflow moves to the input queue's `.backlog`.")

    retry_limit: int = setting(DEFAULT_RETRY_LIMIT, "Further tries after a transient error.", ge=0)
    max_message_bytes: int = setting(16 << 20, "A larger message goes to the dead-letter queue.", gt=0)
    max_message_depth: int = setting(100, "So does one whose JSON is nested more deeply.", gt=0, le=200)
    stop_timeout_seconds: float = seconds(20, "How long documents in progress may finish after SIGTERM.")
    stall_timeout_seconds: float = seconds(
        30, "The service is not ready once nothing has moved for this long, beyond the time limits of its work."
    )
    health_interval_seconds: float = seconds(60, "The time between a worker's health checks while all is well.")
