"""The worker framework beside Dramatiq and Celery, and batches against single documents.

docs/explanation/benchmarks-framework.md has the method.
"""

import base64
import json
import os
import statistics
import subprocess
import sys
import tempfile
import uuid
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import dramatiq
import psycopg

from benchmarks.choosing import chosen, rounds, scaled
from benchmarks.framework_parts.postgres import postgres
from benchmarks.framework_parts.throughput import Contender, measure_throughput
from docmill.brokers import open_broker
from docmill.brokers.base import Message
from docmill.wire.caf import client as caf
from tests.support.proxy import Proxy
from tests.support.running import DOCMILL
from tests.support.servers import HOST, RabbitMQ

PARTS = "benchmarks.framework_parts"
CATALOGUE_ROWS = 100_000
DELAY_SECONDS = 0.002  # Added to each round trip to the database, as a network would.
ROUNDS = 3


def document(number):
    fields = {"REFERENCE": f"invoices/{number}.pdf", "TITLE": "Invoice for office supplies", "LANGUAGE": "en"}
    return {"reference": str(number), "fields": {name: [{"data": text}] for name, text in fields.items()}}


def for_docmill(number, _):
    return Message(json.dumps(document(number)).encode())


def for_caf(number, queue):
    return caf.request(document(number), {}, queue)


def for_dramatiq(number, queue):
    return Message(dramatiq.Message(queue, "nothing", (document(number),), {}, {}).encode())


def for_celery(number, _):
    headers = {"lang": "py", "task": "nothing", "id": str(uuid.uuid4())}
    return Message(json.dumps([[document(number)], {}, {}]).encode(), headers, content_type="application/json")


def unchanged(body):
    result = json.loads(body)
    assert result["changes"] == [], result
    return int(result["reference"])


def unchanged_by_caf(body):
    result = json.loads(base64.b64decode(json.loads(body)["taskData"]))
    assert "changes" not in result["changeLog"][0], result
    return int(result["document"]["reference"])


def looked_up(body):
    result = json.loads(body)
    assert result["changes"] == [{"setFields": {"UNIQUE_ID": [f"id-{result['reference']}"]}}], result
    return int(result["reference"])


def no_op_contenders():
    """For each contender, the tunings that are tried."""

    def with_docmill(name, kind, documents, wire="json"):
        command = [DOCMILL, "run", f"{PARTS}.on_docmill:{kind}", "--wire", wire]
        message = for_caf if wire == "caf" else for_docmill
        check = unchanged_by_caf if wire == "caf" else unchanged
        variables = {"DOCMILL_CAF_HEALTH_PORT": "0", "DOCMILL_CAF_ADMIN_PORT": "0"}
        return [Contender(name, "defaults", command, documents, message, check, variables)]

    def two_instances(contenders):
        return [
            replace(each, tuning="2 instances", command=["sh", "-c", '"$@" & "$@" & wait', "sh", *each.command])
            for each in contenders
        ]

    def with_dramatiq(processes, threads):
        command = [sys.executable, "-m", "dramatiq", f"{PARTS}.on_dramatiq", f"-p{processes}", f"-t{threads}"]
        tuning = f"{processes} × {threads} threads"
        variables = {"dramatiq_queue_prefetch": "256"}
        name = f"Dramatiq {version('dramatiq')}"
        return Contender(name, tuning, command, 5000, for_dramatiq, unchanged, variables)

    def with_celery(pool, size):
        command = [sys.executable, "-m", "celery", "-A", f"{PARTS}.on_celery", "worker", f"-P{pool}", f"-c{size}"]
        command += ["--without-gossip", "--without-mingle", "--without-heartbeat"]
        command += [f"--prefetch-multiplier={512 // size}"]
        return Contender(f"Celery {version('celery')}", f"{pool}, {size}", command, 3000, for_celery, unchanged)

    return [
        [with_dramatiq(*size) for size in ((2, 8), (2, 32), (4, 16), (8, 8))],
        [with_celery(*pool) for pool in (("prefork", 8), ("prefork", 16), ("prefork", 32), ("threads", 16))],
        with_docmill("docmill", "Single", 10_000),
        with_docmill("docmill, bulk", "Bulk", 15_000),
        two_instances(with_docmill("docmill, bulk", "Bulk", 20_000)),
        with_docmill("docmill, `--wire caf`", "Single", 10_000, "caf"),
    ]


