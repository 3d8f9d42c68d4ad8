"""A named list of values that records its own changes."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from docmill.core.document.values import Data, Value, decode, encode


class Field:
    """A document's values under one name. A field that was never set is empty, and false."""

    __slots__ = ("_added", "_cleared", "_field_named", "_name", "_received")

    def __init__(self, name: str, received: Sequence[Data], sibling: Callable[[str], "Field"]) -> None:
        self._name = name
        self._received = received
        self._field_named = sibling
        self._added: list[Data] = []
        self._cleared = False

    @property
    def name(self) -> str:
        return self._name

    @property
    def values(self) -> list[str]:
        """The text values, and bytes that are UTF-8. Other bytes and storage references are in `raw_values`."""
        texts = []
        for item in self._current():
            with suppress(ValueError):
                value = decode(item)
                if isinstance(value, str):
                    texts.append(value)
                elif isinstance(value, bytes):
                    texts.append(value.decode())
        return texts

    @property
    def raw_values(self) -> list[Value]:
        """Every value, as `str`, `bytes` or `StorageRef`."""
        return [decode(item) for item in self._current()]

    def add(self, *values: Value) -> None:
        """Append values."""
        self._added += [encode(value) for value in values]

    def set(self, *values: Value) -> None:
        """Replace all values."""
        self._added = [encode(value) for value in values]
        self._cleared = True

    def clear(self) -> None:
        """Remove all values, and so the field."""
        self.set()

    def rename(self, name: str) -> None:
        """Move the values to the field of that name, replacing its values. An empty field is not moved."""
        if name != self._name and self:
            target = self._field_named(name)
            target._added = self._current()
            target._cleared = True
            self.clear()

    def reset(self) -> None:
        """Undo this worker's changes to the field."""
        self._added = []
        self._cleared = False

    def __bool__(self) -> bool:
        return bool(self._current())

    def __repr__(self) -> str:
        return f"Field({self._name!r}, {self.values!r})"

    def _current(self) -> list[Data]:
        return list(self._added) if self._cleared else [*self._received, *self._added]
