"""Document workers, and text extraction from PDFs and scans.

The names here and in `docmill.testing` are the public API. Every other module is private.
"""

import importlib

from docmill.core.forking import FORK_LOCK as _FORK_LOCK

TYPE_CHECKING = False  # Importing typing would add to the start-up time of every command.
if TYPE_CHECKING:
    from docmill.core.batch import Batch as Batch
    from docmill.core.chain import Action as Action
    from docmill.core.chain import Chain as Chain
    from docmill.core.document import Document as Document
    from docmill.core.document import Failure as Failure
    from docmill.core.document import Field as Field
    from docmill.core.document import Response as Response
    from docmill.core.document import StorageRef as StorageRef
    from docmill.core.errors import ConfigError as ConfigError
    from docmill.core.errors import DocmillError as DocmillError
    from docmill.core.errors import ExtractionError as ExtractionError
    from docmill.core.errors import TransientError as TransientError
    from docmill.core.worker import BulkDocumentWorker as BulkDocumentWorker
    from docmill.core.worker import DataStore as DataStore
    from docmill.core.worker import DocumentWorker as DocumentWorker
    from docmill.extraction import Extraction as Extraction
    from docmill.extraction import Page as Page
    from docmill.extraction import Word as Word
    from docmill.extraction import extract as extract
    from docmill.extraction import extract_async as extract_async
    from docmill.extraction.blocks import Cell as Cell
    from docmill.extraction.blocks import Table as Table
    from docmill.invoices import Invoice as Invoice
    from docmill.invoices import InvoiceField as InvoiceField
    from docmill.invoices import LineItem as LineItem
    from docmill.invoices import read_invoice as read_invoice
    from docmill.text_extractor.invoice_worker import InvoiceExtractor as InvoiceExtractor
    from docmill.text_extractor.worker import TextExtractor as TextExtractor
    from docmill.workflow.worker import WorkflowWorker as WorkflowWorker

# Each name is imported on first use, so that a process loads only the parts of docmill that it needs.
_MODULE_BY_NAME = {
    "Action": "core.chain",
    "Batch": "core.batch",
    "BulkDocumentWorker": "core.worker",
    "Cell": "extraction.blocks",
    "Chain": "core.chain",
    "ConfigError": "core.errors",
    "DataStore": "core.worker",
    "DocmillError": "core.errors",
    "Document": "core.document",
    "DocumentWorker": "core.worker",
    "Extraction": "extraction",
    "ExtractionError": "core.errors",
    "Failure": "core.document",
    "Field": "core.document",
    "Invoice": "invoices",
    "InvoiceExtractor": "text_extractor.invoice_worker",
    "InvoiceField": "invoices",
    "LineItem": "invoices",
    "Page": "extraction",
    "Response": "core.document",
    "StorageRef": "core.document",
    "Table": "extraction.blocks",
    "TextExtractor": "text_extractor.worker",
    "TransientError": "core.errors",
    "Word": "extraction",
    "WorkflowWorker": "workflow.worker",
    "extract": "extraction",
    "extract_async": "extraction",
    "read_invoice": "invoices",
}
__all__ = list(_MODULE_BY_NAME)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULE_BY_NAME:
            raise AttributeError(f"module 'docmill' has no attribute {name!r}")
        module = f"docmill.{_MODULE_BY_NAME[name]}"
        if module.startswith(("docmill.extraction", "docmill.invoices")):
            with _FORK_LOCK:  # Any thread may call `docmill.extract`, while another one forks.
                return getattr(importlib.import_module(module), name)
        return getattr(importlib.import_module(module), name)

    def __dir__() -> list[str]:
        return __all__
