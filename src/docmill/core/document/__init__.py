"""The Document that a worker changes, and the change logs that record what it did.

Between processes and wires a document is plain data in CAF's format, and is never changed in place:

    {"reference": "a.pdf", "fields": {"NAME": [{"data": "text"}, {"data": "AA==", "encoding": "base64"}]},
     "failures": [{"failureId": "ID", "failureMessage": "Why"}], "subdocuments": [...]}

Any member may be missing or null.
"""

from docmill.core.document.changes import ChangeError, added_failures, apply_changes
from docmill.core.document.document import Document, Failure, Response, changes_of, current_data, replay_changes, walk
from docmill.core.document.field import Field
from docmill.core.document.values import Data, StorageRef

__all__ = [
    "ChangeError",
    "Data",
    "Document",
    "Failure",
    "Field",
    "Response",
    "StorageRef",
    "added_failures",
    "apply_changes",
    "changes_of",
    "current_data",
    "replay_changes",
    "walk",
]
