"""Documents for tests."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from docmill.core.document import Document, apply_changes, current_data
from docmill.core.document.values import Value, encode


def document(
    fields: Mapping[str, Value | Sequence[Value]] | None = None,
    *,
    reference: str | None = None,
    subdocuments: Iterable[Document] = (),
    custom_data: Mapping[str, str] | None = None,
) -> Document:
    """Make a document as a worker would receive it. A field is one value, or a list of them."""
    data = {
        "reference": reference,
        "fields": {name: [encode(value) for value in _as_list(values)] for name, values in (fields or {}).items()},
        "subdocuments": [current_data(child) for child in subdocuments],
    }
    return Document(apply_changes(data, ()), dict(custom_data or {}))


def _as_list(values: Any) -> Sequence[Value]:
    return values if isinstance(values, list | tuple) else [values]
