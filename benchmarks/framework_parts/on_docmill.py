"""docmill workers that do nothing, so that only the runtime is measured."""

from docmill import BulkDocumentWorker, DocumentWorker


class Single(DocumentWorker):
    """Takes one document at a time."""

    def process_document(self, document):
        pass


class Bulk(Single, BulkDocumentWorker):
    """Takes documents in batches."""

    def process_documents(self, batch):
        for _ in batch:
            pass
