"""Records a release: what it offers, and data that it stored.

Run this from the project's root, with the Python in which the release is installed in editable mode:

    .venv/bin/python -m tests.compatibility.record VERSION

Commit the new folder in releases/, and never change it afterwards.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

from docmill.brokers.base import Message
from tests.compatibility import interface, service
from tests.support import files
from tests.support.running import wait_for

RELEASES = Path(__file__).with_name("releases")
SOURCE_KEY = "Faktura 17.pdf"


def record_interface(target, folder):
    """Leave out the constants that the release's docs do not name, since those were never offered."""
    project = interface.PACKAGE.parents[1]
    docs = "".join(page.read_text() for page in (project / "docs").rglob("*.md"))

    def is_public(fact):
        kind, _, name = fact.partition(" ")
        return kind != "constant" or f"`{name}`" in docs or not name.isupper()

    facts = sorted(filter(is_public, interface.offered(folder)))
    (target / "interface.txt").write_text("".join(f"{fact}\n" for fact in facts))


def record_data(target, folder):
    """Leave a text with its details, an event, an error event, a dead letter and a waiting command."""
    bucket = service.bucket_folder(folder)
    bucket.mkdir(parents=True)
    (bucket / SOURCE_KEY).write_bytes(files.invoice_pdf())
    (bucket / "empty.pdf").touch()
    with service.connected(folder) as broker:
        with service.running(folder, "serve", write_details=True):
            not_a_command = Message(b"\xff\x00", text=False)
            service.publish(broker, service.command("a", SOURCE_KEY), service.command("b", "empty.pdf"), not_a_command)
            wait_for(lambda: all(broker.depth(name) for name in service.QUEUES if name != service.INPUT_QUEUE))
        service.publish(broker, service.command("a", SOURCE_KEY))
    shutil.copytree(folder / "data/store", target / "data/store")
    shutil.copy(folder / "data/queue.db", target / "data")
    # git does not keep modification times, and the folder store's ETags depend on them.
    stored = [path for path in sorted(bucket.rglob("*")) if path.is_file()]
    modified = {str(path.relative_to(folder)): path.stat().st_mtime_ns for path in stored}
    contents = {"queues": service.take_all(folder), "modified_ns": modified}
    (target / "contents.json").write_text(json.dumps(contents, indent=2) + "\n")


def main():
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    target = RELEASES / sys.argv[1]
    target.mkdir(parents=True)
    for record in (record_interface, record_data):
        with tempfile.TemporaryDirectory() as folder:
            record(target, Path(folder))


if __name__ == "__main__":
    main()
