import subprocess
import sys
import traceback
from pathlib import Path
from urllib.parse import quote

import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st
from structlog.testing import capture_logs

from docmill.brokers import open_broker, redact_url
from docmill.brokers.base import Message
from docmill.brokers.callbacks import publish_future
from docmill.brokers.urls import parse_url
from docmill.core.errors import ConfigError
from docmill.settings.loading import load


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("amqp://broker", "amqp://broker:5672"),
        (" AMQPS://u:p@Broker/ \r\n", "amqps://broker:5671"),
        ("amqp://[::1]:61616/%2F", "amqp://[::1]:61616"),
        ("rabbitmqs://u:p@rabbit_1/prod?heartbeat=5", "rabbitmqs://rabbit_1:5671"),
        ("failover:(amqp://a:1, amqps://u:p,)@b)?jms.password=p)", "failover:(amqp://a:1,amqps://b:5671)"),
        ("amqp+ssl://a", "amqps://a:5671"),
        ("amqp+nio://a:1?maximumConnections=1000&wireFormat.maxFrameSize=104857600", "amqp://a:1"),
        ("failover:(amqp+nio+ssl://a:1,auto+ssl://b:2,auto://c:3)", "failover:(amqps://a:1,amqps://b:2,amqp://c:3)"),
        ("failover://(amqp://a)", "amqp://a:5672"),
        ("failover:rabbitmq://a,rabbitmq://b", "failover:(rabbitmq://a:5672,rabbitmq://b:5672)"),
        ("sqlite:///var/queue.db", "sqlite:///var/queue.db"),
        ("amqp://u:secret/x@h", "(not a valid broker URL)"),
    ],
)
def test_a_url_is_shown_without_its_secrets(url, shown):
    assert redact_url(url) == shown


@pytest.mark.parametrize(
    ("url", "path"),
    [
        ("sqlite:///var/q.db", "/var/q.db"),
        ("sqlite:////var/q.db", "/var/q.db"),
        ("sqlite:q.db", "q.db"),
        ("sqlite://./data/q.db", "data/q.db"),
        ("sqlite:///my files/100%25?.db", "/my files/100%25?.db"),
    ],
)
def test_a_files_path_is_taken_literally(url, path):
    assert parse_url(url) == Path(path)


def test_a_java_services_url_is_understood_and_what_is_ignored_is_named():
    url = (
        "failover:(amqp://a:5672?amqp.idleTimeout=8000,amqp://b:5672)?jms.username=u%40x&jms.password=p%26+q"
        "&failover.nested.amqp.idleTimeout=2000&failover.maxReconnectDelay=700&failover.randomize=TRUE"
        "&failover.maxReconnectAttempts=20&jms.clientID=extractor&failover.nested.transport.trustStorePassword=hunter2"
    )
    endpoint_list = parse_url(url)
    assert [(each.username, each.password, each.idle_timeout_seconds) for each in endpoint_list.endpoints] == [
        ("u@x", "p& q", 8),
        ("u@x", "p& q", 2),
    ]
    assert (endpoint_list.shuffle, endpoint_list.longest_wait_seconds) == (True, 0.7)
    with capture_logs() as logs:
        open_broker(url)
    assert [line["options"] for line in logs] == [
        "failover.maxReconnectAttempts, jms.clientID, transport.trustStorePassword"
    ]


