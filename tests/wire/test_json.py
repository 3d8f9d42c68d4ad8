import json

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from docmill.brokers.base import Message
from docmill.core.document import ChangeError, Document, Response, apply_changes, walk
from docmill.wire.base import BadMessage, Outcome
from docmill.wire.json import JsonWire, read_result

WIRE = JsonWire("in", "dead", output_queue="out", error_queue="error", max_depth=20)
FAILURE = {"addFailure": {"failureId": "NO", "failureMessage": "No."}}


def test_values_are_read_as_they_were_written():
    body = '\ufeff {"reference": 7, "fields": {"A": 1.10, "B": [true, null, "x"], "C": null}, "customData": null}\r\n'

    assert WIRE.decode(Message(body.encode())).document == {
        "reference": "7",
        "fields": {"A": [{"data": "1.10"}], "B": [{"data": "true"}, {"data": "x"}], "C": []},
    }


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (b"", "not JSON"),
        (b"\xff{}", "not JSON"),
        (b"[]", "not an object"),
        (b'{"REFERENCE": "a"}', 'Fields go inside "fields"'),
        (b'{"fields": {"A": [["a"]]}}', "A value of 'A' must be text"),
        (b'{"fields": {"A": {"data": "", "encoding": "hex"}}}', "encoding 'hex'"),
        (b'{"subdocuments":[' * 10 + b"{}" + b"]}" * 10, "max_message_depth"),
        (b"[" * 1_000_000, "max_message_depth"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_body_is_refused_with_the_cause(body, words):
    with pytest.raises(BadMessage, match=words):
        WIRE.decode(Message(body))


@pytest.mark.parametrize(
    ("reply_to", "outcome", "queues"),
    [
        (None, Outcome(), ["out"]),
        ("elsewhere", Outcome(), ["out"]),
        ("docmill.reply.1", Outcome([FAILURE]), ["docmill.reply.1"]),
        (None, Outcome([{"updateSubdocument": {"index": 0, "changes": [FAILURE]}}]), ["error"]),
        (None, Outcome([], Response(success_queue="next")), ["next"]),
        (None, Outcome([FAILURE], Response(failure_queue="")), []),
    ],
)
def test_where_a_result_goes(reply_to, outcome, queues):
    message = Message(b"{}", reply_to=reply_to, correlation_id="c1")
    outgoing = WIRE.encode(message, WIRE.decode(message), outcome)

    assert [(queue, result.correlation_id) for queue, result in outgoing] == [(queue, "c1") for queue in queues]


keys = st.sampled_from(
    ["reference", "fields", "failures", "subdocuments", "customData", "data", "encoding", "failureId"]
)
scalars = st.none() | st.booleans() | st.floats() | st.text(max_size=3) | st.sampled_from(["base64", "storage_ref"])
trees = st.recursive(scalars, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(keys, inner, max_size=3))


@given(st.dictionaries(keys, trees, max_size=2).map(lambda tree: json.dumps(tree).encode()) | st.binary(max_size=20))
@example(b'{"reference": "\\ud800", "fields": {"\\u0000": {"encoding": "base64", "data": "\\u00e5"}}}')
@example(b'{"fields": {"A": {"encoding": []}}, "subdocuments": [null]}')
@example(b'{"reference": ' + b"9" * 5000 + b"}")
def test_any_body_is_refused_or_gives_a_document_that_can_be_read_and_replied_to(body):
    try:
        task = WIRE.decode(Message(body))
    except BadMessage as error:
        assert str(error)
        return
    for each in walk(Document(task.document, task.custom_data)):
        assert all(isinstance(value, str) for field in each.fields for value in field.values)
        assert all(isinstance(failure.id, str) for failure in each.failures)
    [(_, result)] = WIRE.encode(Message(body), task, Outcome())
    assert json.loads(result.body)["reference"] == task.name


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"removeSubdocument": {}}, "needs an index"),
        ({"updateSubdocument": {"index": -1, "changes": []}}, "needs an index"),
        ({"addFailure": "It broke."}, "must be an object"),
        ({"addFailure": {}}, "needs a failureId"),
        ({"updateSubdocument": {"index": 0, "changes": [{"rename": {}}]}}, "unknown key 'rename'"),
    ],
)
def test_a_bad_result_is_refused_with_the_cause(change, cause):
    with pytest.raises(BadMessage, match=cause):
        read_result(Message(json.dumps({"changes": [change]}).encode()), 20)


operations = st.sampled_from(
    ["setReference", "addFields", "setFields", "removeFields", "addFailure", "setFailures"]
    + [f"{verb}Subdocument" for verb in ("add", "update", "remove")]
)
members = keys | operations | st.sampled_from(["index", "changes", "value"])
arguments = st.recursive(
    scalars | st.integers(-1, 1),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(members, inner, max_size=2),
)


@given(st.lists(st.dictionaries(operations, arguments, max_size=2), max_size=2))
@example([{"updateSubdocument": {"index": 0}}, {"addSubdocument": {"fields": None, "subdocuments": None}}])
def test_any_result_is_refused_or_can_be_applied_and_sent_on(changes):
    try:
        accepted, response = read_result(Message(json.dumps({"changes": changes}).encode()), 20)
        changed = apply_changes({"subdocuments": [{}]}, accepted)
    except (BadMessage, ChangeError):
        return
    for each in walk(Document(changed, {})):
        assert all(isinstance(value, str) for field in each.fields for value in field.values)
        assert all(isinstance(failure.id, str) for failure in each.failures)
    [(_, sent)] = WIRE.encode(Message(b"{}"), WIRE.decode(Message(b"{}")), Outcome(accepted, response))
    assert read_result(sent, 20)[0] == accepted
