"""Workers that do as their document says. Child processes import this module, so it stays light."""

import logging
import os
import signal
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path

from docmill import Action, BulkDocumentWorker, Chain, DocumentWorker, TransientError


@dataclass
class TagSettings:
    tag: str = "tag"
    more: list[str] = field(default_factory=list)


class Tag(DocumentWorker):
    settings: TagSettings

    def process_document(self, document):
        document.field("TAGS").add(self.settings.tag, *self.settings.more)


class Obedient(DocumentWorker):
    """Files in the working folder steer it: `down` is an outage, and `go` ends a wait."""

    def process_document(self, document):
        [order] = document.field("DO").values or [""]
        if Path("down").exists() or (order == "retry" and not Path("go").exists()):
            raise TransientError("The catalogue is busy.")
        match order:
            case "raise":
                raise ValueError("It was told to.")
            case "crash":
                os.kill(os.getpid(), signal.SIGKILL)
            case "hang":
                time.sleep(3600)
            case "grow":
                self.hoard = b"x" * (400 << 20)
                time.sleep(3600)
            case "wait":
                Path(f"waiting-{document.reference}").touch()
                while not Path("go").exists():
                    time.sleep(0.02)
            case "nest":
                for _ in range(2000):
                    document = document.add_subdocument()
                raise ValueError("Too deep to tell.")
            case "log":
                logging.getLogger("own").warning("line one\nline two %s")
        document.field("ECHO").set(document.reference)

    def check_health(self):
        if Path("down").exists():
            raise ConnectionError("The catalogue is down.")

    def close(self):
        Path(f"closed-{os.getpid()}").touch()


class Threaded(Obedient):
    threads = 4


class Bulk(Obedient, BulkDocumentWorker):
    def process_documents(self, batch):
        for document in batch:
            self.process_document(document)
        for document in batch:
            document.field("BATCH").set(str(batch.current_size))


class ThreadedBulk(Bulk):
    threads = 1


class Stubborn(Obedient):
    """It leaves a thread that Python's exit would wait for, and its `close` never returns."""

    threads = 1

    def start(self):
        threading.Thread(target=time.sleep, args=[3600], daemon=False).start()

    def close(self):
        time.sleep(3600)


with_remote = Chain(
    Action(Tag, name="first"),
    Action(queue="far-in", when={"LOCAL": False}),
    Action(Tag, name="last", when={"ECHO": True}),
)
