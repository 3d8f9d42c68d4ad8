"""Broker URLs. A mistyped one can have its password anywhere, so no error here quotes any part of it."""

import re
from collections.abc import Callable
from pathlib import Path
from urllib.parse import unquote, unquote_plus, urlsplit

from docmill.brokers.endpoints import Endpoint, EndpointList
from docmill.core.errors import ConfigError

_PORTS = {"amqp": 5672, "amqps": 5671, "rabbitmq": 5672, "rabbitmqs": 5671}
# ActiveMQ's own configuration names its AMQP connectors in these ways. "auto" is a port with several protocols.
_ACTIVEMQ_SCHEME = re.compile(r"(?:amqp|auto)(?:\+nio)?(?P<tls>\+ssl)?")
_OPENWIRE_SCHEMES = ("tcp", "ssl", "nio", "nio+ssl")
_MAX_VHOST_BYTES = 255
_FORMS = "amqp://, amqps://, rabbitmq://, rabbitmqs://, failover:( or sqlite:"
_ESCAPE_ADVICE = "In a user name or password, write / ? # & @ % as %2F %3F %23 %26 %40 %25."
_FAILOVER = re.compile(r"failover:(?://)?(?:\((?P<list>.*?)\)\s*(?:\?(?P<query>.*))?|(?P<bare>[^(].*))", re.IGNORECASE)
_NEXT_URL = re.compile(r",\s*(?=[A-Za-z+]+://)")
_HOST = re.compile(r"[\w-]{1,63}(\.[\w-]{1,63})*\.?|[0-9a-f.]*:[0-9a-f:.]+(%\w+)?", re.ASCII)
# These options of Qpid JMS and of ActiveMQ's connectors may be in a copied URL, and mean nothing to us.
_IGNORED_OPTION = re.compile(
    r"(jms|amqp|transport|failover|provider|discovery|wireFormat)(\.[A-Za-z0-9]+)+|maximumConnections|needClientAuth"
)
_NESTED = "failover.nested."

Options = list[tuple[str, str]]


def _flag(value: str) -> bool:
    if value.lower() not in ("true", "false"):
        raise ValueError("true or false")
    return value.lower() == "true"


def _seconds(value: str) -> float:
    if not re.fullmatch(r"[0-9]{1,9}", value):
        raise ValueError("a whole number of at most nine digits")
    return float(value)


def _milliseconds(value: str) -> float:
    return _seconds(value) / 1000


# An option's name, the attribute that it sets, and how its value is read.
_OptionTable = dict[str, tuple[str, Callable[[str], object]]]
_ENDPOINT_OPTIONS: dict[str, _OptionTable] = {
    "amqp": {
        "jms.username": ("username", str),
        "jms.password": ("password", str),
        "amqp.vhost": ("vhost", str),
        "amqp.saslMechanisms": ("sasl_mechanisms", lambda value: value.replace(",", " ")),
        "amqp.idleTimeout": ("idle_timeout_seconds", _milliseconds),
        "transport.connectTimeout": ("connect_seconds", _milliseconds),
        "transport.trustAll": ("check_certificate", lambda value: not _flag(value)),
        "transport.verifyHost": ("check_host", _flag),
        "transport.trustStoreLocation": ("ca_file", str),
        "transport.keyStoreLocation": ("certificate_file", str),
        "transport.keyStorePassword": ("key_password", str),
    },
    "rabbitmq": {
        "heartbeat": ("idle_timeout_seconds", lambda value: 2 * _seconds(value)),
        "connection_timeout": ("connect_seconds", _milliseconds),
        "cacertfile": ("ca_file", str),
        "certfile": ("certificate_file", str),
        "keyfile": ("key_file", str),
        "password": ("key_password", str),
    },
}
_FAILOVER_OPTIONS: _OptionTable = {
    "failover.randomize": ("shuffle", _flag),
    "failover.reconnectDelay": ("first_wait_seconds", _milliseconds),
    "failover.maxReconnectDelay": ("longest_wait_seconds", _milliseconds),
}


