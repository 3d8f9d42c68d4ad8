"""The settings of a service: its broker, its queues, its health routes and its logs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from pydantic import SecretStr

from docmill.settings.conversion import expand_home
from docmill.settings.declaration import ANY_CASE, MAX_PORT, Check, Convert, QueueName, check_http_url, seconds, setting
from docmill.settings.runtime import RuntimeSettings
from docmill.settings.store import EMBEDDED, LocalDataSettings

_JAVA_LOG_LEVELS = {"warn": "warning", "trace": "debug", "all": "debug", "fatal": "critical", "off": "critical"}


def _log_level(value: object) -> str:
    name = str(value).lower()
    return _JAVA_LOG_LEVELS.get(name, name)


@dataclass(frozen=True, kw_only=True)
class Settings(RuntimeSettings, LocalDataSettings):
    """The settings that every service has, whichever worker it runs."""

    broker_url: SecretStr = setting(
        SecretStr(EMBEDDED), "`embedded`, or a URL: `amqp[s]://`, `rabbitmq[s]://`, `failover:(…)`."
    )
    broker_ca_file: Path | None = setting(None, "A PEM file with the private CA of the broker.")
    queue_type: Annotated[Literal["quorum", "classic"], ANY_CASE] = setting(
        "quorum", "The type of the queues that docmill creates on RabbitMQ."
    )
    max_priority: int = setting(0, "Their `x-max-priority`, if they are classic.", ge=0, le=255)
    data_store_path: Path | None = setting(
        None, "The folder that storage references point into. By default `datastore` in `data_dir`."
    )
    data_store_url: Annotated[str, Check(check_http_url)] | None = setting(
        None, "The address of CAF's HTTP data store, which is then used instead of that folder."
    )
    data_store_connect_timeout_seconds: float = seconds(10, "How long connecting to it may take.")
    data_store_read_timeout_seconds: float = seconds(10, "How long it may stay silent.")

    input_queue: QueueName = setting("cmd.document.extractText", "Where tasks arrive.")
    output_queue: QueueName = setting("evt.document.text.extracted", "Where results go.")
    error_queue: QueueName = setting("evt.document.text.error", "Where results with a failure go.")
    dead_letter_queue: QueueName = setting("", "Where dead letters go. By default the input queue's name and `.dead`.")

    http_port: int | None = setting(None, "Serves health and metrics, if set.", gt=0, le=MAX_PORT)
    http_host: str = setting("127.0.0.1", "The address that they are served on.")
    log_level: Annotated[Literal["debug", "info", "warning", "error", "critical"], Convert(_log_level)] = setting(
        "info", "`debug`, `info`, `warning`, `error` or `critical`."
    )
    log_format: Annotated[Literal["auto", "json", "text"], ANY_CASE] = setting(
        "auto", "`json`, `text`, or `auto`: text on a terminal, and JSON elsewhere."
    )
    log_file: Annotated[str, Check(expand_home)] = setting(
        "none",
        "A file that gets the log too, rotated daily and kept for 30 days, or `none`. "
        "Under `serve` it is `logs/document-extractor.log`.",
    )
    otlp_endpoint: str | None = setting(
        None, "An OpenTelemetry collector's HTTP address, which gets the spans.", pattern=r"^https?://"
    )

    def __post_init__(self) -> None:
        if not self.dead_letter_queue:
            object.__setattr__(self, "dead_letter_queue", f"{self.input_queue}.dead")
        for key in ("output_queue", "error_queue", "dead_letter_queue"):
            if getattr(self, key) == self.input_queue:
                raise ValueError(f"{key} is the same as input_queue, so messages would loop for ever. Change one")
