"""RabbitMQ 3, where Java producers use the AMQP 1.0 plugin and docmill must use AMQP 0-9-1."""

import pytest

from docmill.brokers import open_broker
from docmill.core.errors import ConfigError
from tests.brokers.helpers import TIMEOUT_SECONDS, Collector
from tests.support.jms import Jms
from tests.support.servers import HOST, RabbitMQ3

pytestmark = pytest.mark.interop


def test_our_advice_leads_to_a_url_that_receives_jms_commands():
    """One test does it all, because the server starts slowly and the plugin comes halfway."""
    with RabbitMQ3() as server, open_broker(server.url_091) as broker:
        with open_broker(server.url) as wrong, pytest.raises(ConfigError, match=r"plugin.*Use rabbitmq://"):
            wrong.connect(TIMEOUT_SECONDS)
        server.enable_amqp_plugin()
        with open_broker(server.url) as wrong, pytest.raises(ConfigError, match="Use rabbitmq://"):
            wrong.connect(TIMEOUT_SECONDS)

        broker.connect(TIMEOUT_SECONDS)
        collector = Collector(broker, "commands", max_bytes=1 << 20)
        fields = {"String:tenantUUID": "Växjö", "Integer:tries": "2", "Boolean:force": "true", "correlation_id": "c"}
        with Jms(f"amqp://{HOST}:{server.port}?jms.username=guest&jms.password=guest") as jms:
            for kind in ("TextMessage", "BytesMessage"):
                jms.send("/amq/queue/commands", "räksmörgås", fields, kind=kind)
                message = collector.get().message
                assert (message.body.decode(), message.text) == ("räksmörgås", kind == "TextMessage")
                assert message.properties.items() >= {"tenantUUID": "Växjö", "tries": 2, "force": True}.items()
                assert message.correlation_id == "c"
