import errno
import subprocess
import sys
from dataclasses import dataclass

import pydantic
import pytest

import docmill
from docmill import BulkDocumentWorker, ConfigError, DocmillError, DocumentWorker, TransientError
from docmill.testing import document, run


def worker(process_document, **attributes):
    return type("Worker", (DocumentWorker,), {"process_document": process_document, **attributes})


def test_hooks_come_in_order_and_each_subdocument_is_passed_in():
    calls = []
    hooks = {name: lambda _, name=name: calls.append(name) for name in ("start", "check_health", "close")}
    tree = document(reference="a", subdocuments=[document(reference="b")])

    run(worker(lambda _, each: calls.append(each.reference), **hooks), tree)
    run(worker(lambda _, each: calls.append(each.reference), process_subdocuments=False), tree)

    assert calls == ["start", "check_health", "a", "b", "close", "a"]


def test_an_exception_is_a_failure_that_keeps_the_earlier_changes():
    def process(_, each):
        each.field("A").add("1")
        raise KeyError("oops")

    [result] = run(worker(process), document())

    assert result.document.field("A").values == ["1"]
    [failure] = result.failures
    assert (failure.id, failure.message) == ("WORKER_ERROR", "KeyError: 'oops'")
    assert "in process" in failure.stack
    assert (result.tries, result.set_aside) == (1, False)


def test_transient_errors_end_at_the_limit_with_a_failure_and_a_dead_letter():
    calls = []

    def process(_, each):
        calls.append(each)
        each.field("A").add("thrown away")
        raise TransientError("The catalogue is busy.")

    [result] = run(worker(process), document())

    assert (len(calls), result.tries, result.set_aside) == (11, 11, True)
    assert result.failures[0].id == "RETRY_LIMIT"
    assert "The catalogue is busy." in result.failures[0].message
    assert not result.document.field("A")


def test_an_outage_spends_no_retry():
    class Worker(DocumentWorker):
        failing_checks = 0
        outages = 3

        def process_document(self, document):
            assert not self.failing_checks, "intake should be paused"
            if self.outages:
                self.outages -= 1
                self.failing_checks = 20
                raise TransientError

        def check_health(self):
            if self.failing_checks:
                self.failing_checks -= 1
                raise ConnectionError

    results = run(Worker, [document(), document()], retry_limit=0)

    assert [(result.tries, result.failures) for result in results] == [(1, [])] * 2


def test_a_full_disk_is_an_outage_though_the_health_check_passes():
    errors = [OSError(errno.ENOSPC, "No space left on device")] * 15

    def process(*_):
        if errors:
            raise errors.pop()

    [result] = run(worker(process), document(), retry_limit=0)

    assert (errors, result.tries, result.failures) == ([], 1, [])


def test_a_start_that_cannot_connect_is_waited_for_and_any_other_stops():
    errors = [ConnectionRefusedError(), TransientError("Not up yet.")]

    def start(_):
        if errors:
            raise errors.pop()

    assert run(worker(lambda *_: None, start=start), document())[0].failures == []
    errors.append(KeyError("model"))
    with pytest.raises(ConfigError, match=r"(?s)cannot start.*KeyError"):
        run(worker(lambda *_: None, start=start), document())


def test_a_worker_that_stays_unhealthy_ends_the_test_with_the_reason():
    with pytest.raises(DocmillError, match="returned False"):
        run(worker(lambda *_: None, check_health=lambda _: False), document())


def test_the_store_holds_bytes_behind_references():
    def process(self, each):
        each.field("OUT").add(self.store.write(b"\xff"))
        each.field("BACK").add(self.store.read(each.field("OUT").raw_values[0]))

    assert run(worker(process), document())[0].document.field("BACK").raw_values == [b"\xff"]


def test_custom_data_comes_in_and_only_the_response_goes_out():
    def process(_, each):
        each.response.custom_data["echo"] = each.custom_data["tenantId"]

    [result] = run(worker(process), document(custom_data={"tenantId": "a"}))

    assert result.document.response.custom_data == {"echo": "a"}


@dataclass
class Plain:
    limit: int
    name: str = "default"


class Model(pydantic.BaseModel):
    limit: int
    name: str = "default"


@pytest.mark.parametrize("annotation", [Plain, Model, "Plain"])
def test_settings_are_typed_and_a_bad_one_is_named(annotation):
    def process(self, each):
        each.field("A").set(repr(self.settings.limit), self.settings.name)

    kind = worker(process, __annotations__={"settings": annotation}, __module__=__name__)

    assert run(kind, document(), settings={"limit": "7"})[0].document.field("A").values == ["7", "default"]
    for settings, words in [({}, "limit: It is required"), ({"limit": "s3cret"}, "limit"), ({"limt": 1}, "is limit")]:
        with pytest.raises(ConfigError, match=words) as refusal:
            run(kind, document(), settings=settings)
        assert "s3cret" not in str(refusal.value)


def test_methods_that_would_never_run_are_refused():
    async def process(*_):
        pass

    with pytest.raises(ConfigError, match="async"):
        run(worker(process), document())
    with pytest.raises(ConfigError, match="lacks the method process_document"):
        run(type("Half", (BulkDocumentWorker,), {"process_documents": lambda *_: None}), document())


def test_the_public_names_load_no_pdf_ocr_or_broker_library():
    code = "import sys; from docmill import *; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True).stdout.split()

    assert "docmill.core.worker" in loaded
    assert not {"pypdfium2", "rapidocr", "tesserocr", "onnxruntime", "numpy", "pika", "proton"} & set(loaded)
    assert not hasattr(docmill, "no_such_name")
