"""The Java workers start once, for all of these tests."""

from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest

from tests.interop.caf.comparison import POISON, sent_by_java
from tests.interop.caf.java_worker import RETRY_LIMIT, java_worker
from tests.support.running import wait_for
from tests.wire.caf.peers import Queues
from tests.wire.caf.process import Worker


@pytest.fixture(scope="package")
def workers(rabbitmq, tmp_path_factory):
    """first-in → Java → ours-in → docmill → w-in → Java → w-out. docmill makes the queues that it shares."""
    folder = tmp_path_factory.mktemp("caf")
    store = folder / "store"
    with ExitStack() as stack:
        ours = Worker(folder, rabbitmq, "ours", CAF_WORKER_OUTPUT_QUEUE="w-in", DOCMILL_CAF_WORKER_VERSION="2")
        stack.enter_context(ours.running())
        queues = stack.enter_context(closing(Queues(rabbitmq.port)))
        queues.put("w-in", POISON)
        for _ in range(RETRY_LIMIT + 1):
            queues.channel.basic_reject(wait_for(lambda: queues.channel.basic_get("w-in")[0]).delivery_tag)
        java = {
            name: stack.enter_context(java_worker(folder / name, rabbitmq, name, output=output, store=store))
            for name, output in (("first", "ours-in"), ("w", "w-out"))
        }
        yield SimpleNamespace(queues=queues, ours=ours, java=java["w"], store=store, poison=sent_by_java(queues))
