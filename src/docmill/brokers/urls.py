"""Broker URLs. A mistyped one can have its password anywhere, so no error here quotes any part of it."""

import re
from collections.abc import Callable
from pathlib import Path
from urllib.parse import unquote, unquote_plus, urlsplit

from docmill.brokers.endpoints import Endpoint, Route
from docmill.core.errors import ConfigError

_PORTS = {"amqp": 5672, "amqps": 5671, "rabbitmq": 5672, "rabbitmqs": 5671}
_FORMS = "amqp://, amqps://, rabbitmq://, rabbitmqs://, failover:( or sqlite:"
_ESCAPE = "In a user name or password, write / ? # & @ % as %2F %3F %23 %26 %40 %25."
_FAILOVER = re.compile(r"failover:(?://)?(?:\((?P<list>.*?)\)\s*(?:\?(?P<query>.*))?|(?P<bare>[^(].*))", re.IGNORECASE)
_NEXT_URL = re.compile(r",\s*(?=[A-Za-z+]+://)")
_HOST = re.compile(r"[\w-]{1,63}(\.[\w-]{1,63})*\.?|[0-9a-f.]*:[0-9a-f:.]+(%\w+)?", re.ASCII)
_QPID_OPTION = re.compile(r"(jms|amqp|transport|failover|provider|discovery)(\.[A-Za-z0-9]+)+")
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
_Table = dict[str, tuple[str, Callable[[str], object]]]
_ENDPOINT_OPTIONS: dict[str, _Table] = {
    "amqp": {
        "jms.username": ("username", str),
        "jms.password": ("password", str),
        "amqp.vhost": ("vhost", str),
        "amqp.saslMechanisms": ("sasl_mechanisms", lambda value: value.replace(",", " ")),
        "amqp.idleTimeout": ("silence_seconds", _milliseconds),
        "transport.connectTimeout": ("connect_seconds", _milliseconds),
        "transport.trustAll": ("check_certificate", lambda value: not _flag(value)),
        "transport.verifyHost": ("check_host", _flag),
        "transport.trustStoreLocation": ("ca_file", str),
        "transport.keyStoreLocation": ("certificate_file", str),
        "transport.keyStorePassword": ("key_password", str),
    },
    "rabbitmq": {
        "heartbeat": ("silence_seconds", lambda value: 2 * _seconds(value)),
        "connection_timeout": ("connect_seconds", _milliseconds),
        "cacertfile": ("ca_file", str),
        "certfile": ("certificate_file", str),
        "keyfile": ("key_file", str),
        "password": ("key_password", str),
    },
}
_ROUTE_OPTIONS: _Table = {
    "failover.randomize": ("shuffle", _flag),
    "failover.reconnectDelay": ("first_wait_seconds", _milliseconds),
    "failover.maxReconnectDelay": ("longest_wait_seconds", _milliseconds),
}


def parse_url(url: str) -> Path | Route:
    """Return the embedded queue's file, or the way to a broker. Raises ConfigError."""
    url = url.strip()
    if re.search(r"[\x00-\x1f\x7f\ud800-\udfff]", url):
        raise ConfigError("The broker URL holds a line break or another control character. Write it on one line.")
    if url.lower().startswith("sqlite:"):
        return _file(url[len("sqlite:") :].removeprefix("//"))
    urls, shared = [url], []
    if url.lower().startswith("failover:"):
        if not (match := _FAILOVER.fullmatch(url)):
            raise ConfigError("The broker URL must look like failover:(amqp://a:5672,amqp://b:5672)?name=value.")
        urls = _NEXT_URL.split(match["bare"] or match["list"])
        shared = [(name.removeprefix(_NESTED), value) for name, value in _options(match["query"] or "")]
    route = Route()
    route.endpoints = [_endpoint(each.strip(), shared, route) for each in urls]
    if len({endpoint.protocol for endpoint in route.endpoints}) > 1:
        raise ConfigError("The broker URL mixes amqp:// and rabbitmq://. Use one protocol in a failover list.")
    return route


def redact_url(url: str) -> str:
    """Return what may be logged of any broker URL, a faulty one included: no user, password or option."""
    try:
        location = parse_url(url)
    except ConfigError:
        return "(not a valid broker URL)"
    return f"sqlite://{location}" if isinstance(location, Path) else str(location)


def _file(path: str) -> Path:
    if not path.strip("/") or path.lstrip("/") == ":memory:":
        raise ConfigError("The broker URL names no file. Write sqlite:///absolute/queue.db or sqlite:relative.db.")
    return Path(re.sub("^/+", "/", path))


def _endpoint(url: str, shared: Options, route: Route) -> Endpoint:
    scheme, separator, _ = url.lower().partition("://")
    if not separator or scheme not in _PORTS:
        hint = " For ActiveMQ, name its AMQP port, usually 5672." if scheme in ("tcp", "ssl", "nio") else ""
        raise ConfigError(f"The broker URL must start with {_FORMS}.{hint}")
    try:
        parts = urlsplit(url)
        host, port = parts.hostname or "", parts.port
        if not _HOST.fullmatch(host) or port == 0 or "#" in url or "@" in parts.path:
            raise ValueError
    except ValueError:
        raise ConfigError(f"The broker URL has no valid host and port. {_ESCAPE}") from None
    endpoint = Endpoint(scheme, host, port or _PORTS[scheme])
    if parts.username:
        endpoint.username, endpoint.password = unquote(parts.username), unquote(parts.password or "")
    if (vhost := unquote(parts.path[1:])) not in ("", "/"):
        if endpoint.protocol == "amqp":
            raise ConfigError(
                "The broker URL has a path, but amqp:// is AMQP 1.0 and takes none. For a RabbitMQ virtual host write "
                "?amqp.vhost=vhost:NAME, or use rabbitmq://host/NAME, which is AMQP 0-9-1."
            )
        endpoint.vhost = vhost
    for name, value in [*shared, *_options(parts.query)]:
        _apply(name, value, endpoint, route)
    if len((endpoint.vhost or "").encode()) > 255:
        raise ConfigError("The broker URL's virtual host is longer than 255 bytes.")
    return endpoint


def _options(query: str) -> Options:
    pairs = [item.partition("=") for item in query.split("&") if item.strip()]
    if not all(equals for _, equals, _ in pairs):
        raise ConfigError(f"The broker URL has an option that is not name=value. {_ESCAPE}")
    return [(name.strip(), unquote_plus(value.strip())) for name, _, value in pairs]


def _apply(name: str, value: str, endpoint: Endpoint, route: Route) -> None:
    known = _ENDPOINT_OPTIONS[endpoint.protocol]
    for target, table in ((endpoint, known), (route, _ROUTE_OPTIONS)):
        if name in table:
            attribute, read = table[name]
            try:
                setattr(target, attribute, read(value))
            except ValueError as expected:
                raise ConfigError(f"In the broker URL, {name} must be {expected}.") from None
            return
    if endpoint.protocol != "amqp" or not _QPID_OPTION.fullmatch(name):
        raise ConfigError(f"The broker URL has an unknown option. Known are {', '.join(known)}. {_ESCAPE}")
    if name not in route.ignored_options:
        route.ignored_options.append(name)
