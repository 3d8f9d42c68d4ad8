"""A field's three kinds of value, to and from plain data."""

import base64
from dataclasses import dataclass
from typing import Any

Data = dict[str, Any]


@dataclass(frozen=True, slots=True)
class StorageRef:
    """A value that lies in the data store. A worker reads it with `self.store.read(ref)`."""

    key: str


Value = str | bytes | StorageRef


def encode(value: Value) -> Data:
    if isinstance(value, str):
        return {"data": str.__str__(value)}  # a subclass, such as an enum's member, need not unpickle elsewhere
    if isinstance(value, bytes | bytearray | memoryview):
        return {"data": base64.b64encode(value).decode(), "encoding": "base64"}
    if isinstance(value, StorageRef):
        return {"data": text(value.key, "A storage reference's key"), "encoding": "storage_ref"}
    mend = "Pass several as add(*values)." if isinstance(value, list | tuple | set) else "Convert it with str()."
    raise TypeError(f"A field's value is text, bytes or a StorageRef, not {type(value).__name__}. {mend}")


def decode(value: Data) -> Value:
    """Raises ValueError for base64 that is none. That shows on access, so that such a value can pass through."""
    data: str = value.get("data") or ""
    match value.get("encoding"):
        case "base64":
            bare = "".join(data.split()).rstrip("=")  # Java's decoder takes wrapped and unpadded forms too
            try:
                return base64.b64decode(bare + "=" * (-len(bare) % 4), validate=True)
            except ValueError:
                raise ValueError("A value is marked as base64, but is not. Mend it where it is written.") from None
        case "storage_ref":
            return StorageRef(data)
        case _:
            return data


def text(value: object, what: str) -> str:
    """Checked where the worker passes it, so that the mistake fails its document with a useful stack."""
    if not isinstance(value, str):
        raise TypeError(f"{what} must be text, not {type(value).__name__}. Convert it with str().")
    return str.__str__(value)
