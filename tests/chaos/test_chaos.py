"""Mixed documents through two instances, while everything around them fails."""

import itertools
import os
import random
import resource
import signal
import time
from contextlib import suppress
from typing import NamedTuple

import psutil
import pytest

from docmill.text_extractor.text_keys import TEXT_FOLDER
from tests.app.deployment import FILLER, Deployment, Source, digital
from tests.support.files import image_file, locked_pdf, scan_pdf
from tests.support.proxy import Proxy
from tests.support.servers import HOST, connection_settings

DOCUMENTS = int(os.environ.get("DOCMILL_TEST_CHAOS_DOCUMENTS", "2000"))
SEED = int(os.environ.get("DOCMILL_TEST_CHAOS_SEED", "1"))
WORDS = ("apple", "bridge", "candle", "doctor", "engine", "forest", "garden", "harbor", "market", "number")


class Case(NamedTuple):
    source: Source
    code: str
    pages: tuple[str, ...] = ()


def make_cases(chance):
    """Every page has words of its own, so a text that is cut short, or is another document's, shows."""
    phrases = (" ".join(words) for words in itertools.cycle(itertools.product(WORDS, repeat=4)))
    shares = {"image": 2, "scan": 1, "twin": 4, "unsupported": 2, "corrupt": 2, "locked": 1}
    kinds = [kind for kind, share in shares.items() for _ in range(max(DOCUMENTS * share // 100, 1))]
    kinds += ["digital"] * (DOCUMENTS - len(kinds))
    chance.shuffle(kinds)
    folder = 0
    for number, kind in enumerate(kinds):
        folder += kind != "twin"  # a twin shares its stem with the document before it
        pages = [next(phrases) for _ in range({"image": 1, "scan": 2}.get(kind) or chance.choice([1, 1, 2, 5]))]
        source = Source(None, f"{folder}/file.{number}", tenant=chance.choice(["a", "a", "b", "c"]))
        code = {"unsupported": "UNSUPPORTED_TYPE", "corrupt": "CORRUPT_FILE", "locked": "PASSWORD_PROTECTED"}.get(kind)
        match kind:
            case "image":
                source.data, source.content_type = image_file(*pages), "image/png"
            case "scan":
                source.data = scan_pdf(*pages)
            case "unsupported":
                source.data, source.content_type = b"PK\x05\x06", "application/zip"
            case "corrupt":
                source.data = b"%PDF-1.7\n" + chance.randbytes(500)
            case "locked":
                source.data = locked_pdf()
            case _:
                source.data, pages = digital(*pages), [f"{page} {FILLER}" for page in pages]
        yield Case(source, code or "OK", tuple(pages))


class FaultInjector:
    def __init__(self, deployment, broker, store, proxies, chance):
        self.deployment = deployment
        self.broker = broker
        self.store = store
        self.proxies = proxies
        self.chance = chance
        self.seen = set()
        self.stalls_reported = 0
        self.last_command = None
        self.settings = {
            "broker_url": broker.url.replace(f":{broker.port}", f":{proxies[0].port}"),
            "s3_endpoint": f"http://{HOST}:{proxies[1].port}",
            "processes": 1,
        }

    @property
    def faults(self):
        return [
            self.kill_children,
            self.kill_an_instance,
            self.restart_the_broker,
            self.stop_s3,
            self.cut_connections,
            self.raise_a_memory_alarm,
            self.fill_the_disks,
        ]

    def children(self):
        found = [child for instance in self.deployment.instances for child in instance.children()]
        self.seen.update(found)
        return found

    def start_instance(self):
        self.deployment.start(wait=False, **self.settings)

    def kill_children(self):
        self.deployment.wait(self.children, "a child to kill")
        for child in self.children():
            with suppress(psutil.NoSuchProcess):
                child.kill()

    def kill_an_instance(self):
        """Its main process alone: the children have to notice by themselves."""
        self.children()
        instance = self.deployment.instances.pop(self.chance.randrange(2))
        instance.process.send_signal(signal.SIGKILL)
        instance.process.wait()
        self.start_instance()

    def restart_the_broker(self):
        self.broker.restart(crash=self.chance.random() < 0.5)

    def stop_s3(self):
        self.store.restart(down_for=2, crash=True)

    def cut_connections(self):
        for _ in range(3):
            for proxy in self.proxies:
                proxy.cut()
            time.sleep(0.1)

    def raise_a_memory_alarm(self):
        self.work_during(self.broker.memory_alarm())

    def fill_the_disks(self):
        """The broker finds its disk full, and the instances can write no log and no temporary file."""
        self.limit_file_sizes(0)
        try:
            self.work_during(self.broker.disk_alarm())
        finally:
            self.limit_file_sizes(resource.RLIM_INFINITY)

    def work_during(self, alarm):
        """Raising an alarm takes seconds, so the instances are suspended meanwhile, or they would finish first."""
        self.signal_instances(signal.SIGSTOP)
        # A small wave may be done already. A repeated command is harmless, and gives the alarm something to block.
        self.deployment.publish(self.last_command)
        with alarm:
            self.signal_instances(signal.SIGCONT)
            self.check_that_a_blocked_instance_says_so()

    def signal_instances(self, number):
        for instance in self.deployment.instances:
            instance.process.send_signal(number)

    def limit_file_sizes(self, size):
        for pid in [each.process.pid for each in self.deployment.instances] + [each.pid for each in self.children()]:
            with suppress(ProcessLookupError):
                resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    def check_that_a_blocked_instance_says_so(self):
        self.deployment.wait(
            lambda: any(each.metric("docmill_stalled") for each in self.deployment.instances), "a stall"
        )
        self.deployment.wait(
            lambda: all(
                each.metric("docmill_in_flight") == 0 or (each.metric("docmill_stalled") and not each.ready)
                for each in self.deployment.instances
            ),
            "each instance that holds messages to report the stall",
        )
        self.stalls_reported += sum(not each.ready for each in self.deployment.instances)


def wait_for_events(deployment, cases, count):
    def ended():
        return sum(case.source.id in deployment.events for case in cases)

    while (before := ended()) < count:
        deployment.wait(lambda before=before: ended() > before, f"{len(cases) - before} events", seconds=180)


def run_waves(deployment, cases, injector, chance):
    """One fault early in each wave. Returns how many commands had no event at each."""
    faults = injector.faults * max(DOCUMENTS // 600, 1)
    chance.shuffle(faults)
    pending = []
    for number, fault in enumerate(faults):
        wave = cases[number * len(cases) // len(faults) : (number + 1) * len(cases) // len(faults)]
        deployment.wait(lambda: all(instance.ready for instance in deployment.instances), "both instances")
        deployment.publish(*(deployment.command(case.source) for case in wave))
        injector.last_command = deployment.command(wave[-1].source)
        wait_for_events(deployment, wave, chance.randint(1, max(len(wave) // 5, 1)))
        pending.append((fault.__name__, sum(case.source.id not in deployment.events for case in wave)))
        fault()
        wait_for_events(deployment, wave, len(wave))
    return pending


@pytest.mark.chaos
@pytest.mark.timeout(600 + DOCUMENTS)
def test_every_command_ends_in_the_right_event(tmp_path, rabbitmq, minio_server, capsys):
    chance = random.Random(SEED)
    cases = list(make_cases(chance))
    with (
        Deployment(tmp_path, connection_settings(rabbitmq, minio_server)) as deployment,
        Proxy(rabbitmq.port) as to_broker,
        Proxy(minio_server.port) as to_store,
    ):
        injector = FaultInjector(deployment, rabbitmq, minio_server, [to_broker, to_store], chance)
        injector.start_instance()
        injector.start_instance()
        deployment.upload(*(case.source for case in cases))
        pending = run_waves(deployment, cases, injector, chance)
        deployment.wait(
            lambda: (
                deployment.waiting() == 0 and not any(each.metric("docmill_in_flight") for each in deployment.instances)
            ),
            "the last duplicates",
        )
        injector.children()
        assert [deployment.stop(instance) for instance in list(deployment.instances)] == [0, 0]
        deployment.wait(
            lambda: deployment.broker.depth(deployment.output) == deployment.broker.depth(deployment.errors) == 0,
            "the last events",
        )

        assert deployment.waiting() == 0
        texts = set()
        for case in cases:
            first, *others = events = deployment.events[case.source.id]
            assert {event.code for event in events} == {case.code}, [event.body for event in events]
            assert {event.message.properties["tenantUUID"] for event in events} == {case.source.tenant}
            if case.code == "OK":
                assert all(other.body == first.body for other in others)
                assert tuple(" ".join(page.split()) for page in deployment.text(first).split("\f")) == case.pages
                texts.add(first.body["textRef"])
        assert {info.key for info in deployment.store.scan(deployment.bucket) if TEXT_FOLDER in info.key} == texts

    assert not psutil.wait_procs(injector.seen, timeout=30)[1]
    assert not [process for process in psutil.process_iter(["cwd"]) if process.info["cwd"] == str(tmp_path)]
    assert list((tmp_path / "temp").iterdir()) == []
    assert 2 * sum(count > 0 for _, count in pending) > len(pending), f"Most faults hit nothing: {pending}"
    assert injector.stalls_reported, "No alarm came while there was work"
    duplicates = sum(len(events) - 1 for events in deployment.events.values())
    with capsys.disabled():
        print(f"\n{len(cases)} documents, seed {SEED}: none lost, {duplicates} duplicate events.")
        print(f"Instances reported {injector.stalls_reported} stalls during alarms.")
        print("Without an event at each fault:", ", ".join(f"{name} {count}" for name, count in pending))
