"""What needs a RabbitMQ of its own, or two: TLS, a size limit, an alarm, failover and restarts."""

import ssl
from dataclasses import dataclass
from pathlib import Path

import pytest
import trustme
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from structlog.testing import capture_logs

from docmill.brokers import open_broker
from docmill.brokers.base import Message
from docmill.brokers.callbacks import publish_future
from docmill.core.errors import BrokerUnavailableError, ConfigError, MessageTooLargeError
from tests.brokers.helpers import (
    TIMEOUT_SECONDS,
    BrokerFixtures,
    Collector,
    bodies,
    drain,
    failure_to_connect,
    numbered,
    send,
)
from tests.support.running import wait_for
from tests.support.servers import HOST, RabbitMQ, free_port

SCHEMES = ["amqp", "rabbitmq"]
LARGEST_MESSAGE = 2 << 20


@dataclass
class Tls:
    """The second server's TLS port, and the folder of its certificates."""

    port: int
    folder: Path

    def url(self, scheme, *, host=HOST, client=None, options=""):
        if client:
            options = f"?{'transport.keyStoreLocation' if scheme == 'amqp' else 'certfile'}={self.folder / client}"
        return f"{scheme}s://guest:guest@{host}:{self.port}{options}"

    @property
    def ca(self):
        return self.folder / "ca.pem"


def without_key_usage(ca):
    """Return a CA's certificate as `openssl req -x509` makes it by default."""
    old = x509.load_pem_x509_certificate(ca.cert_pem.bytes())
    extensions = [each for each in old.extensions if not isinstance(each.value, x509.KeyUsage)]
    builder = x509.CertificateBuilder(
        old.issuer, old.subject, old.public_key(), 1, old.not_valid_before_utc, old.not_valid_after_utc, extensions
    )
    key = serialization.load_pem_private_key(ca.private_key_pem.bytes(), None)
    return builder.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)


@pytest.fixture(scope="module")
def tls(tmp_path_factory):
    folder = tmp_path_factory.mktemp("certificates")
    ours = trustme.CA()
    strangers = trustme.CA()
    (folder / "lax-ca.pem").write_bytes(without_key_usage(ours))
    ours.cert_pem.write_to_path(folder / "ca.pem")
    strangers.cert_pem.write_to_path(folder / "other-ca.pem")
    for file, issuer, subject in (
        ("server", ours, HOST),
        ("client", ours, "worker"),
        ("stranger", strangers, "worker"),
    ):
        issuer.issue_cert(subject).private_key_and_cert_chain_pem.write_to_path(folder / f"{file}.pem")
    return Tls(free_port(), folder)


@pytest.fixture(scope="module")
def second(tls):
    settings = {
        "listeners.ssl.1": f"{HOST}:{tls.port}",
        "ssl_options.cacertfile": tls.ca,
        "ssl_options.certfile": tls.folder / "server.pem",
        "ssl_options.keyfile": tls.folder / "server.pem",
        "ssl_options.verify": "verify_peer",
        "ssl_options.fail_if_no_peer_cert": "false",
        "max_message_size": LARGEST_MESSAGE,
    }
    with RabbitMQ(settings) as server:
        yield server


def refusal(url, **options):
    with open_broker(url, **options) as broker, pytest.raises(ConfigError) as caught:
        broker.connect(TIMEOUT_SECONDS)
    return str(caught.value)


@pytest.mark.usefixtures("second")
@pytest.mark.parametrize("scheme", SCHEMES)
class TestTls(BrokerFixtures):
    @pytest.mark.parametrize("client", [None, "client.pem"])
    def test_a_private_ca_is_trusted_when_given(self, connect, tls, scheme, name, client):
        broker = connect(tls.url(scheme, client=client), ca_file=tls.ca)
        send(broker, name, b"secret" * 100_000)
        assert drain(broker, name) == [b"secret" * 100_000]

    def test_the_url_may_name_the_ca(self, connect, tls, scheme):
        option = "transport.trustStoreLocation" if scheme == "amqp" else "cacertfile"
        assert connect(tls.url(scheme, options=f"?{option}={tls.ca}")).connected

    def test_a_ca_without_key_usage_is_trusted_on_every_python(self, connect, tls, scheme, monkeypatch):
        create_default_context = ssl.create_default_context

        def as_in_python_3_13(**options):
            context = create_default_context(**options)
            context.verify_flags |= ssl.VERIFY_X509_STRICT
            return context

        monkeypatch.setattr(ssl, "create_default_context", as_in_python_3_13)
        assert connect(tls.url(scheme), ca_file=tls.folder / "lax-ca.pem").connected

    def test_an_unknown_ca_is_refused(self, tls, scheme):
        assert "is not trusted" in refusal(tls.url(scheme))
        assert "is not trusted" in refusal(tls.url(scheme), ca_file=tls.folder / "other-ca.pem")

    def test_a_certificate_for_another_host_is_refused(self, tls, scheme):
        assert "not valid for 'localhost'" in refusal(tls.url(scheme, host="localhost"), ca_file=tls.ca)

    def test_the_broker_may_refuse_our_certificate(self, tls, scheme):
        assert "client certificate" in refusal(tls.url(scheme, client="stranger.pem"), ca_file=tls.ca)

    def test_a_wrong_password_is_refused(self, tls, scheme):
        assert "Check the user, password" in refusal(tls.url(scheme).replace(":guest@", ":wrong@"), ca_file=tls.ca)

    def test_tls_to_a_plain_port_is_named(self, second, scheme):
        assert "does not speak TLS" in refusal(f"{scheme}s://{HOST}:{second.port}")

    def test_plain_text_to_the_tls_port_is_named(self, tls, scheme):
        with open_broker(f"{scheme}://{HOST}:{tls.port}") as broker:
            wait_for(lambda: "TLS" in failure_to_connect(broker))


