"""`docmill fetch-models`"""

from docmill.app.boost import load_settings
from docmill.cli.options import ConfigOption
from docmill.core.errors import ConfigError
from docmill.extraction.ocr.hub import fetch_models


def command(config: ConfigOption = None) -> None:
    """Download the OCR models that ocr_model_repository names. No other command downloads anything."""
    _, settings = load_settings(config)
    if not settings.ocr_model_repository:
        raise ConfigError("Set ocr_model_repository to the models to fetch. The built-in ones need no download.")
    print(fetch_models(settings.ocr_model_repository, settings.ocr_model_dir))
