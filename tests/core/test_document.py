import enum

import pytest

from docmill import Failure, StorageRef
from docmill.core.document import ChangeError, Document, apply_changes, changes_of, walk
from docmill.testing import document


def texts(*values):
    return [{"data": value} for value in values]


def test_values_are_the_texts_and_the_bytes_that_are_text():
    field = document({"A": ["å", "ö".encode(), b"\xff", StorageRef("k")]}).field("A")

    assert field.values == ["å", "ö"]
    assert field.raw_values == ["å", "ö".encode(), b"\xff", StorageRef("k")]


def test_bad_base64_passes_through_and_fails_only_when_read():
    bad = {"data": "no base64!", "encoding": "base64"}
    found = Document({"fields": {"A": [bad, {"data": "YQ", "encoding": "base64"}]}}, {})

    assert found.field("A").values == ["a"]
    with pytest.raises(ValueError, match="marked as base64"):
        _ = found.field("A").raw_values
    found.field("A").rename("B")
    assert changes_of(found)[1]["setFields"]["B"][0] == bad


def test_changes_are_net_and_in_cafs_order():
    found = document({"A": "1", "B": "2"}, subdocuments=[document(reference="x"), document(), document(reference="z")])
    found.add_subdocument("new").field("N").add("n")
    found.subdocuments[0].delete()
    found.subdocuments[1].field("Z").add("z")
    found.add_failure("BAD", "It is bad.")
    found.field("A").clear()
    found.field("A").add("3")
    found.field("B").add("4")
    found.field("NEVER_THERE").clear()
    found.reference = "r"

    assert changes_of(found) == [
        {"setReference": {"value": "r"}},
        {"removeFields": ["NEVER_THERE"]},
        {"addFields": {"B": texts("4")}},
        {"setFields": {"A": texts("3")}},
        {"addFailure": {"failureId": "BAD", "failureMessage": "It is bad."}},
        {"updateSubdocument": {"index": 2, "reference": "z", "changes": [{"addFields": {"Z": texts("z")}}]}},
        {"removeSubdocument": {"index": 0, "reference": "x"}},
        {"addSubdocument": {"reference": "new", "fields": {"N": texts("n")}}},
    ]


def test_reading_changes_nothing():
    found = document({"A": "1"})
    found.field("A").values.append("2")
    found.field("MISSING").rename("A")

    assert [field.name for field in found.fields] == ["A"]
    assert changes_of(found) == []


def test_clearing_inherited_failures_replaces_them():
    found = Document({"failures": [{"failureId": "OLD"}]}, {})
    assert found.failures == [Failure("OLD", "")]
    found.clear_failures()

    assert changes_of(found) == [{"setFailures": []}]


@pytest.mark.parametrize(("value", "fix"), [(7, r"str\(\)"), (None, r"str\(\)"), (["a"], r"\*values")])
def test_a_value_of_another_type_is_refused_with_the_fix(value, fix):
    found = document({"A": "1"})
    with pytest.raises(TypeError, match=fix):
        found.field("A").set("fine", value)

    assert changes_of(found) == []


def test_an_enums_member_is_kept_as_its_text():
    kind = enum.Enum("Kind", {"INVOICE": "invoice"}, type=str)
    found = document()
    found.field("A").add(kind.INVOICE)

    [value] = found.field("A").values
    assert (type(value), value) == (str, "invoice")


def test_a_walk_meets_new_children_and_none_twice_after_a_deletion():
    root = document(reference="root", subdocuments=[document(reference=name) for name in "abc"])
    seen = []
    for found in walk(root):
        seen.append(found.reference)
        if found.reference == "a":
            found.delete()
        if found.reference == "b":
            found.add_subdocument("b1")
            root.add_subdocument("d")

    assert seen == ["root", "a", "b", "b1", "c", "d"]


@pytest.mark.parametrize("where", [{"index": 1}, {"index": -1}, {"index": 0, "reference": "other"}])
@pytest.mark.parametrize("operation", ["updateSubdocument", "removeSubdocument"])
def test_a_change_to_a_child_that_is_not_there_is_refused(operation, where):
    with pytest.raises(ChangeError, match="subdocument"):
        apply_changes({"subdocuments": [{"reference": "a"}]}, [{operation: where}])
