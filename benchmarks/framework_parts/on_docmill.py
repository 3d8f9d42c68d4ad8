from docmill import BulkDocumentWorker, DocumentWorker


class Single(DocumentWorker):
    def process_document(self, document):
        pass


class Bulk(Single, BulkDocumentWorker):
    def process_documents(self, batch):
        for _ in batch:
            pass
