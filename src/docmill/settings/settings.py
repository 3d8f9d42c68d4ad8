"""The runtime's keys."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, SecretStr, model_validator

from docmill.brokers.base import REPLY_PREFIX
from docmill.isolation import usable_cores
from docmill.runtime.plan import RuntimeSettings

_JAVA_LEVELS = {"warn": "warning", "trace": "debug", "all": "debug", "fatal": "critical", "off": "critical"}


def _queue_name(name: str) -> str:
    if name[:1] in "\"'" or " #" in name or not name.isprintable():
        raise ValueError("write the queue's name alone, with no quotes, comment or control character")
    if name.startswith(REPLY_PREFIX) or len(name.encode()) > 240:
        raise ValueError(f"a queue's name has at most 240 bytes, and does not begin with {REPLY_PREFIX}")
    return name


_Lower = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
_Level = BeforeValidator(lambda value: _JAVA_LEVELS.get(str(value).lower(), str(value).lower()))
_Queue = Annotated[str, AfterValidator(_queue_name)]
_Seconds = Annotated[float, Field(gt=0, le=1_000_000, allow_inf_nan=False)]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    broker_url: SecretStr = Field(
        SecretStr("embedded"), description="`embedded`, or a URL: `amqp[s]://`, `rabbitmq[s]://`, `failover:(…)`."
    )
    broker_ca_file: Path | None = Field(None, description="A PEM file with the private CA of the broker.")
    queue_type: Annotated[Literal["quorum", "classic"], _Lower] = Field(
        "quorum", description="The type of the queues that docmill makes on RabbitMQ."
    )
    max_priority: int = Field(0, ge=0, le=255, description="Their `x-max-priority`, if they are classic.")
    data_dir: Path = Field(Path("docmill-data"), description="Holds the embedded queue and the folder store.")
    data_store_path: Path | None = Field(
        None, description="The folder that storage references point into. By default `datastore` in `data_dir`."
    )

    input_queue: _Queue = Field("cmd.document.extractText", description="Where tasks arrive.")
    output_queue: _Queue = Field("evt.document.text.extracted", description="Where results go.")
    error_queue: _Queue = Field("evt.document.text.error", description="Where results with a failure go.")
    dead_letter_queue: _Queue = Field(
        default_factory=lambda known: f"{known.get('input_queue')}.dead",
        description="Where messages are set aside. By default the input queue's name and `.dead`.",
    )
    tenant_backlog: bool = Field(
        RuntimeSettings.tenant_backlog, description="Whether a tenant's overflow moves to the input queue's `.backlog`."
    )

    processes: int = Field(
        default_factory=usable_cores,
        gt=0,
        le=1024,
        description="Processes for each worker. By default one a core, within the container's CPU limit.",
    )
    threads: int | None = Field(
        None, gt=0, le=1024, description="Threads for a worker that runs on threads. The extractor has 32."
    )
    prefetch: int | None = Field(
        None, gt=0, description="Messages held at once: 128 by default, and never too few to fill the batches."
    )
    max_batch_size: int | None = Field(None, gt=0, description="Overrides a bulk worker's own: 100 by default.")
    max_batch_time: int | None = Field(
        None, ge=0, le=1_000_000, description="Likewise, in milliseconds: 200 by default."
    )

    retry_limit: int = Field(RuntimeSettings.retry_limit, ge=0, description="Further tries after a transient error.")
    document_timeout_seconds: _Seconds = Field(
        RuntimeSettings.document_timeout_seconds, description="The time limit for one whole document, or one batch."
    )
    memory_limit_mb: int = Field(
        RuntimeSettings.memory_limit_mb, gt=0, description="A process that grows past this is ended."
    )
    max_message_bytes: int = Field(
        RuntimeSettings.max_message_bytes, gt=0, description="A larger message is set aside."
    )
    max_message_depth: int = Field(
        RuntimeSettings.max_message_depth, gt=0, le=200, description="So is one whose JSON is nested more deeply."
    )
    stop_timeout_seconds: _Seconds = Field(
        RuntimeSettings.stop_timeout_seconds, description="How long documents in work may finish after SIGTERM."
    )
    health_interval_seconds: _Seconds = Field(
        RuntimeSettings.health_interval_seconds,
        description="The time between a worker's health checks while all is well.",
    )

    http_port: int | None = Field(None, gt=0, lt=65536, description="Serves health and metrics, if set.")
    http_host: str = Field("127.0.0.1", description="The address that they are served on.")
    log_level: Annotated[Literal["debug", "info", "warning", "error", "critical"], _Level] = Field(
        "info", description="`debug`, `info`, `warning`, `error` or `critical`."
    )
    log_format: Annotated[Literal["auto", "json", "text"], _Lower] = Field(
        "auto", description="`json`, `text`, or `auto`: text on a terminal, and JSON elsewhere."
    )
    log_file: str = Field(
        "none",
        description="Gets the log too, rolled daily and kept for 30 days, or `none`. "
        "Under `serve` it is `logs/document-extractor.log`.",
    )
    otlp_endpoint: str | None = Field(
        None, pattern=r"^https?://", description="An OpenTelemetry collector's HTTP address, which gets the spans."
    )

    @model_validator(mode="after")
    def _nothing_loops(self) -> Self:
        for key in ("output_queue", "error_queue", "dead_letter_queue"):
            if getattr(self, key) == self.input_queue:
                raise ValueError(f"{key} is the same as input_queue, so messages would go round for ever. Change one")
        return self