def parse_url(url: str) -> Path | EndpointList:
    """Return the embedded queue's file, or a network broker's endpoints. Raises ConfigError."""
    url = url.strip()
    if re.search(r"[\x00-\x1f\x7f\ud800-\udfff]", url):
        raise ConfigError("The broker URL holds a line break or another control character. Write it on one line.")
    if url.lower().startswith("sqlite:"):
        return _parse_path(url[len("sqlite:") :].removeprefix("//"))
    urls = [url]
    shared: Options = []
    if url.lower().startswith("failover:"):
        if not (match := _FAILOVER.fullmatch(url)):
            raise ConfigError("The broker URL must look like failover:(amqp://a:5672,amqp://b:5672)?name=value.")
        urls = _NEXT_URL.split(match["bare"] or match["list"])
        shared = [(name.removeprefix(_NESTED), value) for name, value in _parse_options(match["query"] or "")]
    endpoint_list = EndpointList()
    endpoint_list.endpoints = [_parse_endpoint(each.strip(), shared, endpoint_list) for each in urls]
    if len({endpoint.protocol for endpoint in endpoint_list.endpoints}) > 1:
        raise ConfigError("The broker URL mixes amqp:// and rabbitmq://. Use one protocol in a failover list.")
    return endpoint_list


def redact_url(url: str) -> str:
    """Return what may be logged of any broker URL, a faulty one included: no user, password or option."""
    try:
        location = parse_url(url)
    except ConfigError:
        return "(not a valid broker URL)"
    return f"sqlite://{location}" if isinstance(location, Path) else str(location)


def _parse_path(path: str) -> Path:
    if not path.strip("/") or path.lstrip("/") == ":memory:":
        raise ConfigError("The broker URL names no file. Write sqlite:///absolute/queue.db or sqlite:relative.db.")
    return Path(re.sub("^/+", "/", path))


def _parse_endpoint(url: str, shared: Options, endpoint_list: EndpointList) -> Endpoint:
    scheme, separator, _ = url.lower().partition("://")
    if activemq := _ACTIVEMQ_SCHEME.fullmatch(scheme):
        scheme = "amqps" if activemq["tls"] else "amqp"
    if not separator or scheme not in _PORTS:
        hint = " For ActiveMQ, name its AMQP port, usually 5672." if scheme in _OPENWIRE_SCHEMES else ""
        raise ConfigError(f"The broker URL must start with {_FORMS}.{hint}")
    try:
        parts = urlsplit(url)
        host = parts.hostname or ""
        port = parts.port
        if not _HOST.fullmatch(host) or port == 0 or "#" in url or "@" in parts.path:
            raise ValueError
    except ValueError:
        raise ConfigError(f"The broker URL has no valid host and port. {_ESCAPE_ADVICE}") from None
    endpoint = Endpoint(scheme, host, port or _PORTS[scheme])
    if parts.username:
        endpoint.username = unquote(parts.username)
        endpoint.password = unquote(parts.password or "")
    if (vhost := unquote(parts.path[1:])) not in ("", "/"):
        if endpoint.protocol == "amqp":
            raise ConfigError(
                "The broker URL has a path, but amqp:// is AMQP 1.0 and takes none. For a RabbitMQ virtual host write "
                "?amqp.vhost=vhost:NAME, or use rabbitmq://host/NAME, which is AMQP 0-9-1."
            )
        endpoint.vhost = vhost
    for name, value in [*shared, *_parse_options(parts.query)]:
        _apply_option(name, value, endpoint, endpoint_list)
    if len((endpoint.vhost or "").encode()) > _MAX_VHOST_BYTES:
        raise ConfigError(f"The broker URL's virtual host is longer than {_MAX_VHOST_BYTES} bytes.")
    return endpoint


def _parse_options(query: str) -> Options:
    pairs = [item.partition("=") for item in query.split("&") if item.strip()]
    if not all(equals for _, equals, _ in pairs):
        raise ConfigError(f"The broker URL has an option that is not name=value. {_ESCAPE_ADVICE}")
    return [(name.strip(), unquote_plus(value.strip())) for name, _, value in pairs]


def _apply_option(name: str, value: str, endpoint: Endpoint, endpoint_list: EndpointList) -> None:
    known = _ENDPOINT_OPTIONS[endpoint.protocol]
    for target, table in ((endpoint, known), (endpoint_list, _FAILOVER_OPTIONS)):
        if name in table:
            attribute, read = table[name]
            try:
                setattr(target, attribute, read(value))
            except ValueError as expected:
                raise ConfigError(f"In the broker URL, {name} must be {expected}.") from None
            return
    if endpoint.protocol != "amqp" or not _IGNORED_OPTION.fullmatch(name):
        raise ConfigError(f"The broker URL has an unknown option. Known are {', '.join(known)}. {_ESCAPE_ADVICE}")
    if name not in endpoint_list.ignored_options:
        endpoint_list.ignored_options.append(name)
