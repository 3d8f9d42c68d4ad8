"""The running service's health, with a broker that does not answer and a main loop that is stuck."""

import threading

from prometheus_client import REGISTRY

from docmill.runtime import service
from docmill.runtime.plan import plan_actions
from docmill.runtime.runner import Runner
from docmill.runtime.tracing import Tracer
from docmill.settings.runtime import RuntimeSettings
from docmill.testing.in_process import InlineExecutor
from docmill.testing.memory_broker import MemoryBroker
from tests.runtime.test_pipeline import WIRE
from tests.runtime.workers import Tag
from tests.support.running import wait_for


class HangingBroker(MemoryBroker):
    """`depth` never returns, and `problem`, which the main loop reads, returns only while `responsive` is set."""

    def __init__(self):
        super().__init__()
        self.responsive = threading.Event()
        self.responsive.set()

    @property
    def problem(self):
        self.responsive.wait()

    def depth(self, queue):
        threading.Event().wait()


def test_a_scrape_does_not_wait_for_the_broker_and_a_stuck_main_loop_is_not_alive(monkeypatch):
    broker = HangingBroker()
    settings = RuntimeSettings(processes=1)
    runtime = service.Runtime(
        broker,
        WIRE,
        plan_actions(Tag, settings, lambda _: None),
        settings,
        create_executors=lambda _, plan: [InlineExecutor(Runner(plan.action, None, None))],
        tracer=Tracer(),
    )
    thread = threading.Thread(target=runtime.run, daemon=True)
    thread.start()
    try:
        wait_for(lambda: runtime.health().ready)
        assert REGISTRY.get_sample_value("docmill_stalled") == 0

        monkeypatch.setattr(service, "_STUCK_LOOP_SECONDS", 1)
        broker.responsive.clear()
        wait_for(lambda: not runtime.health().alive)
        assert runtime.health().reason == "The main loop has stopped."
        assert REGISTRY.get_sample_value("docmill_stalled") == 1
    finally:
        broker.responsive.set()
        runtime.stop()
        thread.join()
