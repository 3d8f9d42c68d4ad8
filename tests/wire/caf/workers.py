"""Workers that the CAF tests run, in this process and in others."""

import os
from pathlib import Path

from docmill import BulkDocumentWorker, DocumentWorker, TransientError


class FollowsOrders(DocumentWorker):
    """Carries out the `verb:name:text` orders in a document's field DO, or DO + the custom data's `step`."""

    def process_document(self, document):
        for order in document.field("DO" + document.custom_data.get("step", "")).values:
            self._obey(document, *f"{order}::".split(":")[:3])

    def check_health(self):
        if Path("unhealthy").exists():
            raise ConnectionError("The database is down.")

    def _obey(self, document, verb, name, text):
        field = document.field(name)
        match verb:
            case "add":
                field.add(text)
            case "set":
                field.set(text)
            case "clear":
                field.clear()
            case "bytes":
                field.add(text.encode())
            case "copy":
                document.field(text).add(*field.values)
            case "write":
                field.add(self.store.write(text.encode(), prefix="tenant/a"))
            case "read":
                document.field(text).add(*(self.store.read(ref).decode() for ref in field.raw_values))
            case "fail":
                document.add_failure(name, text)
            case "clear-failures":
                document.clear_failures()
            case "reference":
                document.reference = name
            case "child":
                document.add_subdocument(name).field("DO").add(f"add:BORN:{text}")
            case "delete":
                document.delete()
            case "custom":
                document.response.custom_data[name] = text
            case "success":
                document.response.success_queue = name
            case "failure":
                document.response.failure_queue = name
            case "disable-queue":
                document.response.success_queue = ""
            case "batch":
                pass  # BulkFollowsOrders carries this one out.
            case "busy":
                raise TransientError("Busy.")
            case "crash":
                os._exit(3)
            case _:
                raise ValueError(verb)


class BulkFollowsOrders(FollowsOrders, BulkDocumentWorker):
    """Also sets BATCH to the size of the batch, for the order `batch`."""

    def process_documents(self, batch):
        for document in list(batch):
            self.process_document(document)
            if "batch" in document.field("DO").values:
                document.field("BATCH").set(str(batch.current_size))


class ThreadedFollowsOrders(FollowsOrders):
    threads = 2


class Lookup(BulkDocumentWorker):
    """CAF's example worker, which also notes the size of the batch that a document came in, if asked."""

    def process_documents(self, batch):
        for document in list(batch):
            self.process_document(document)
            if document.custom_data.get("count"):
                document.field("BATCH").set(str(batch.current_size))

    def process_document(self, document):
        ids = {"/mnt/fs/docs/hr policy.doc": "1001", "/mnt/fs/docs/strategy.doc": "45"}
        document.field("UNIQUE_ID").set(*(ids[name] for name in document.field("REFERENCE").values if name in ids))
