"""Document workers, and text extraction from PDFs and scans.

The names here and in `docmill.testing` are the public API. Every other module is private.
"""

import importlib

TYPE_CHECKING = False
if TYPE_CHECKING:
    from docmill.batch import Batch as Batch
    from docmill.chain import Action as Action
    from docmill.chain import Chain as Chain
    from docmill.document import Document as Document
    from docmill.document import Failure as Failure
    from docmill.document import Field as Field
    from docmill.document import StorageRef as StorageRef
    from docmill.errors import ConfigError as ConfigError
    from docmill.errors import DocmillError as DocmillError
    from docmill.errors import ExtractionError as ExtractionError
    from docmill.errors import TransientError as TransientError
    from docmill.extraction import Extraction as Extraction
    from docmill.extraction import Page as Page
    from docmill.extraction import Word as Word
    from docmill.extraction import extract as extract
    from docmill.extractor.worker import TextExtractor as TextExtractor
    from docmill.worker import BulkDocumentWorker as BulkDocumentWorker
    from docmill.worker import DocumentWorker as DocumentWorker

# Loaded on first use, so that a worker's process never pays for extraction, nor extraction's for workers.
_HOMES = {
    "Action": "chain",
    "Batch": "batch",
    "BulkDocumentWorker": "worker",
    "Chain": "chain",
    "ConfigError": "errors",
    "DocmillError": "errors",
    "Document": "document",
    "DocumentWorker": "worker",
    "Extraction": "extraction",
    "ExtractionError": "errors",
    "Failure": "document",
    "Field": "document",
    "Page": "extraction",
    "StorageRef": "document",
    "TextExtractor": "extractor.worker",
    "TransientError": "errors",
    "Word": "extraction",
    "extract": "extraction",
}
__all__ = list(_HOMES)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'docmill' has no attribute {name!r}")
        return getattr(importlib.import_module(f"docmill.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
