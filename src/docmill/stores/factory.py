"""Builds the object store that the settings describe."""

import ssl

from docmill.core.errors import ConfigError
from docmill.settings.store import EMBEDDED, StoreSettings
from docmill.stores.base import Store
from docmill.stores.folder import FolderStore


def open_store(settings: StoreSettings) -> Store:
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


def _keys(settings: StoreSettings) -> tuple[str, str] | None:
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


def _certificates(settings: StoreSettings) -> bytes | None:
    if settings.s3_ca_file is None:
        return None
    try:
        ssl.create_default_context(cafile=settings.s3_ca_file)
        return settings.s3_ca_file.read_bytes()
    except OSError as error:
        raise ConfigError(f"s3_ca_file: {settings.s3_ca_file} is no readable PEM file ({error.strerror}).") from error
