"""Scripts in a served worker's child process, on a real broker and an HTTP data store."""

import json
from contextlib import closing

from docmill.stores.http_datastore import HttpDataStore
from tests.scripts.cases import script
from tests.stores.http_store import http_store
from tests.wire.caf.in_process import changes
from tests.wire.caf.messages import decoded, orders, task
from tests.wire.caf.peers import Queues
from tests.wire.caf.process import Worker

CHAIN = """
[[action]]
worker = "tests.wire.caf.workers:BulkFollowsOrders"
[[action]]
worker = "tests.wire.caf.workers:FollowsOrders"
custom_data = {step = "2"}
"""
COUNT = "var calls = 0; function onAfterProcessDocument(e) { e.document.getField('CALLS').add(++calls); }"


def test_an_endless_loop_costs_one_task_of_a_chain_and_submit_sends_scripts(rabbitmq, tmp_path):
    (tmp_path / "chain.toml").write_text(CHAIN)
    with http_store(tmp_path / "files") as server, closing(Queues(rabbitmq.port)) as queues:
        stored = {"engine": "GRAAL_JS", "storageRef": HttpDataStore(server.url).write(COUNT.encode()).key}
        variables = {"DOCMILL_CAF_SCRIPTS": "run", "DOCMILL_DOCUMENT_TIMEOUT_SECONDS": "2"}
        worker = Worker(tmp_path, rabbitmq, "scripts", CAF_WORKER_HTTP_DATASTORE_URL=server.url, **variables)
        for name, entry in {"endless": script("thisScript.install(); for (;;);"), "good": stored}.items():
            queues.put("scripts-in", task({"scripts": [entry]}, to="scripts-in", taskId=name))
        with worker.running("chain.toml"):
            replies = {each["taskId"]: each for each in (decoded(queues.take("scripts-out")[1]) for _ in range(2))}
            document = orders("batch", fields={"DO2": [{"data": "copy:BATCH:COPY"}]})
            (tmp_path / "a.json").write_text(json.dumps({"document": document, "scripts": [stored]}))
            submitted = json.loads(worker.command("submit", "a.json", "--json"))["changes"]

    failure = changes(replies["endless"])[0]["addFailure"]
    assert (failure["failureId"], "scripts" in replies["endless"]["taskData"]) == ("DW-PROCESSING_FAILED", False)
    assert "document_timeout_seconds" in failure["failureMessage"]
    assert "the task's scripts" in failure["failureMessage"]
    assert changes(replies["good"]) == [{"addFields": {"CALLS": [{"data": "1"}]}}]
    assert submitted == [{"addFields": {"COPY": ["1"], "CALLS": ["1"]}}, {"setFields": {"BATCH": ["1"]}}]
