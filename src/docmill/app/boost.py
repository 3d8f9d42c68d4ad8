"""The settings and the wire of the extraction service."""

from pathlib import Path

from docmill.core.errors import ConfigError
from docmill.settings.extractor import ExtractorSettings
from docmill.settings.loading import Config, load
from docmill.settings.store import EMBEDDED
from docmill.wire.boost import BoostWire

EXTRACTOR = "docmill.text_extractor.worker:TextExtractor"


def load_settings(path: Path | None) -> tuple[Config, ExtractorSettings]:
    """Load the service's settings. Raises ConfigError if only one of the broker and the store is named."""
    config = load(path, defaults={"log_file": "logs/document-extractor.log"})
    settings = config.parse(ExtractorSettings)
    # A forgotten key must not leave real commands looking for their files in an empty folder, or the reverse.
    if not config.embedded_queue and settings.s3_endpoint is None:
        problem = f"broker_url is set, but s3_endpoint is not. Set it, or write s3_endpoint={EMBEDDED} for the folder"
    elif settings.s3_endpoint not in (None, EMBEDDED) and "broker_url" not in config.values:
        problem = f"s3_endpoint is set, but broker_url is not. Set it, or write broker_url={EMBEDDED} for a local queue"
    else:
        if settings.s3_endpoint is None and (settings.s3_access_key or settings.s3_secret_key):
            config.warnings.append("The S3 keys are ignored, because s3_endpoint is not set.")
        return config, settings
    raise ConfigError(" ".join([f"{problem}.", *config.warnings]))


def boost_wire(config: Config) -> BoostWire:
    settings = config.settings
    return BoostWire(
        settings.input_queue,
        settings.output_queue,
        settings.error_queue,
        settings.dead_letter_queue,
        max_depth=settings.max_message_depth,
        attachment_events=config.parse(ExtractorSettings).attachment_events,
    )
