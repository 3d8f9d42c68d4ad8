"""The recorded changes, applied to the input, give the worker's document. A plain model says what that should be."""

import copy
import json

from hypothesis import given, settings
from hypothesis import strategies as st

from docmill import StorageRef
from docmill.brokers.base import Message
from docmill.core.document import Document, apply_changes, changes_of, current_data, replay_changes
from docmill.core.document.values import encode
from docmill.wire import json as json_wire

names = st.sampled_from("ABC")
references = st.none() | st.sampled_from("xyz")
values = st.lists(st.text(max_size=2) | st.binary(max_size=2) | st.builds(StorageRef, names), max_size=2)


def documents(children):
    return st.fixed_dictionaries(
        {
            "reference": references,
            "fields": st.dictionaries(names, values.map(lambda some: [encode(value) for value in some])),
            "failures": st.lists(st.just({"failureId": "OLD", "failureMessage": ""}), max_size=1),
            "subdocuments": st.lists(children, max_size=2) if children is not None else st.none(),
        }
    )


def view(document):
    return {
        "reference": document.reference,
        "fields": {field.name: field.raw_values for field in document.fields},
        "failures": [failure.id for failure in document.failures],
        "children": [view(child) for child in document.subdocuments],
    }


def edit(draw, document, model, siblings):
    fields = model["fields"]
    name = draw(names)
    field = document.field(name)
    match draw(st.integers(0, 11)):
        case 0:
            field.add(*(new := draw(values)))
            fields[name] = fields.get(name, []) + new
        case 1:
            field.set(*(new := draw(values)))
            fields[name] = new
        case 2:
            field.clear()
            fields[name] = []
        case 3:
            field.rename(other := draw(names))
            if name in fields:
                fields[other] = fields.pop(name)
        case 4:
            document.reference = model["reference"] = draw(references)
        case 5:
            document.add_failure(name, "Why.")
            model["failures"].append(name)
        case 6:
            document.clear_failures()
            model["failures"] = []
        case 7:
            document.add_subdocument(name)
            model["children"].append({"reference": name, "fields": {}, "failures": [], "children": []})
        case 8 if document.parent:
            del siblings[document.parent.subdocuments.index(document)]
            document.delete()
        case _ if model["children"]:
            index = draw(st.integers(0, len(model["children"]) - 1))
            edit(draw, document.subdocuments[index], model["children"][index], model["children"])
    model["fields"] = {key: some for key, some in fields.items() if some}


@settings(max_examples=200)
@given(documents(documents(documents(None))), st.integers(0, 20), st.data())
def test_recorded_changes_turn_the_input_into_the_workers_document(data, edits, source):
    received = copy.deepcopy(data)
    document = Document(data, {})
    model = view(Document(data, {}))
    for _ in range(edits):
        edit(source.draw, document, model, None)
    changes = changes_of(document)
    sent, _ = json_wire.read_result(Message(json.dumps(json_wire.result(None, changes)).encode()), 100)

    assert view(document) == model
    assert view(Document(apply_changes(data, changes), {})) == model
    assert view(Document(apply_changes(data, sent), {})) == model
    assert data == received
    document.reset()
    assert changes_of(document) == []


@given(documents(documents(documents(None))), st.data())
def test_changes_that_were_made_on_a_copy_can_be_replayed_on_a_changed_document(data, source):
    document = Document(data, {})
    for _ in range(3):
        duplicate = Document(current_data(document), {})
        model = view(duplicate)
        for _ in range(5):
            edit(source.draw, duplicate, model, None)
        replay_changes(document, changes_of(duplicate))
        assert view(document) == model
    assert view(Document(current_data(document), {})) == model
