"""The settings of `docmill http`, besides `http_host` and those of extraction."""

from dataclasses import dataclass

from pydantic import SecretStr

from docmill.settings.declaration import setting


@dataclass(frozen=True, kw_only=True)
class HttpSettings:
    """Who may send files to the HTTP server, and how much it takes at once."""

    http_token: SecretStr | None = setting(
        None, "If set, each request needs it, as a bearer token or as the password of basic authentication."
    )
    http_max_requests: int = setting(64, "Files in progress at once. A further request gets 429.", gt=0, le=1024)
    http_max_buffered_bytes: int = setting(1 << 30, "The bytes of those files. Past this, a request gets 429.", gt=0)
