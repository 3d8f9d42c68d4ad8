"""The CPU time of a task with a workflow's routing script, in docmill and in a warmed-up Java CAF worker.

docs/explanation/benchmarks-framework.md has the method.
"""

import os
import queue
import statistics
import tempfile
from contextlib import ExitStack
from pathlib import Path

import psutil

from benchmarks.choosing import chosen, rounds, scaled
from docmill.brokers import open_broker
from docmill.brokers.base import Message
from docmill.brokers.callbacks import publish_future
from docmill.core.document import Document
from docmill.stores.datastore import FileDataStore
from docmill.wire.caf import payloads
from docmill.workflow.definition import read_workflow
from docmill.workflow.script import routing_script
from tests.interop.caf.java_worker import java_worker
from tests.support.servers import RabbitMQ
from tests.wire.caf.messages import decoded, orders, task, values
from tests.wire.caf.process import Worker

WORKFLOW = """
actions:
  - name: first
    conditionFunction: function condition(document) { return fieldExists(document, 'DO'); }
  - name: skipped
    conditionFunction: function condition(document, args) { return fieldHasStringValue(document, 'LANG', args.from); }
  - name: last
    customData: {source: from, mode: "'fast'"}
"""
WARM_UP_TASKS = 20_000  # Java's optimizing compiler starts on a method after 15,000 calls.
TASKS = 2000
ROUNDS = 3
PREFETCH = 128  # docmill's default, which the Java worker gets too.
TIMEOUT_SECONDS = 120


def scripts():
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        rabbitmq = stack.enter_context(RabbitMQ())
        broker = stack.enter_context(open_broker(rabbitmq.url_091, keep_delivery_limit=True))
        broker.connect(30)
        (folder / "bills.yaml").write_text(WORKFLOW)
        script = routing_script(read_workflow(folder / "bills.yaml"), "", {})
        key = FileDataStore(folder / "store").write(script.encode()).key
        variables = {"CAF_WORKER_OUTPUT_QUEUE": "last-in", "CAF_LOG_LEVEL": "warning", "DOCMILL_CAF_SCRIPTS": "run"}
        java = java_worker(
            folder / "java",
            rabbitmq,
            "java",
            output="last-in",
            store=folder / "store",
            jvm_options=(),
            prefetch=PREFETCH,
        )
        processes = {
            "java": stack.enter_context(java)[0],
            "single": stack.enter_context(Worker(folder, rabbitmq, "single", **variables).running()),
            "bulk": stack.enter_context(Worker(folder, rabbitmq, "bulk", **variables).running("BulkFollowsOrders")),
            "threads": stack.enter_context(
                Worker(folder, rabbitmq, "threads", **variables).running("ThreadedFollowsOrders")
            ),
        }
        replies = queue.SimpleQueue()
        broker.declare("last-in")
        broker.consume("last-in", replies.put, prefetch=TASKS)

        def cpu_ms(name, count, script_key):
            body = _task(f"{name}-in", script_key)
            before = _cpu_seconds(processes[name])
            for sent in [publish_future(broker, f"{name}-in", Message(body)) for _ in range(count)]:
                sent.result()
            for _ in range(count):
                delivery = replies.get(timeout=TIMEOUT_SECONDS)
                _check(delivery.message.body, routed=script_key is not None)
                delivery.ack()
            return 1000 * (_cpu_seconds(processes[name]) - before) / count

        count = scaled(TASKS)
        warm_up = [cpu_ms("java", count, key) for _ in range(WARM_UP_TASKS // TASKS)]
        for name in processes:
            cpu_ms(name, count // 10 + 1, key)
            cpu_ms(name, count, None)
        results = {(name, script_key): [] for name in processes for script_key in (key, None)}
        for _ in range(rounds(ROUNDS)):
            for (name, script_key), times in results.items():
                times.append(cpu_ms(name, count, script_key))
    _print(results, key, warm_up, count)


def _task(to, script_key):
    state = {"NAME": "bills", "SETTINGS": '{"from":"sv"}', "ACTION": "first"}
    fields = {f"CAF_WORKFLOW_{name}": values(text) for name, text in state.items()}
    payload = {"document": orders("add:LANG:en", fields=fields), "customData": {"tenantId": "t", "correlationId": "c"}}
    if script_key:
        payload["scripts"] = [{"name": "workflow.js", "engine": "GRAAL_JS", "storageRef": script_key}]
    return task(payload, to=to, taskApiVersion=3)


def _check(body, *, routed):
    document = Document(payloads.document_of(decoded(body)["taskData"]), {})
    found = [document.field(name).values for name in ("LANG", "CAF_WORKFLOW_ACTION")]
    if found != [["en"], ["last" if routed else "first"]] or document.failures:
        raise SystemExit(f"A reply is wrong: {decoded(body)}")


def _cpu_seconds(process):
    parent = psutil.Process(process.pid)
    return sum(sum(each.cpu_times()[:2]) for each in (parent, *parent.children(recursive=True)))


def _print(results, key, warm_up, count):
    labels = {
        "java": "Java, worker-document 6.1.1",
        "single": "docmill",
        "bulk": "docmill, bulk",
        "threads": "docmill, on threads",
    }
    java = statistics.median(results["java", key])
    print("| Worker | CPU with the script, ms | Range | Share of Java's | CPU without a script, ms |")
    print("|---|--:|--:|--:|--:|")
    for name, label in labels.items():
        times = results[name, key]
        median = statistics.median(times)
        plain = statistics.median(results[name, None])
        print(f"| {label} | {median:.2f} | {min(times):.2f}–{max(times):.2f} | {median / java:.0%} | {plain:.2f} |")
    print(f"\nJava's warm-up, in ms a task for each {count:,} tasks: {', '.join(f'{ms:.1f}' for ms in warm_up)}.")


def main():
    measures = chosen(__doc__, scripts)
    for name in [name for name in os.environ if name.startswith(("DOCMILL_", "CAF_"))]:
        del os.environ[name]
    for measure in measures:
        measure()


if __name__ == "__main__":
    main()
