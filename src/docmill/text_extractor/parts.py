"""The store and the reader that the settings describe."""

import ssl

from docmill.core.errors import ConfigError
from docmill.extraction import Options
from docmill.settings.extractor import EMBEDDED, ExtractorSettings
from docmill.stores.base import Store
from docmill.stores.folder import FolderStore


def open_store(settings: ExtractorSettings) -> Store:
    """Connects to nothing yet. Raises ConfigError."""
    if settings.s3_endpoint is None or settings.s3_endpoint == EMBEDDED:
        return FolderStore(settings.data_dir / "store")
    from docmill.stores.s3 import S3Store

    return S3Store(
        settings.s3_endpoint,
        keys=_keys(settings),
        region=settings.s3_region,
        ca_certificates=_certificates(settings),
        download_timeout_seconds=settings.download_timeout_seconds,
        upload_timeout_seconds=settings.upload_timeout_seconds,
    )


def reading_options(settings: ExtractorSettings) -> Options:
    return Options(
        languages=tuple(language.strip() for language in settings.tesseract_language.split("+")),
        engine=settings.ocr_engine,
        ocr=settings.ocr_mode,
        layout=settings.layout,
        min_text_length=settings.min_text_length_threshold,
        ocr_timeout_seconds=settings.ocr_timeout_seconds,
        parse_timeout_seconds=settings.parse_timeout_seconds,
        document_timeout_seconds=settings.document_timeout_seconds,
        allow_partial=settings.allow_partial,
        max_file_bytes=settings.max_file_bytes,
        max_pages=settings.max_pages,
        max_pixels=settings.max_pixels,
        words=settings.write_details,
        tesseract_data_path=settings.tesseract_data_path,
        ocr_model_dir=settings.ocr_model_dir,
        temp_dir=settings.temp_dir,
    )


def _keys(settings: ExtractorSettings) -> tuple[str, str] | None:
    access, secret = settings.s3_access_key, settings.s3_secret_key
    if access and secret:
        if not (access.get_secret_value().isascii() and access.get_secret_value().isprintable()):
            raise ConfigError("s3_access_key has a character that no key has. Type it again.")
        return access.get_secret_value(), secret.get_secret_value()
    if access or secret:
        raise ConfigError(f"{'s3_secret_key' if access else 's3_access_key'} is not set. S3 needs both keys.")
    if not settings.s3_ambient_credentials:
        raise ConfigError(
            "s3_access_key and s3_secret_key are not set. Set them, or s3_ambient_credentials=true for a cloud role."
        )
    return None


def _certificates(settings: ExtractorSettings) -> bytes | None:
    if settings.s3_ca_file is None:
        return None
    try:
        ssl.create_default_context(cafile=settings.s3_ca_file)
        return settings.s3_ca_file.read_bytes()
    except OSError as error:
        raise ConfigError(f"s3_ca_file: {settings.s3_ca_file} is no readable PEM file ({error.strerror}).") from error
