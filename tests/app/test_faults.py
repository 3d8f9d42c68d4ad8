"""A bad file costs that document alone, and an outage costs none."""

from contextlib import suppress

import psutil

from tests.app.deployment import Source, digital
from tests.support.files import greedy_pdf, slow_pdf
from tests.support.proxy import Proxy
from tests.support.servers import HOST


def beside_good_ones(deployment, data, meanwhile=lambda: None):
    """The event for a file that is sent in the midst of others, once those have their right text."""
    good, bad = [Source(digital(f"Number {number};")) for number in range(12)], Source(data)
    deployment.send(*good[:6], bad, *good[6:])
    deployment.wait(lambda: meanwhile() or bad.id in deployment.events, "the bad file's event")
    for number, event in enumerate(deployment.first_events(*good)):
        assert f"Number {number};" in deployment.text(event)
    assert len(deployment.events[bad.id]) == 1
    return deployment.events[bad.id][0]


def test_a_hang_costs_one_document(real):
    instance = real.start(parse_timeout_seconds=3, processes=1)
    assert beside_good_ones(real, slow_pdf()).code == "PARSE_TIMEOUT"
    assert instance.metric("docmill_extractor_restarts_total", cause="timeout") == 1
    assert instance.metric("docmill_retries_total") == 0


def test_a_memory_blow_up_costs_one_document(real):
    instance = real.start(memory_limit_mb=200, processes=1)
    assert beside_good_ones(real, greedy_pdf()).code == "OUT_OF_MEMORY"
    assert instance.metric("docmill_extractor_restarts_total", cause="memory") == 1


def test_a_file_that_keeps_crashing_its_process_is_dead_lettered(real):
    def kill_the_busy_process():
        for child in instance.children():
            with suppress(psutil.NoSuchProcess):
                if child.cpu_times().user > 1.2:
                    child.kill()

    instance = real.start(processes=1)
    assert beside_good_ones(real, slow_pdf(), kill_the_busy_process).code == "PROCESS_CRASHED"
    assert instance.metric("docmill_extractor_restarts_total", cause="crash") == 3
    assert real.take(real.dead).properties["docmillErrorCode"] == "PROCESS_CRASHED"


def test_a_document_past_its_own_time_limit_ends_once(embedded):
    instance, source = embedded.start(document_timeout_seconds=2), Source(slow_pdf())
    embedded.send(source)
    assert embedded.first_events(source)[0].code == "DOCUMENT_TIMEOUT"
    assert embedded.stop(instance) == 0
    assert (embedded.waiting(), len(embedded.events[source.id])) == (0, 1)


def test_a_store_that_is_down_pauses_the_service_and_spends_no_retry(real, minio_server):
    with Proxy(minio_server.port) as proxy:
        instance = real.start(s3_endpoint=f"http://{HOST}:{proxy.port}", retry_limit=0)
        sources = [Source(digital("Waiting")) for _ in range(5)]
        proxy.refuse()
        real.send(*sources)
        real.wait(lambda: not instance.ready, "the pause")
        real.wait(lambda: instance.metric("docmill_extractor_stage_seconds_count", stage="lookup"), "a try")
        assert not real.events
        proxy.admit()
        assert [event.code for event in real.first_events(*sources)] == ["OK"] * 5


def test_sigterm_requeues_what_cannot_finish_and_leaves_nothing_behind(real):
    instance, slow = real.start(stop_timeout_seconds=0.5), Source(slow_pdf())
    real.send(slow)
    real.wait(instance.children, "the work to begin")
    children = instance.children()
    assert real.stop(instance) == 0
    assert not psutil.wait_procs(children, timeout=30)[1]
    assert not real.events
    assert real.take(real.input).body == real.command(slow).body
    assert list((real.folder / "temp").iterdir()) == []
