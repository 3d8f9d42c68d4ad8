"""Commands into fields, and fields into events."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from docmill.brokers.base import Message
from docmill.wire.base import BadMessage, Outcome, RuntimeFailure
from docmill.wire.boost import BoostWire

WIRE = BoostWire("in", "out", "errors", "dead")
PER_TENANT = BoostWire("in", "out.{tenant}", "errors.{tenant}", "out.dead")
COMMAND = {
    "UUID": "doc-1",
    "entityUUID": "entity-1",
    "organizationId": "org-7",
    "serverFilename": "d/Faktura åäö.pdf",
    "contentType": "application/pdf",
    "location": "https://s3.example.com/boost.app.tenant7",
    "metaData": {"unknown": ["ignored"]},
}
RESULT = {"TEXT_KEY": "d/t.txt", "METHOD": "ocr", "ENGINE": "rapidocr", "PAGE_COUNT": "2", "CONFIDENCE": "0.9"}
RESULT |= {"LANGUAGE": "swe", "PROCESSING_MS": "41"}


def command(properties=None, *, reply_to=None, **changes):
    return Message(json.dumps(COMMAND | changes).encode(), properties or {}, correlation_id="c-1", reply_to=reply_to)


def fields(message):
    return {name: values[0]["data"] for name, values in WIRE.decode(message).document["fields"].items()}


def success(**more):
    values = {name: [value] for name, value in RESULT.items()} | more
    return Outcome([{"setFields": {name: [{"data": each} for each in value] for name, value in values.items()}}])


def event_for(message, outcome, wire=WIRE):
    (outgoing,) = wire.encode(message, wire.decode(message), outcome)
    return outgoing


def test_a_success_event_has_exactly_the_known_fields():
    queue, event = event_for(command(), success())
    assert (queue, event.text, event.correlation_id) == ("out", True, "c-1")
    assert event.properties == {"tenantUUID": "org-7", "engine": "rapidocr"}
    assert json.loads(event.body) == {
        "documentUUID": "doc-1",
        "entityUUID": "entity-1",
        "tenantUUID": "org-7",
        "textRef": "d/t.txt",
        "textBucket": "boost.app.tenant7",
        "engineUsed": "TESSERACT",
        "pageCount": 2,
        "confidence": 0.9,
        "detectedLanguage": "swe",
        "processingTimeMs": 41,
        "success": True,
    }


def test_details_and_missing_pages_travel_as_properties():
    event = event_for(command(), success(DETAILS_KEY=["d/t.json"], MISSING_PAGES=["2", "5"])).message
    assert (event.properties["detailsRef"], event.properties["missingPages"]) == ("d/t.json", "2,5")


def test_the_counts_travel_as_properties_and_leave_the_body_alone():
    event = event_for(command(), success(WARNING_COUNT=["1"], DOUBTFUL_NUMBERS=["3"])).message
    assert (event.properties["warningCount"], event.properties["doubtfulNumbers"]) == ("1", "3")
    assert event.body == event_for(command(), success()).message.body


def test_the_language_is_the_bodys_or_else_the_propertys():
    assert fields(command({"ocrLanguage": "dan"}, ocrLanguage="nor"))["OCR_LANGUAGE"] == "nor"
    assert fields(command({"ocrLanguage": "dan"}, ocrLanguage=None))["OCR_LANGUAGE"] == "dan"
    assert "OCR_LANGUAGE" not in fields(command(language="sv"))


@pytest.mark.parametrize(
    "outcome",
    [
        Outcome([RuntimeFailure("CODE", "Why").as_change()], seconds=0.003),
        Outcome(failure=RuntimeFailure("CODE", "Why"), seconds=0.003),
    ],
)
def test_an_error_event_has_exactly_the_known_fields(outcome):
    queue, event = event_for(command(entityUUID=None), outcome)
    assert (queue, event.properties) == (
        "errors",
        {"tenantUUID": "org-7", "errorCode": "CODE", "unreadAttachments": "0"},
    )
    assert json.loads(event.body) == {
        "documentUUID": "doc-1",
        "entityUUID": None,
        "tenantUUID": "org-7",
        "textBucket": "boost.app.tenant7",
        "processingTimeMs": 3,
        "success": False,
        "errorMessage": "Why",
    }


def test_the_tenant_is_the_first_that_is_given():
    with_properties = {"tenantUUID": "property"}
    assert fields(command(with_properties, tenantUUID="body"))["TENANT"] == "org-7"
    assert fields(command(with_properties, organizationId=7))["TENANT"] == "7"
    assert fields(command(with_properties, organizationId=None, tenantUUID="body"))["TENANT"] == "body"
    assert fields(command(with_properties, organizationId=" "))["TENANT"] == "property"
    assert fields(command(organizationId=None))["TENANT"] == "tenant7"


@pytest.mark.parametrize(
    "location",
    [
        "http://minio:9000/boost.app.t",
        " https://boost.app.other/boost.app.t/ ",
        "https://host/s3/boost.app.t?x=/y",
        "https://host/boost.app.t/folder/a.pdf",
        "minio:9000/boost.app.t",
        "boost.app.t/folder",
        "s3://boost.app.t/folder",
        "boost.app.t",
    ],
)
def test_only_the_bucket_of_a_location_is_used(location):
    assert fields(command(location=location))["BUCKET"] == "boost.app.t"


def test_a_command_as_people_save_it_reads_like_a_clean_one():
    untidy = COMMAND | {"UUID": " doc-1 ", "organizationId": "org-7\r\n", "tenantUUID": None, "metaData": None}
    text = json.dumps(untidy, indent=2, ensure_ascii=False).replace("\n", "\r\n")
    for encoding in ("utf-8-sig", "utf-16"):
        assert WIRE.decode(Message(f" {text}\r\n".encode(encoding))) == WIRE.decode(command())
    assert fields(command(serverFilename=" a.pdf "))["KEY"] == " a.pdf "


@pytest.mark.parametrize(("value", "forced"), [(True, True), ("TRUE", True), (False, False), ("no", False)])
def test_force_is_a_boolean_or_its_name(value, forced):
    assert ("FORCE" in fields(command({"force": value}))) == forced


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"serverFilename": None}, "serverFilename is missing"),
        ({"location": "https://host"}, "location names no bucket"),
        ({"contentType": ["application/pdf"]}, "contentType is not text"),
        ({"organizationId": "x" * 1000}, "organizationId is longer"),
    ],
)
def test_what_is_no_command_gets_an_error_event_if_it_names_a_document(changes, reason):
    with pytest.raises(BadMessage, match=reason) as caught:
        WIRE.decode(command(**changes))
    ((queue, event),) = caught.value.outgoing
    assert (queue, event.properties["errorCode"]) == ("errors", "BAD_MESSAGE")
    assert json.loads(event.body)["documentUUID"] == "doc-1"
    with pytest.raises(BadMessage, match="UUID is missing") as caught:
        WIRE.decode(command(**changes, UUID=None))
    assert not caught.value.outgoing


def test_only_a_private_reply_queue_takes_the_event():
    assert event_for(command(reply_to="docmill.reply.abc"), success()).queue == "docmill.reply.abc"
    assert event_for(command(reply_to="payments"), success()).queue == "out"


def test_each_tenant_can_have_queues_of_its_own():
    assert PER_TENANT.output_queues == []
    assert event_for(command(), success(), PER_TENANT).queue == "out.org-7"
    assert event_for(command(), Outcome(failure=RuntimeFailure("CODE", "Why")), PER_TENANT).queue == "errors.org-7"


@pytest.mark.parametrize("tenant", ["a.b", "a,payments", "*", "#", "a/b", "a?x=1", "å", "a b", "x" * 65, "dead"])
def test_a_tenant_cannot_spell_another_queue(tenant):
    with pytest.raises(BadMessage) as caught:
        PER_TENANT.decode(command(organizationId=tenant))
    assert caught.value.code == "BAD_TENANT"
    assert {queue for queue, _ in caught.value.outgoing} <= {"errors.dead"}


_TEXT = st.text(st.characters(exclude_categories=()) | st.sampled_from("\ud800/:?.\\"), max_size=12)
_JSON = st.recursive(st.none() | st.booleans() | st.integers() | st.floats() | _TEXT, st.lists, max_leaves=3)
_CHANGES = st.dictionaries(st.sampled_from([*COMMAND, "tenantUUID"]), _JSON | _TEXT, max_size=3)
_BODIES = st.binary() | _CHANGES.map(lambda changes: json.dumps(COMMAND | changes).encode())


@pytest.mark.parametrize("wire", [WIRE, PER_TENANT])
@given(body=_BODIES, with_properties=_JSON | st.binary(), reason=_TEXT)
def test_any_message_is_refused_or_replied_to_with_an_event_that_can_be_sent(wire, body, with_properties, reason):
    message = Message(body, {"tenantUUID": with_properties})
    try:
        task = wire.decode(message)
    except BadMessage as error:
        events = error.outgoing
    else:
        events = wire.encode(message, task, Outcome(failure=RuntimeFailure("CODE", reason)))
        assert len(events) == 1
    for queue, event in events:
        assert queue.isascii()
        assert json.loads(event.body.decode())["tenantUUID"].encode() == event.properties["tenantUUID"].encode()
