"""What a worker's tests need: documents, and the real batching and retry logic with no broker and no waiting."""

from docmill.testing.caf import CafCase, caf_case
from docmill.testing.documents import document
from docmill.testing.results import Result, run

__all__ = ["CafCase", "Result", "caf_case", "document", "run"]
