"""Change logs, applied to a document's plain data."""

from collections.abc import Iterable, Iterator

from docmill.document.values import Data


class ChangeError(ValueError):
    """A change names a subdocument that is not there."""


def apply_changes(document: Data, changes: Iterable[Data]) -> Data:
    """The changed document, without empty members. Its input is left as it was."""
    reference = document.get("reference")
    fields = {name: values for name, values in (document.get("fields") or {}).items() if values}
    failures = list(document.get("failures") or ())
    children = list(document.get("subdocuments") or ())
    for change in changes:
        if (operation := change.get("setReference")) is not None:
            reference = operation.get("value")
        for name, values in (change.get("addFields") or {}).items():
            fields[name] = [*(fields.get(name) or ()), *(values or ())]
        fields.update(change.get("setFields") or {})
        for name in change.get("removeFields") or ():
            fields.pop(name, None)
        if (operation := change.get("addFailure")) is not None:
            failures.append(operation)
        if (operation := change.get("setFailures")) is not None:
            failures = list(operation)
        if (operation := change.get("addSubdocument")) is not None:
            children.append(operation)
        if (operation := change.get("insertSubdocument")) is not None:
            children.insert(_index(operation, len(children) + 1), operation.get("subdocument") or {})
        if (operation := change.get("updateSubdocument")) is not None:
            index = _child(operation, children)
            children[index] = apply_changes(children[index], operation.get("changes") or ())
        if (operation := change.get("removeSubdocument")) is not None:
            del children[_child(operation, children)]
    fields = {name: values for name, values in fields.items() if values}
    members = {"fields": fields, "failures": failures, "subdocuments": children}
    changed = {name: member for name, member in members.items() if member}
    return changed if reference is None else {"reference": reference, **changed}


def added_failures(changes: Iterable[Data]) -> Iterator[Data]:
    """The failures that these changes record, at any depth."""
    for change in changes:
        if failure := change.get("addFailure"):
            yield failure
        yield from change.get("setFailures") or ()
        if (child := change.get("addSubdocument")) is not None:
            yield from _failures(child)
        if operation := change.get("insertSubdocument"):
            yield from _failures(operation.get("subdocument") or {})
        if operation := change.get("updateSubdocument"):
            yield from added_failures(operation.get("changes") or ())


def _failures(document: Data) -> Iterator[Data]:
    yield from document.get("failures") or ()
    for child in document.get("subdocuments") or ():
        yield from _failures(child)


def _index(operation: Data, places: int) -> int:
    index: int = operation.get("index") or 0
    if not 0 <= index < places:
        raise ChangeError(f"The change log names subdocument {index}, which is not there.")
    return index


def _child(operation: Data, children: list[Data]) -> int:
    index = _index(operation, len(children))
    expected, found = operation.get("reference"), children[index].get("reference")
    if expected is not None and expected != found:
        raise ChangeError(f"The change log expects subdocument {index} to be {expected!r}, but it is {found!r}.")
    return index
