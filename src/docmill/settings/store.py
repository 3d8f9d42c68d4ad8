"""The settings that say where files are stored."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import SecretStr

from docmill.settings.declaration import ANY_CASE, Check, seconds, setting

EMBEDDED = "embedded"

_HOST_AND_PORT = re.compile(r"([a-zA-Z0-9_.-]+|\[[0-9a-fA-F:.]+\])(:\d{1,5})?")


def _check_endpoint(endpoint: str) -> str:
    if endpoint.lower() == EMBEDDED:
        return EMBEDDED
    # The MinIO SDK for Java takes a bare host, and then uses HTTPS.
    url = urlsplit(endpoint if "://" in endpoint else f"https://{endpoint}")
    host_only = _HOST_AND_PORT.fullmatch(url.netloc) and url.port != 0 and not (url.path.strip("/") or url.query)
    if url.scheme not in ("http", "https") or not host_only:
        raise ValueError(f"write http://HOST:PORT or https://HOST, with no user or path, or `{EMBEDDED}`")
    return f"{url.scheme}://{url.netloc}"


@dataclass(frozen=True, kw_only=True)
class LocalDataSettings:
    """The folder for what docmill keeps on this machine."""

    data_dir: Path = setting(Path("docmill-data"), "Holds the embedded queue and the folder store.")


@dataclass(frozen=True, kw_only=True)
class StoreSettings(LocalDataSettings):
    """The object store that holds the source files and their texts."""

    s3_endpoint: Annotated[str, Check(_check_endpoint)] | None = setting(
        None, "The S3 server's URL (requests are path-style), or `embedded`, the default, for a folder in `data_dir`."
    )
    s3_access_key: SecretStr | None = setting(None, "The S3 access key.")
    s3_secret_key: SecretStr | None = setting(None, "The S3 secret key.")
    s3_region: str | None = setting(
        None,
        "The region that requests are signed for. By default `us-east-1`, or with ambient credentials `AWS_REGION`.",
        pattern=r"^[\w.-]+$",
    )
    s3_ca_file: Path | None = setting(None, "A PEM file with the private CA of an `https://` S3 server.")
    s3_ambient_credentials: bool = setting(
        False,
        "With no keys, use `AWS_ACCESS_KEY_ID` and its companions, a web identity, a container's role, or the "
        "cloud's metadata address. `AWS_PROFILE` and `~/.aws` are not read.",
    )
    s3_conditional_writes: bool = setting(
        True, "Send `If-Match` and `If-None-Match` with writes. Turn it off for a store that responds with 501."
    )
    s3_checksum: Annotated[Literal["none", "sha256"], ANY_CASE] = setting(
        "none", "The checksum to send with each upload: `none`, or `sha256` for buckets with Object Lock."
    )
    download_timeout_seconds: float = seconds(60, "The time limit of one whole download.")
    upload_timeout_seconds: float = seconds(60, "The time limit of one whole upload.")
