"""Convert a field's values (text, bytes and storage references) to and from plain data."""

import base64
from dataclasses import dataclass
from typing import Any

Data = dict[str, Any]


@dataclass(frozen=True, slots=True)
class StorageRef:
    """A value whose bytes are in the data store. A worker reads it with `self.store.read(ref)`."""

    key: str


Value = str | bytes | StorageRef


def encode(value: Value) -> Data:
    if isinstance(value, str):
        return {"data": str.__str__(value)}  # A subclass, such as an enum, may not unpickle in another process.
    if isinstance(value, bytes | bytearray | memoryview):
        return {"data": base64.b64encode(value).decode(), "encoding": "base64"}
    if isinstance(value, StorageRef):
        return {"data": text(value.key, "A storage reference's key"), "encoding": "storage_ref"}
    fix = "Pass several as add(*values)." if isinstance(value, list | tuple | set) else "Convert it with str()."
    raise TypeError(f"A field's value is text, bytes or a StorageRef, not {type(value).__name__}. {fix}")


def decode(value: Data) -> Value:
    """Raise ValueError for invalid base64. It is checked only here, so a value that nobody reads passes through."""
    data: str = value.get("data") or ""
    match value.get("encoding"):
        case "base64":
            unpadded = "".join(data.split()).rstrip("=")  # Java accepts line breaks and missing padding too.
            try:
                return base64.b64decode(unpadded + "=" * (-len(unpadded) % 4), validate=True)
            except ValueError:
                raise ValueError("A value is marked as base64, but is not. Fix the program that wrote it.") from None
        case "storage_ref":
            return StorageRef(data)
        case _:
            return data


def text(value: object, what: str) -> str:
    """Check a worker's argument at once, so that the failure's stack trace points at the mistake."""
    if not isinstance(value, str):
        raise TypeError(f"{what} must be text, not {type(value).__name__}. Convert it with str().")
    return str.__str__(value)
