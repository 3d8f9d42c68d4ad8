"""The whole service on RabbitMQ and MinIO, beside a baseline of the Java service's design."""

import os
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from benchmarks.choosing import chosen, rounds, scaled
from benchmarks.pdf import PDFBOX
from benchmarks.timing import cpu_seconds, megabytes, process_tree
from tests.app.deployment import Deployment, Source, write_config
from tests.support.files import invoice_pdf, scan_pdf
from tests.support.java import classpath, compile_java, java_command
from tests.support.jms import QPID_JMS
from tests.support.proxy import Proxy
from tests.support.servers import HOST, MinIO, RabbitMQ, connection_settings, kill_group, spawn

JARS = (QPID_JMS, PDFBOX, "io.minio:minio:8.5.17")
# Documents to warm up on, and then to time. Java's compiler needs the first ones more than docmill does.
WARM_UP = scaled(2000)
TIMED = scaled(2000)
TIMED_SLOWLY = scaled(200)  # For the Java baseline with a delay, which reads 13 documents a second.
UNDELAYED_WARM_UP = WARM_UP - scaled(50)  # The delay starts here, so that it is in force when the clock starts.
S3_DELAY_SECONDS = 0.02
IDLE_SECONDS = 65  # Longer than the time between two health checks.


@contextmanager
def fresh_rig(broker, store):
    with (
        tempfile.TemporaryDirectory() as folder,
        Deployment(Path(folder), connection_settings(broker, store)) as deployment,
    ):
        yield deployment


def invoices(count):
    files = [invoice_pdf(str(1000 + number)) for number in range(min(count, 100))]
    return [Source(files[number % len(files)]) for number in range(count)]


def wait_for(deployment, count):
    deployment.wait(lambda: len(deployment.events) >= count, f"{count} events", seconds=3600)


def check(deployment, sources, words):
    events = deployment.first_events(*sources)
    assert all(event.body["success"] for event in events)
    assert all(words in " ".join(deployment.text(event).split()) for event in events[:: max(len(events) // 20, 1)])


@contextmanager
def docmill(deployment, broker, endpoint):
    instance = deployment.start(s3_endpoint=endpoint, wait=False)
    yield instance.process.pid
    deployment.stop(instance)


@contextmanager
def java(deployment, broker, endpoint):
    class_path = compile_java([Path(__file__).with_name("service_baseline") / "Baseline.java"], classpath(*JARS))
    config = deployment.folder / "java.properties"
    write_config(config, deployment.settings | {"s3_endpoint": endpoint})
    command = java_command(class_path, "Baseline", config, f"amqp://{HOST}:{broker.port}", options=())
    process = spawn(command, os.environ, deployment.folder / "java.log")
    try:
        yield process.pid
    finally:
        kill_group(process)


def throughput(broker, store, service, delay_seconds):
    """Documents a second, CPU milliseconds for each, and megabytes. The queue is full before the service starts."""
    timed = TIMED_SLOWLY if delay_seconds and service is java else TIMED
    with fresh_rig(broker, store) as deployment, Proxy(store.port) as proxy:
        sources = invoices(WARM_UP + timed)
        deployment.send(*sources)
        with service(deployment, broker, f"http://{HOST}:{proxy.port if delay_seconds else store.port}") as pid:
            wait_for(deployment, UNDELAYED_WARM_UP)
            proxy.delay_seconds = delay_seconds
            wait_for(deployment, WARM_UP)
            done = len(deployment.events)
            started = time.monotonic()
            cpu = cpu_seconds(pid)
            wait_for(deployment, len(sources))
            count = len(sources) - done
            seconds = time.monotonic() - started
            figures = count / seconds, 1000 * (cpu_seconds(pid) - cpu) / count, megabytes(process_tree(pid))
        check(deployment, sources, "Total due 4,388.00")
    return figures


def speed(broker, store):
    """The two take turns, so that other load affects both alike. Each figure is the median of the rounds."""
    print("| S3 | Service | Documents/s | Range | CPU ms/document | Memory, MB | Against Java |")
    print("|---|---|--:|--:|--:|--:|--:|")
    services = {"Java baseline": java, "docmill": docmill}
    for place, delay in (("On loopback", 0), ("20 ms added to each request", S3_DELAY_SECONDS)):
        runs = [[throughput(broker, store, service, delay) for service in services.values()] for _ in range(rounds(3))]
        baseline = median(run[0][0] for run in runs)
        for name, figures in zip(services, zip(*runs, strict=True), strict=True):
            rates, cpu, memory = zip(*figures, strict=True)
            cells = (
                f"{median(rates):.1f} | {min(rates):.0f}–{max(rates):.0f} | {median(cpu):.1f} | {median(memory):.0f}"
            )
            print(f"| {place} | {name} | {cells} | {median(rates) / baseline:.1f}× |", flush=True)


def fairness(broker, store):
    scan = scan_pdf("Harbour Bakery\nThank you for your order\nTotal 13.45")
    scans = [Source(scan, tenant="a") for _ in range(scaled(300))]
    invoice = Source(invoice_pdf(), tenant="b")
    with fresh_rig(broker, store) as deployment:
        deployment.upload(*scans, invoice)
        deployment.start()
        started = time.monotonic()
        deployment.publish(*map(deployment.command, scans))
        sent = time.monotonic()
        deployment.publish(deployment.command(invoice))
        wait_for(deployment, len(scans) + 1)
        check(deployment, scans, "Total 13.45")
        backlog = max(event.arrived for event in deployment.first_events(*scans)) - started
        latency = deployment.first_events(invoice)[0].arrived - sent
    print(f"| Tenant A's {len(scans)} scans | Tenant B's invoice, sent after them | Share |\n|--:|--:|--:|")
    print(f"| {backlog:.1f} s | {latency:.2f} s | {latency / backlog:.1%} |")


def idle(broker, store):
    """The CPU time with no messages, after processes for both parsing and OCR have started."""
    seconds = scaled(IDLE_SECONDS)
    with fresh_rig(broker, store) as deployment:
        pid = deployment.start().process.pid
        sources = [*invoices(100), *(Source(scan_pdf("Thank you")) for _ in range(4))]
        deployment.send(*sources)
        deployment.first_events(*sources)
        time.sleep(2)
        cpu = cpu_seconds(pid)
        time.sleep(seconds)
        print("| Idle | Processes | Share of one core |\n|--:|--:|--:|")
        print(f"| {seconds} s | {len(process_tree(pid))} | {(cpu_seconds(pid) - cpu) / seconds:.2%} |")


def memory(broker, store):
    step = scaled(2000)
    print("| Documents | Main process, MB | Its children, MB | Open files |\n|--:|--:|--:|--:|")
    with fresh_rig(broker, store) as deployment:
        pid = deployment.start().process.pid
        for count in range(step, 11 * step, step):
            sources = invoices(step)
            deployment.send(*sources)
            wait_for(deployment, count)
            check(deployment, sources, "Total due 4,388.00")
            main, *children = process_tree(pid)
            print(f"| {count:,} | {megabytes([main]):.1f} | {megabytes(children):.1f} | {main.num_fds()} |", flush=True)


def main():
    measures = chosen(__doc__, speed, fairness, idle, memory)
    with RabbitMQ() as broker, MinIO() as store:
        for measure in measures:
            print()
            measure(broker, store)


if __name__ == "__main__":
    main()
