"""`docmill serve` on the Java brokers, between a Qpid JMS producer and consumer."""

import json
import uuid
from contextlib import closing

import pytest

from docmill.core.worker_settings import parse
from docmill.settings.extractor import ExtractorSettings
from docmill.stores.factory import open_store
from tests.app.deployment import digital, write_config
from tests.support.running import DOCMILL, docmill, wait_for
from tests.support.servers import connection_settings, kill_group, spawn

pytestmark = pytest.mark.interop

COMMANDS, SUCCESSES, ERRORS = "cmd.document.extractText", "evt.document.text.extracted", "evt.document.text.error"
BUCKET = "boost.app.interop"


class Service:
    """One instance, on the default queues, with the JMS client's own URL."""

    def __init__(self, folder, settings, jms):
        self.folder, self._jms = folder, jms
        self.store = open_store(parse(ExtractorSettings, settings))
        self.store.make_bucket(BUCKET)
        write_config(folder / "config.properties", settings | {"retry_limit": 2, "processes": 1})
        self.log = folder / "output.log"
        self.start()

    def start(self):
        self.process = spawn([DOCMILL, "serve"], None, self.log, cwd=self.folder)

    def close(self):
        kill_group(self.process)
        print(self.log.read_text())

    def send(self, tenant, data, *, content_type="application/pdf", fields=(), kind="TextMessage"):
        """Upload `data`, unless it is None, and send a command for it. Returns the document's id."""
        document = str(uuid.uuid4())
        if data is not None:
            self.store.put(BUCKET, key_of(document), data)
        command = {
            "UUID": document,
            "entityUUID": "entity",
            "organizationId": tenant,
            "serverFilename": key_of(document),
            "contentType": content_type,
            "location": f"https://s3.example.com/{BUCKET}",
        }
        body = json.dumps(command, ensure_ascii=False)
        self._jms.send(COMMANDS, body, {"String:tenantUUID": tenant, **dict(fields)}, kind=kind)
        return document

    def event(self, queue, tenant, seconds=60):
        """The next event that the tenant's selector gives, with its body read."""
        if message := self._jms.receive(queue, f"tenantUUID = '{tenant}'", seconds=seconds):
            assert (message["kind"], message["durable"]) == ("TextMessage", "true")
            return message | json.loads(message["body"])
        return None

    def run(self, *arguments):
        result = docmill(*arguments, cwd=self.folder)
        assert result.returncode == 0, result.stderr
        return result.stdout


def key_of(document):
    return f"{document}/Faktura å.pdf"


@pytest.fixture(scope="module")
def service(tmp_path_factory, activemq, jms_url, jms, minio_server):
    settings = connection_settings(activemq, minio_server) | {"broker_url": jms_url}
    with closing(Service(tmp_path_factory.mktemp("service"), settings, jms)) as service:
        yield service


@pytest.mark.parametrize("kind", ["TextMessage", "BytesMessage"])
def test_a_command_gives_the_text_and_its_event(service, kind):
    document = service.send("org-7", digital("First page", "Last page"), fields={"correlation_id": "c-1"}, kind=kind)
    event = service.event(SUCCESSES, "org-7")
    assert json.loads(event["body"]) == {
        "documentUUID": document,
        "entityUUID": "entity",
        "tenantUUID": "org-7",
        "textRef": f"{document}/extracted-text/Faktura å.txt",
        "textBucket": BUCKET,
        "engineUsed": "PDFBOX",
        "pageCount": 2,
        "confidence": 1.0,
        "detectedLanguage": "eng",
        "processingTimeMs": int(event["processingTimeMs"]),
        "success": True,
    }
    assert (event["String:tenantUUID"], event["correlation_id"]) == ("org-7", "c-1")
    assert b"Last page" in service.store.get(BUCKET, event["textRef"])


def test_a_selector_gets_its_tenants_events_and_no_others(service):
    sent = {"north": set(), "söder": set()}
    for tenant in [*sent] * 3:
        sent[tenant].add(service.send(tenant, digital("An invoice")))
    for tenant in reversed(sent):  # so that the other tenant's events lie ahead, and stay
        assert {service.event(SUCCESSES, tenant)["documentUUID"] for _ in range(3)} == sent[tenant]
        assert service.event(SUCCESSES, tenant, seconds=0.3) is None


def test_an_unsupported_type_gives_an_error_event(service):
    document = service.send("zips", b"PK\x05\x06" + bytes(18), content_type="application/zip")
    event = service.event(ERRORS, "zips")
    assert (event["documentUUID"], event["errorMessage"]) == (document, "Unsupported content type: application/zip")


def test_a_command_is_tried_again_then_set_aside_and_can_be_put_back(service, jms):
    fields = {"correlation_id": "c-2", "String:_AMQ_DUPL_ID": str(uuid.uuid4())}
    document = service.send("late", None, fields=fields)
    error = service.event(ERRORS, "late")
    assert (error["documentUUID"], error["String:errorCode"]) == (document, "RETRY_LIMIT")

    dead = jms.receive(f"{COMMANDS}.dead", "tenantUUID = 'late'")
    assert (dead["kind"], json.loads(dead["body"])["UUID"], dead["Long:docmillRetries"]) == (
        "TextMessage",
        document,
        "2",
    )
    jms.send(
        f"{COMMANDS}.dead", dead["body"], {name: dead[name] for name in dead if name.startswith(("String:", "cor"))}
    )
    jms.send(COMMANDS, "not a command")
    wait_for(lambda: "BAD_MESSAGE" in service.log.read_text())
    rows = [line.split("\t") for line in service.run("dead", "list").splitlines()]
    assert sorted((code, name) for _, code, name, _ in rows) == [("BAD_MESSAGE", "-"), ("RETRY_LIMIT", document)]

    service.store.put(BUCKET, key_of(document), digital("At last"))
    service.run("dead", "retry", "--code", "RETRY_LIMIT")
    event = service.event(SUCCESSES, "late")
    assert (event["documentUUID"], event["correlation_id"]) == (document, "c-2")
    assert jms.receive(f"{COMMANDS}.dead")["body"] == "not a command"


def test_send_gets_its_event_and_consumers_do_not(service):
    (service.folder / "mine.pdf").write_bytes(digital("Sent by hand"))
    output = service.run("send", "mine.pdf", "--tenant", "operator", "--text")
    assert json.loads(output.splitlines()[0])["success"] is True
    assert "Sent by hand" in output
    assert service.event(SUCCESSES, "operator", seconds=0.3) is None


def test_a_stop_in_the_middle_of_work_loses_nothing(service):
    waiting = {service.send("busy", digital("An invoice")) for _ in range(30)}
    service.process.terminate()
    assert service.process.wait(60) == 0
    waiting.add(service.send("busy", digital("While it is down")))
    service.start()
    while waiting:
        waiting.discard(service.event(SUCCESSES, "busy")["documentUUID"])
