"""Where a broker is, and how to reach it."""

from dataclasses import dataclass, field


@dataclass(slots=True)
class Endpoint:
    """One broker's address, login and TLS settings. Its text form has no secrets."""

    scheme: str
    host: str
    port: int
    username: str | None = field(default=None, repr=False)
    password: str = field(default="", repr=False)
    vhost: str | None = None
    sasl_mechanisms: str | None = None
    idle_timeout_seconds: float = 60
    """How long the broker may stay silent before the connection counts as lost. 0 means no limit."""
    connect_seconds: float = 15
    check_certificate: bool = True
    check_host: bool = True
    ca_file: str | None = None
    certificate_file: str | None = None
    key_file: str | None = None
    key_password: str = field(default="", repr=False)

    @property
    def tls(self) -> bool:
        return self.scheme.endswith("s")

    @property
    def protocol(self) -> str:
        return self.scheme.removesuffix("s")

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.scheme}://{host}:{self.port}"


@dataclass(slots=True)
class EndpointList:
    """The endpoints to try in turn, and how long to wait between rounds."""

    endpoints: list[Endpoint] = field(default_factory=list)
    shuffle: bool = False
    first_wait_seconds: float = 0.1
    longest_wait_seconds: float = 5
    ignored_options: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        names = ",".join(map(str, self.endpoints))
        return f"failover:({names})" if len(self.endpoints) > 1 else names