def medians(contenders, timed):
    """Yield each one's median rate, range and CPU time. They take turns, so that other load affects all alike."""
    results = [[timed(contender) for contender in contenders] for _ in range(rounds(ROUNDS))]
    for runs in zip(*results, strict=True):
        rates = [run.per_second for run in runs]
        cpu_ms = statistics.median(run.cpu_ms for run in runs)
        yield statistics.median(rates), f"{min(rates):,.0f}–{max(rates):,.0f}", cpu_ms


def peers(timed):
    best = []
    tried = []
    for tunings in no_op_contenders():
        if len(tunings) == 1:
            best.append(tunings[0])
            continue
        rates = [timed(replace(each, documents=each.documents // 2)).per_second for each in tunings]
        best.append(tunings[rates.index(max(rates))])
        tried += [f"{each.name} ({each.tuning}) {rate:,.0f}" for each, rate in zip(tunings, rates, strict=True)]
    results = list(medians(best, timed))
    faster_peer = max(rate for rate, _, _ in results[:2])
    print("| No-op worker | Tuning | Documents/s | Range | Worker's CPU, ms each | Against the faster peer |")
    print("|---|---|--:|--:|--:|--:|")
    for contender, (rate, spread, cpu_ms) in zip(best, results, strict=True):
        ratio = rate / faster_peer
        print(f"| {contender.name} | {contender.tuning} | {rate:,.0f} | {spread} | {cpu_ms:.2f} | {ratio:.1f}× |")
    print(f"\nTunings tried, in documents/s: {'; '.join(tried)}.")


def lookup(timed):
    with tempfile.TemporaryDirectory() as folder, postgres() as port, Proxy(port, delay_seconds=DELAY_SECONDS) as proxy:
        for project in (["unbatched", "--single"], ["batched"]):
            subprocess.run([DOCMILL, "new", *project], cwd=folder, check=True, stdout=subprocess.DEVNULL)
        with psycopg.connect(f"postgresql://bench@{HOST}:{port}/postgres") as database:
            database.execute(Path(folder, "batched/src/batched/catalogue.sql").read_text())
            database.execute("TRUNCATE catalogue")
            rows = "SELECT 'invoices/' || n || '.pdf', 'id-' || n FROM generate_series(0, %s) n"
            database.execute(f"INSERT INTO catalogue {rows}", [CATALOGUE_ROWS])
            database.execute("ANALYZE catalogue")

        def contender(project, processes, documents):
            variables = {
                "PYTHONPATH": str(Path(folder, project, "src")),
                "DOCMILL_PROCESSES": str(processes),
                "DOCMILL_WORKER_DATABASE_URL": f"postgresql://bench@{HOST}:{proxy.port}/postgres",
            }
            command = [DOCMILL, "run", f"{project}:Lookup"]
            return Contender(project, str(processes), command, documents, for_docmill, looked_up, variables)

        print("| Lookup, processes | Single documents/s | Range | In batches of 100 | Range | Gain |")
        print("|---|--:|--:|--:|--:|--:|")
        for processes in (1, 2):
            contenders = [contender("unbatched", processes, 1000 * processes), contender("batched", processes, 12_000)]
            (single, spread, _), (batched, batched_spread, _) = medians(contenders, timed)
            gain = batched / single
            print(f"| {processes} | {single:,.0f} | {spread} | {batched:,.0f} | {batched_spread} | {gain:.1f}× |")


def main():
    measures = chosen(__doc__, peers, lookup)
    for name in [name for name in os.environ if name.startswith(("DOCMILL_", "CAF_"))]:
        del os.environ[name]
    with RabbitMQ() as rabbitmq, open_broker(rabbitmq.url_091, keep_delivery_limit=True) as broker:
        broker.connect(30)

        def timed(contender):
            return measure_throughput(replace(contender, documents=scaled(contender.documents)), rabbitmq, broker)

        for measure in measures:
            print()
            measure(timed)


if __name__ == "__main__":
    main()
