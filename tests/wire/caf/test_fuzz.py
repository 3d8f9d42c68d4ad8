"""Whatever arrives, the wire names its place, and what it sends on can be read by the next worker."""

import json

from hypothesis import given
from hypothesis import strategies as st

from docmill.brokers.base import Message
from docmill.brokers.names import check_name
from docmill.core.document import Document, apply_changes, changes_of, walk
from docmill.wire.base import BadMessage, ImmediateReply, Outcome, RuntimeFailure
from tests.wire.caf.in_process import set_up
from tests.wire.caf.messages import decoded, orders, task, tracking, values

WIRE = set_up(DOCMILL_CAF_SCRIPTS="pass", CAF_WORKER_ENABLE_DIVERTED_TASK_CHECKING="true")[1]
NEXT = set_up(DOCMILL_CAF_SCRIPTS="pass", CAF_WORKER_ENABLE_DIVERTED_TASK_CHECKING="false")[1]

CHILD = {"reference": "c", "fields": {"F": [{"data": "AA==", "encoding": "base64"}]}, "failures": [{"failureId": "X"}]}
CHANGES = [
    {"setReference": {"value": "r"}, "addFields": {"F": values("1")}, "setFields": {"G": None}, "removeFields": ["H"]},
    {"addFailure": {"failureMessage": "m"}, "setFailures": [{"failureStack": "s"}], "addSubdocument": CHILD},
    {"insertSubdocument": {"index": 0, "subdocument": CHILD}},
    {"updateSubdocument": {"index": 1, "reference": "c", "changes": [{"addSubdocument": {}}]}},
    {"removeSubdocument": {"index": 2, "reference": "c"}},
]
PAYLOAD = {
    "document": orders("x", reference="a", subdocuments=[CHILD]),
    "changeLog": [{"name": "n", "changes": CHANGES}],
    "customData": {"tenantId": "a"},
    "scripts": [{"name": "s", "engine": "GRAAL_JS", "script": "1"}],
}
MEMBERS = {"context": {"k": "AA=="}, "tracking": tracking(lastStatusCheckTime=1, statusCheckUrl="http://jobs.invalid/")}
SAMPLES = [
    json.loads(task(PAYLOAD, version=4, **MEMBERS)),
    json.loads(task(PAYLOAD, version=4, to="next", **MEMBERS)),
    json.loads(task(orders("x"), version=4, taskClassifier="DocumentWorker", **MEMBERS)),
]

ODD = [
    None,
    "",
    " ",
    "\ud800",
    "\0",
    "amq.x",
    "0001-01-01",
    "²",
    "9" * 5000,
    -1,
    2**31,
    2**70,
    1e308,
    [None],
    {"": None},
]
junk = st.sampled_from(ODD) | st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["data", "index", "\ud800"]), inner),
    max_leaves=4,
)


def places(value):
    for key, member in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(member, dict | list):
            yield from places(member)


def bodies_of(envelope):
    """In both versions."""
    yield json.dumps(envelope).encode()
    yield task(envelope.get("taskData"), **{k: v for k, v in envelope.items() if k not in ("taskData", "version")})


def check(body):
    message = Message(body)
    result = None
    try:
        result = WIRE.decode(message)
    except BadMessage as error:
        outgoing = [*error.outgoing, WIRE.dead_letter(message, None, error.code, str(error))]
    else:
        outgoing = result.outgoing if isinstance(result, ImmediateReply) else encoded_replies(message, result)
    assert outgoing
    for queue, sent in outgoing:
        check_name(queue)
        if queue == "w-reject":
            WIRE.replay(sent)
        elif not isinstance(result, ImmediateReply):
            json.loads(sent.body, parse_constant=int)


def encoded_replies(message, result):
    document = Document(result.document, result.custom_data)
    for each in walk(document):
        each.field("ALL").set(*(value for field in each.fields for value in field.values))
    edits = changes_of(document)
    *reports, reply = WIRE.encode(message, result, Outcome(edits))
    if decoded(reply.message.body)["taskClassifier"] == "DocumentWorkerTask":
        assert NEXT.decode(reply.message).document == apply_changes(result.document, edits)
    poison = WIRE.encode(message, result, Outcome(failure=RuntimeFailure("RETRY_LIMIT", "why")))
    return [*reports, reply, *poison, WIRE.dead_letter(message, result, "RETRY_LIMIT", "why")]


def test_each_odd_value_in_each_place():
    for sample in SAMPLES:
        envelope = json.loads(json.dumps(sample))
        for holder, key in list(places(envelope)):
            before = holder[key]
            for holder[key] in ODD:
                for body in bodies_of(envelope):
                    check(body)
            holder[key] = before


@given(st.sampled_from(SAMPLES), st.data())
def test_several_members_changed_or_missing(sample, data):
    envelope = json.loads(json.dumps(sample))
    for _ in range(data.draw(st.integers(1, 4))):
        spots = list(places(envelope))
        holder, key = spots[data.draw(st.integers(0, len(spots) - 1))]
        if data.draw(st.booleans()):
            del holder[key]
        else:
            holder[key] = json.loads(json.dumps(data.draw(junk)))
    for body in bodies_of(envelope):
        check(body)


@given(st.sampled_from(SAMPLES), st.integers(0, 1500), st.integers(0, 20), st.binary(max_size=4))
def test_bytes_cut_out_and_put_in(sample, start, length, inserted):
    for body in bodies_of(sample):
        check(body[:start] + inserted + body[start + length :])