@pytest.mark.parametrize(
    ("url", "fix"),
    [
        ("", "must start with"),
        ("localhost:5672", "must start with"),
        ("failover:(tcp://a:61616)", "name its AMQP port"),
        ("failover:(amqp://a", "must look like"),
        ("failover:()", "must start with"),
        ("failover:(amqp://a,rabbitmq://b)", "one protocol"),
        ("amqp://", "no valid host"),
        ("amqp://a:99999", "no valid host"),
        ("amqp://a:0", "no valid host"),
        ("amqp://[", "no valid host"),
        ("amqp://a..b", "no valid host"),
        ("amqp://u:12#3@host", "%23"),
        ("amqp://u:12/3@host", "%2F"),
        ("amqp://a\n:5672", "one line"),
        ("amqp://a/prod", "amqp.vhost"),
        ("amqp://a?jms.password=x&y", "%26"),
        ("amqp://a?heartbeat=5", "Known are jms.username"),
        ("amqp://a?amqp.idleTimeout=-1", "amqp.idleTimeout must be a whole number"),
        ("amqp://a?transport.verifyHost=no", "transport.verifyHost must be true or false"),
        ("rabbitmq://a?jms.username=u", "Known are heartbeat"),
        ("rabbitmq://a/" + "é" * 128, "longer than 255"),
        ("sqlite://", "names no file"),
        ("sqlite:///:memory:", "names no file"),
        ("sqlite:~no-such-user/q.db", "Cannot find"),
        ("amqps://a?transport.trustStoreLocation=/no/trust.jks", "keytool"),
        ("amqps://a?transport.keyStoreLocation=/no/keys.p12", "openssl pkcs12"),
        ("amqps://a?transport.trustStoreLocation=%00", "PEM"),
    ],
)
def test_a_faulty_url_is_refused_with_the_fix(url, fix):
    with pytest.raises(ConfigError, match=fix):
        open_broker(url)


@pytest.mark.parametrize(("key", "value"), [("queue_type", "stream"), ("max_priority", 256)])
def test_a_faulty_queue_option_is_refused(key, value):
    with pytest.raises(ConfigError, match=f"Setting {key}"):
        load(None, overrides={key: value})


PIECES = ["amqp://", "rabbitmq://", "failover:", "sqlite:", "host", "1", "jms.password", "heartbeat", "%00", "%ff", "℀"]
noise = st.lists(st.sampled_from([*PIECES, *"()[]?&=,:/@#%.+ \\"]) | st.characters(), max_size=8).map("".join)
PLACES = [
    "amqp://user:{}@host",
    "rabbitmq://user:{}@host:5672/vhost",
    "amqp://host?jms.username=user&jms.password={}",
    "failover:(amqp://user:{}@a,amqp://b)",
    "failover:(amqp://a,amqp://b)?jms.password={}&jms.username=user",
]


@settings(max_examples=500)
@given(noise, noise)
def test_any_text_is_a_url_or_a_config_error(first, second):
    for url in (first, f"amqp://{first}", f"rabbitmq://host{first}", f"failover:({first}){second}"):
        try:
            parse_url(url)
        except ConfigError:
            assert redact_url(url) == "(not a valid broker URL)"


@settings(max_examples=500)
@given(st.sampled_from(PLACES), noise, noise)
@example(PLACES[0], "@", "?")
@example(PLACES[1], "1/", "")
@example(PLACES[1], "@", "/")
@example(PLACES[2], "&", "=")
@example(PLACES[3], "", ",amqp://")
@example(PLACES[3], "@", ")?")
@example(PLACES[0], "[", "]")
def test_a_password_that_is_not_escaped_is_never_shown(place, before, after):
    assume(not ("://" in before + after and "@" in before))  # that spells a valid list of other brokers
    url = place.format(f"{before}hunter2{after}")
    with capture_logs() as logs:
        try:
            told = str(publish_future(open_broker(url), "queue", Message(b"")).exception())
        except ConfigError as error:
            told = "".join(traceback.format_exception(type(error), error, None))
    assert "hunter2" not in f"{told} {logs} {redact_url(url)}"


@given(st.sampled_from(PLACES), st.text(min_size=1))
def test_any_password_can_be_escaped(place, password):
    assert parse_url(place.format(quote(password, safe=""))).endpoints[0].password == password


def test_a_missing_proton_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "proton", None)
    with pytest.raises(ConfigError, match=r'pip install "\.\[amqp\]"'):
        open_broker("amqp://localhost")


def test_only_the_chosen_adapter_is_imported(tmp_path):
    code = (
        "import sys; from docmill.brokers import open_broker; "
        "open_broker('sqlite:q.db'); assert not {'pika', 'proton'} & set(sys.modules); "
        "open_broker('amqp://localhost'); assert 'pika' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
