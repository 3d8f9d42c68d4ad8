import pytest

from docmill import BulkDocumentWorker, TransientError
from docmill.testing import document, run


def numbered(count):
    return [document({"N": str(number)}, reference=str(number)) for number in range(count)]


def bulk(process_documents, **attributes):
    def process_document(self, document):
        if document.reference == "bad":
            raise ValueError("no good")
        document.field("WAY").add("single")

    methods = {"process_document": process_document, "process_documents": lambda _, batch: process_documents(batch)}
    return type("Bulk", (BulkDocumentWorker,), methods | attributes)


def ways(results):
    return [result.document.field("WAY").values for result in results]


def test_a_batch_fills_as_it_is_iterated_and_replays():
    seen = []

    def process(batch):
        seen.append((batch.current_size, batch.closed))
        seen.extend((batch.current_size, batch.closed) for _ in batch)
        seen.append([each.reference for each in batch])

    run(bulk(process, max_batch_size=3), numbered(4))

    assert seen == [(0, False), (1, False), (2, False), (3, True), ["0", "1", "2"], (0, False), (1, False), ["3"]]


def test_closing_keeps_the_size_and_the_documents_already_in():
    batches = []

    def process(batch):
        batches.append([])
        for each in batch:
            batch.close()
            batches[-1].append((each.reference, batch.current_size))

    run(bulk(process), [document(reference="a", subdocuments=[document(reference="a1")]), document(reference="b")])

    assert batches == [[("a", 2), ("a1", 2)], [("b", 1)]]


def test_a_message_is_never_split_and_new_children_do_not_join():
    sizes = []

    def process(batch):
        for each in batch:
            each.add_subdocument()
        sizes.append(batch.current_size)

    run(bulk(process, max_batch_size=3), [document(subdocuments=numbered(1)) for _ in range(3)])

    assert sizes == [4, 2]


@pytest.mark.parametrize("size", [100, 1000])
def test_prefetch_never_caps_a_batch(size):
    from docmill.testing.results import run_tasks
    from docmill.wire.base import Task

    sizes = []
    worker = bulk(lambda batch: sizes.append(len(list(batch))))
    run_tasks(worker, [Task({}) for _ in range(size + 1)], max_batch_size=size, prefetch=2)

    assert sizes == [size, 1]


def test_a_batch_that_raises_loses_its_changes_and_one_bad_document_fails_alone():
    def process(batch):
        for each in batch:
            each.field("WAY").add("batch")
            each.add_failure("THROWN_AWAY", "Never seen.")
        raise RuntimeError

    results = run(bulk(process), [*numbered(2), document(reference="bad")])

    assert ways(results) == [["single"], ["single"], []]
    assert [[failure.id for failure in result.failures] for result in results] == [[], [], ["WORKER_ERROR"]]
    assert {result.tries for result in results} == {1}


def test_a_transient_error_requeues_only_those_admitted():
    calls = []

    def process(batch):
        calls.append(batch)
        for each in batch:
            each.field("WAY").add("batch")
            if len(calls) == 1 and batch.current_size == 2:
                raise TransientError("Not now.")

    results = run(bulk(process), numbered(3))

    assert [result.tries for result in results] == [2, 2, 1]
    assert ways(results) == [["batch"]] * 3


@pytest.mark.parametrize(("limit", "tries"), [(0, [1, 1, 1]), (10, [3, 3, 11])])
def test_a_neighbours_transient_errors_never_fail_a_document(limit, tries):
    def refuse(each):
        if each.reference == "2":
            raise TransientError("Locked.")

    worker = bulk(lambda batch: [refuse(each) for each in list(batch)])
    worker.process_document = lambda _, each: refuse(each)
    results = run(worker, numbered(3), retry_limit=limit)

    assert [[failure.id for failure in result.failures] for result in results] == [[], [], ["RETRY_LIMIT"]]
    assert all(result.tries <= most for result, most in zip(results, tries, strict=True))


def test_a_batch_that_is_never_iterated_sends_its_first_document_unbatched():
    assert ways(run(bulk(lambda batch: None), numbered(2))) == [["single"]] * 2


def test_documents_not_reached_go_to_the_next_batch():
    def process(batch):
        next(iter(batch)).field("WAY").add("batch")

    assert ways(run(bulk(process), numbered(3))) == [["batch"]] * 3
