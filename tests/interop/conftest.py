"""Each Java broker starts once, when the first test needs it, and so does the JMS client on it."""

import pytest

from tests.support.activemq import Artemis, Classic
from tests.support.jms import Jms
from tests.support.servers import HOST


@pytest.fixture(scope="session", params=[Artemis, Classic], ids=["artemis", "classic"])
def activemq(request):
    with request.param() as server:
        yield server


@pytest.fixture(scope="session")
def jms_url(activemq):
    """A URL as the Java service's settings have it. The JMS client and docmill are given the same one."""
    user, password = activemq.login.split(":")
    options = f"jms.username={user}&jms.password={password}&jms.prefetchPolicy.all=0"
    return f"failover:(amqp://{HOST}:{activemq.port})?{options}"


@pytest.fixture(scope="session")
def jms(jms_url):
    with Jms(jms_url) as client:
        yield client
