from tests.app.deployment import Source, digital
from tests.support.files import slow_pdf


def test_tenants_have_buckets_and_queues_of_their_own(real):
    real.listen(f"{real.output}.anna", f"{real.errors}.bert")
    real.start(
        output_queue=f"{real.output}.{{tenant}}",
        error_queue=f"{real.errors}.{{tenant}}",
        tenant_buckets=f"anna={real.bucket}, boost.app.{{tenant}}",
    )
    own = Source(digital("Private"), tenant="anna")
    real.send(own, stranger := Source(None, own.key, tenant="bert"), Source(None, own.key, tenant="anna.#"))
    assert [(event.queue, event.code) for event in real.first_events(own, stranger)] == [
        (f"{real.output}.anna", "OK"),
        (f"{real.errors}.bert", "TENANT_MISMATCH"),
    ]
    assert real.take(real.dead).properties["docmillErrorCode"] == "BAD_TENANT"


def test_a_bulk_import_does_not_hide_another_tenants_invoice(real):
    """None of the bulk's files ever ends, and there are more of them than the service prefetches."""
    real.upload(bulk := Source(slow_pdf(), tenant="bulk"))
    real.publish(*[real.command(bulk)] * 300)
    real.send(invoice := Source(digital("Urgent"), tenant="small"))
    real.start(processes=1, parse_timeout_seconds=2)
    assert real.first_events(invoice)[0].code == "OK"
    assert len(real.events.get(bulk.id, ())) < 15
    assert real.broker.depth(real.backlog) > 0