class TestOwnServer(BrokerFixtures):
    def test_qpids_options_turn_checks_off_and_say_so(self, connect, second, tls):
        with capture_logs() as logs:
            connect(tls.url("amqp", host="localhost", options="?transport.verifyHost=false"), ca_file=tls.ca)
            connect(tls.url("amqp", options="?transport.trustAll=true"))
        assert sum("turns off a check" in line["event"] for line in logs) == 2
        assert "is not trusted" in refusal(tls.url("amqp", options="?transport.verifyHost=false"))

    @pytest.mark.parametrize("scheme", SCHEMES)
    def test_a_message_over_the_brokers_limit_fails_alone(self, connect, second, scheme, name):
        broker = connect(f"{scheme}://{HOST}:{second.port}")
        sent = [b"before", b"x" * (LARGEST_MESSAGE + 1), b"after"]
        futures = [publish_future(broker, name, Message(body)) for body in sent]
        before, large, after = (future.exception(TIMEOUT_SECONDS) for future in futures)
        assert (before, after) == (None, None)
        assert isinstance(large, MessageTooLargeError)
        assert str(LARGEST_MESSAGE) in str(large)
        send(broker, name, b"y" * (LARGEST_MESSAGE - 1000))

    def test_an_alarm_is_reported_while_it_lasts_and_loses_nothing(self, connect, second, name):
        """One alarm serves both protocols, because raising it is slow."""
        urls = [f"{scheme}://{HOST}:{second.port}" for scheme in SCHEMES]
        running = [connect(url) for url in urls]
        stopping = [connect(url) for url in urls]
        for broker in running + stopping:
            send(broker, name, b"before")
        with second.memory_alarm():
            starting = connect(urls[0])
            with pytest.raises(BrokerUnavailableError, match="alarm"):
                starting.declare(name)  # Over AMQP 1.0, even a declaration is a message.
            waiting = [publish_future(broker, name, Message(b"during")) for broker in running]
            abandoned = [publish_future(broker, name, Message(b"abandoned")) for broker in stopping]
            wait_for(lambda: all(broker.connected and broker.problem for broker in running + stopping))
            for broker in running:
                with pytest.raises(BrokerUnavailableError, match="alarm"):
                    broker.depth(name)
                with pytest.raises(BrokerUnavailableError, match="alarm"):
                    broker.consume(name, print, prefetch=1)
            for broker, future in zip(stopping, abandoned, strict=True):
                broker.close()
                assert isinstance(future.exception(1), BrokerUnavailableError)
        wait_for(lambda: not any(broker.problem for broker in (*running, starting)))
        assert [future.exception(TIMEOUT_SECONDS) for future in waiting] == [None, None]
        starting.declare(name)
        assert drain(starting, name).count(b"during") == 2

    def test_failover_moves_to_the_other_broker_and_a_restart_loses_nothing(self, connect, second, rabbitmq, name):
        """One stop serves both protocols and both checks, because a start is slow."""
        with_failover = {}
        without_failover = {}
        for scheme in SCHEMES:
            both = connect(f"failover:({scheme}://{HOST}:{second.port},{scheme}://{HOST}:{rabbitmq.port})")
            with_failover[scheme] = both, Collector(both, f"{name}.{scheme}")
            send(connect(f"{scheme}://{HOST}:{rabbitmq.port}"), f"{name}.{scheme}", b"on the other broker")
            with_failover[scheme][1].assert_empty()
            one = connect(f"{scheme}://{HOST}:{second.port}?failover.maxReconnectDelay=200")
            send(one, f"{name}.{scheme}.kept", *numbered(3))
            without_failover[scheme] = Collector(one, f"{name}.{scheme}.kept")
            without_failover[scheme].take(3)

        second.stop()
        for scheme, (both, collector) in with_failover.items():
            assert collector.get().message.body == b"on the other broker"
            send(both, f"{name}.{scheme}", b"published there")
            assert collector.get().message.body == b"published there"

        second.start()
        for collector in without_failover.values():
            assert sorted(bodies(collector.take(3))) == numbered(3)

    def test_failover_passes_a_broker_that_is_down_and_names_each_cause(self, connect, second):
        down = f"amqp://{HOST}:{free_port()}"
        up = f"amqp://{HOST}:{second.port}"
        assert connect(f"failover:({down},{up})?jms.username=guest&jms.password=guest").connected
        with open_broker(f"failover:({down},{up})?jms.username=guest&jms.password=hunter2") as broker:
            # Not a ConfigError: the other broker may take the password.
            wait_for(lambda: f"{up} refused the login" in failure_to_connect(broker))
            assert f"No connection to {down}" in failure_to_connect(broker)
            assert "hunter2" not in failure_to_connect(broker)
