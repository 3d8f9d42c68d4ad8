"""Apply a change log to a document's plain data."""

from collections.abc import Iterable, Iterator

from docmill.core.document.values import Data


class ChangeError(ValueError):
    """A change names a subdocument that is not there."""


def apply_changes(document: Data, changes: Iterable[Data]) -> Data:
    """Return the changed document, without empty members. The input is not modified."""
    copy = _MutableCopy(document)
    copy.apply(changes)
    return copy.data()


class _MutableCopy:
    """A document while changes are applied to it. Each is copied only once, so that a long log takes linear time."""

    def __init__(self, document: Data) -> None:
        self.reference = document.get("reference")
        self.fields = {name: list(values) for name, values in (document.get("fields") or {}).items() if values}
        self.failures = list(document.get("failures") or ())
        self.children: list[Data | _MutableCopy] = list(document.get("subdocuments") or ())

    def apply(self, changes: Iterable[Data]) -> None:
        for change in changes:
            if (operation := change.get("setReference")) is not None:
                self.reference = operation.get("value")
            for name, values in (change.get("addFields") or {}).items():
                self.fields.setdefault(name, []).extend(values or ())
            for name, values in (change.get("setFields") or {}).items():
                self.fields[name] = list(values or ())
            for name in change.get("removeFields") or ():
                self.fields.pop(name, None)
            if (operation := change.get("addFailure")) is not None:
                self.failures.append(operation)
            if (operation := change.get("setFailures")) is not None:
                self.failures = list(operation)
            if (operation := change.get("addSubdocument")) is not None:
                self.children.append(operation)
            if (operation := change.get("insertSubdocument")) is not None:
                index = _checked_index(operation, len(self.children) + 1)
                self.children.insert(index, operation.get("subdocument") or {})
            if (operation := change.get("updateSubdocument")) is not None:
                _, child = self._find_child(operation)
                child.apply(operation.get("changes") or ())
            if (operation := change.get("removeSubdocument")) is not None:
                index, _ = self._find_child(operation)
                del self.children[index]

    def data(self) -> Data:
        members = {
            "fields": {name: values for name, values in self.fields.items() if values},
            "failures": self.failures,
            "subdocuments": [child.data() if isinstance(child, _MutableCopy) else child for child in self.children],
        }
        data = {name: member for name, member in members.items() if member}
        return data if self.reference is None else {"reference": self.reference, **data}

    def _find_child(self, operation: Data) -> tuple[int, "_MutableCopy"]:
        index = _checked_index(operation, len(self.children))
        child = self.children[index]
        if not isinstance(child, _MutableCopy):
            child = _MutableCopy(child)
            self.children[index] = child
        if (expected := operation.get("reference")) not in (None, child.reference):
            raise ChangeError(
                f"The change log expects subdocument {index} to be {expected!r}, not {child.reference!r}."
            )
        return index, child


def added_failures(changes: Iterable[Data]) -> Iterator[Data]:
    """Yield the failures that these changes record, at any depth."""
    for change in changes:
        if failure := change.get("addFailure"):
            yield failure
        yield from change.get("setFailures") or ()
        if (child := change.get("addSubdocument")) is not None:
            yield from _failures_in_tree(child)
        if operation := change.get("insertSubdocument"):
            yield from _failures_in_tree(operation.get("subdocument") or {})
        if operation := change.get("updateSubdocument"):
            yield from added_failures(operation.get("changes") or ())


def _failures_in_tree(document: Data) -> Iterator[Data]:
    yield from document.get("failures") or ()
    for child in document.get("subdocuments") or ():
        yield from _failures_in_tree(child)


def _checked_index(operation: Data, length: int) -> int:
    index: int = operation.get("index") or 0
    if not 0 <= index < length:
        raise ChangeError(f"The change log names subdocument {index}, which is not there.")
    return index
