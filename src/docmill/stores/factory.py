"""Builds the object store that the settings describe."""

import os
import ssl

from docmill.core.errors import ConfigError
from docmill.settings.bucket_rules import BucketRules
from docmill.settings.extractor import ExtractorSettings
from docmill.settings.store import EMBEDDED, StoreSettings
from docmill.stores.base import Store
from docmill.stores.folder import FolderStore

# With none of these environment variables, obstore asks the cloud's metadata address for credentials.
_CREDENTIAL_SOURCES = (
    ("AWS_ACCESS_KEY_ID",),
    ("AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_ROLE_ARN"),
    ("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",),
    ("AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"),
)


def open_store(settings: ExtractorSettings) -> Store:
    """Return the store without connecting to it. Raise ConfigError if its settings cannot work."""
    if settings.s3_endpoint is None or settings.s3_endpoint == EMBEDDED:
        return FolderStore(settings.data_dir / "store")
    from docmill.stores.s3.store import DEFAULT_REGION, S3Store  # Imported late, so that the folder store starts fast.

    keys = _read_keys(settings)
    ambient_region = None if keys else os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")
    rules = BucketRules(settings.allowed_buckets, settings.tenant_buckets)
    return S3Store(
        settings.s3_endpoint,
        keys=keys,
        region=settings.s3_region or ambient_region or DEFAULT_REGION,
        ca_certificates=_read_certificates(settings),
        conditional_writes=settings.s3_conditional_writes,
        checksum=settings.s3_checksum,
        download_timeout_seconds=settings.download_timeout_seconds,
        upload_timeout_seconds=settings.upload_timeout_seconds,
        unused_bucket=rules.bucket_of("docmill-health-check"),
    )


def _read_keys(settings: StoreSettings) -> tuple[str, str] | None:
    """Return the access key and the secret key, or None for ambient credentials."""
    access_key = settings.s3_access_key.get_secret_value() if settings.s3_access_key else ""
    secret_key = settings.s3_secret_key.get_secret_value() if settings.s3_secret_key else ""
    if access_key and secret_key:
        if not (access_key.isascii() and access_key.isprintable()):
            raise ConfigError("s3_access_key has a character that no key has. Type it again.")
        return access_key, secret_key
    if access_key or secret_key:
        raise ConfigError(f"{'s3_secret_key' if access_key else 's3_access_key'} is not set. S3 needs both keys.")
    if not settings.s3_ambient_credentials:
        raise ConfigError(
            "s3_access_key and s3_secret_key are not set. Set them, or s3_ambient_credentials=true for a cloud role."
        )
    has_source = any(all(name in os.environ for name in source) for source in _CREDENTIAL_SOURCES)
    if not has_source and os.environ.get("AWS_EC2_METADATA_DISABLED", "").lower() == "true":
        raise ConfigError(
            "s3_ambient_credentials finds no credentials in the environment, and AWS_EC2_METADATA_DISABLED rules out "
            "the instance's role. AWS_PROFILE and ~/.aws are not read. Set s3_access_key and s3_secret_key."
        )
    return None


def _read_certificates(settings: StoreSettings) -> bytes | None:
    if settings.s3_ca_file is None:
        return None
    try:
        ssl.create_default_context(cafile=settings.s3_ca_file)
        return settings.s3_ca_file.read_bytes()
    except OSError as error:
        raise ConfigError(f"s3_ca_file: {settings.s3_ca_file} is no readable PEM file ({error.strerror}).") from error
