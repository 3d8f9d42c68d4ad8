"""Scripts on the CAF wire. tests/interop/caf/test_scripts.py checks these tasks against a Java worker."""

import gc
import json
import re
import sys

import pytest
import structlog

from docmill import Action, Chain, ConfigError, StorageRef
from docmill.core.chain import actions_of
from docmill.core.document import Document
from docmill.core.whole_chain import as_one_worker
from docmill.scripts import bytecode
from docmill.scripts.middleware import _engine_of_this_process
from docmill.scripts.options import MAX_MEMORY_MB
from docmill.stores.datastore import FileDataStore
from docmill.wire.caf import payloads
from tests.scripts.cases import FAMILY, INVALID, PROBES, TASKS, probing, script, scripted, tracing
from tests.wire.caf.in_process import deliver, replies_to, reply_to_task
from tests.wire.caf.messages import decoded, orders, task
from tests.wire.caf.workers import BulkFollowsOrders, FollowsOrders, ThreadedFollowsOrders

RUN = {"DOCMILL_CAF_SCRIPTS": "run"}
ALL_WORKERS = pytest.mark.parametrize("worker", [FollowsOrders, BulkFollowsOrders, ThreadedFollowsOrders])


def run(body, **options):
    return reply_to_task(body, **RUN, **options)


def document_in(reply):
    return Document(payloads.document_of(reply["taskData"]), {})


def field(reply, name):
    return document_in(reply).field(name).values


def failure_in(reply):
    (failure,) = document_in(reply).failures
    assert (reply["to"], failure.id) == ("w-failed", "DW-GENERAL_FAILURE")
    return failure


@ALL_WORKERS
def test_the_object_model_gives_the_values_of_java(worker):
    assert dict(zip(PROBES, field(run(TASKS["object model"], worker=worker), "SEEN"), strict=True)) == PROBES


@pytest.mark.parametrize("name", [name for name in TASKS if name not in ("event order", "cancel")])
def test_a_script_process_and_a_batch_give_the_same_replies(name):
    def without_stacks(worker):
        text = json.dumps(replies_to(TASKS[name], worker=worker, **RUN))
        return json.loads(text, object_hook=lambda item: {key: item[key] for key in item if key != "failureStack"})

    assert without_stacks(ThreadedFollowsOrders) == without_stacks(BulkFollowsOrders) == without_stacks(FollowsOrders)


def events(hook, document="", order="ab"):
    return [f"{label} {hook} {document}".strip() for label in order]


def test_the_hooks_surround_each_call_and_the_after_hooks_run_in_reverse():
    around = [
        event
        for name in ("root", "child")
        for event in events("BeforeProcessDocument", name)
        + events("ProcessDocument", name)
        + events("AfterProcessDocument", name, "ba")
    ]
    expected = [*events("ProcessTask"), *around, *events("AfterProcessTask", order="ba")]
    assert field(run(TASKS["event order"]), "EVENTS") == expected


def test_a_batch_keeps_a_scope_for_each_task_until_it_is_done():
    text = """var mine;
        function onProcessTask(e) { mine = e.task.getCustomData('n'); }
        function onBeforeProcessDocument(e) { e.cancel = mine === '1'; }
        function onAfterProcessTask(e) { e.rootDocument.getField('MINE').set(mine); }"""
    bodies = [scripted(text, document=orders("batch"), customData={"n": str(number)}) for number in range(3)]
    replies = replies_to(*bodies, worker=BulkFollowsOrders, **RUN)["w-out"]
    assert [field(reply, "MINE") + field(reply, "BATCH") for reply in replies] == [["0", "2"], ["1"], ["2", "2"]]


def test_a_batch_that_swallows_a_scripts_error_is_not_taken_for_a_success():
    class Careless(BulkFollowsOrders):
        def process_documents(self, batch):
            try:
                list(batch)
            except Exception:
                return

    assert "boom" in failure_in(run(scripted("function onProcessTask() { throw 'boom'; }"), worker=Careless)).message


def test_a_cancelled_documents_children_are_still_processed():
    document = document_in(run(TASKS["cancel"]))
    assert [each.field("DONE").values for each in (document, *document.subdocuments)] == [[], ["1"]]
    assert not [event for event in document.field("EVENTS").values if "root" in event]


@pytest.mark.parametrize("first", [FollowsOrders, BulkFollowsOrders])
def test_the_hooks_surround_a_whole_chain_once(first):
    chain = Chain(Action(first, on_failure="continue"), Action(FollowsOrders, custom_data={"step": "2"}))
    text = """var before;
        function onProcessTask(e) { before = e.rootDocument.getField('A').hasValues(); }
        function onAfterProcessTask(e) {
          var d = e.rootDocument;
          d.getField('SEEN').add([before, d.getField('B').getStringValues()[0], d.getFailures().isChanged()].join());
          d.getFailures().reset();
        }"""
    document = orders("add:A:1", "fail:ID:why", "batch", fields={"DO2": [{"data": "copy:A:B"}]})
    replies = replies_to(*[scripted(text, document=document)] * 2, worker=chain, **RUN)["w-out"]
    assert [field(reply, "SEEN") for reply in replies] == [["false,1,true"]] * 2
    assert field(replies[0], "BATCH") == (["2"] if first is BulkFollowsOrders else [])


@pytest.mark.parametrize("first", [FollowsOrders, BulkFollowsOrders])
def test_a_chain_that_runs_as_one_worker_is_reported_by_its_public_name(first):
    assert [action.name for action in actions_of(as_one_worker(Chain(first, FollowsOrders)))] == ["Chain"]


def test_a_chain_with_a_remote_action_is_refused_with_the_reason():
    with pytest.raises(ConfigError, match="caf_scripts=run"):
        deliver(worker=Chain(FollowsOrders, Action(queue="other")), **RUN)


def test_only_installed_scripts_travel_on():
    assert "scripts" not in run(scripted("1"))["taskData"]
    reply = run(TASKS["install and load"])
    assert (reply["taskApiVersion"], field(reply, "LATE")) == (3, ["1"])
    assert [set(entry) - {"engine"} for entry in reply["taskData"]["scripts"]] == [
        {"name", "storageRef"},
        {"name", "script"},
        {"url"},
    ]


def test_a_handled_error_gives_a_normal_reply_that_keeps_the_changes():
    reply = run(TASKS["handled error"])
    assert (reply["to"], field(reply, "WHY"), field(reply, "KEPT")) == ("w-out", ["Error: boom"], ["1"])
    assert "a Error" not in field(reply, "EVENTS")


def test_an_error_names_its_script_and_line():
    failure = failure_in(run(scripted("function onProcessTask(e) {\n\n  e.rootDocument.getField('A').set(null);\n}")))
    assert failure.message == "A field's value must be a string, not null."
    assert "In the script '0.js':\n    at onProcessTask (line 3:" in failure.stack


def test_a_poison_task_runs_no_script_and_carries_none_on():
    reply = replies_to(scripted("thisScript.install()", document=orders("busy")), **RUN)["w-failed"][0]
    assert ([each.id for each in document_in(reply).failures], reply["taskApiVersion"]) == (["DW-PROCESSING_FAILED"], 1)
    gc.collect()
    assert _engine_of_this_process(MAX_MEMORY_MB)._scopes == {}


def test_numbers_become_text_and_any_text_passes_unchanged():
    text = """function onProcessTask(e) {
        [2 ** 40, 1.5, 'a\0b\ud800'].forEach(value => e.rootDocument.getField('A').add(value)); }"""
    assert field(run(scripted(text)), "A") == ["1099511627776", "1.5", "a\0b\ud800"]


def test_a_stored_script_is_read_and_a_missing_one_is_retried_though_a_script_catches_the_error(tmp_path):
    store = FileDataStore(tmp_path)
    key = store.write(b"\xef\xbb\xbf" + tracing("stored").encode()).key
    assert field(run(scripted({"engine": "GRAAL_JS", "storageRef": key}), store=store), "EVENTS")
    catching = probing("(s = t.getScripts().add(), s.setScriptByReference('absent', 'GRAAL_JS'), s.load())")
    assert set(deliver(catching, store=store, **RUN)) == {"w-failed", "w-reject"}


def test_a_script_can_use_the_data_store(tmp_path):
    store = FileDataStore(tmp_path)
    service = "e.application.getService(com.hpe.caf.api.worker.DataStore.class)"
    body = probing(f"key = {service}.store([1, -1], 'a')", f"{service}.retrieve(key).readAllBytes()")
    key, content = field(run(body, store=store), "SEEN")
    assert (store.read(StorageRef(key)), content) == (b"\x01\xff", "1,-1")


@pytest.mark.parametrize("name", INVALID)
def test_a_bad_entry_makes_the_task_invalid_and_it_is_kept(name):
    queues = deliver(INVALID[name], **RUN)
    assert decoded(queues["w-failed"][0].body)["taskStatus"] == "INVALID_TASK"
    assert [message.body for message in queues["w-reject"]] == [INVALID[name]]


def test_a_url_is_never_opened_but_can_be_mapped_to_a_file(tmp_path):
    path = tmp_path / "a.js"
    path.write_text("thisScript.install();")
    entry = {"name": "a.js", "url": f"{path.as_uri()}?v=1", "engine": "GRAAL_JS"}
    assert "caf_script_urls" in replies_to(scripted(entry), **RUN)["w-failed"][0]["taskData"]
    loading = probing(f"(s = t.getScripts().add(), s.setScriptByUrl('{path.as_uri()}', 'GRAAL_JS'), s.getScript())")
    assert field(run(loading), "SEEN") == ["throws"]
    assert run(scripted(entry), DOCMILL_CAF_SCRIPT_URLS=f"{entry['url']}={path}")["taskData"]["scripts"] == [entry]


def test_scripts_see_only_the_listed_environment_variables_and_no_way_out():
    names = ("host", "dispatch", "require", "load", "std", "os", "fetch", "process", "Packages")
    body = probing(*(f"java.lang.System.getenv('{name}')" for name in "AB"), *(f"typeof {name}" for name in names))
    reply = run(body, A="listed", B="secret", DOCMILL_CAF_SCRIPT_VARIABLES="A")
    assert field(reply, "SEEN") == ["listed", "null", *["undefined"] * len(names)]
    assert "java.io.File is not available" in failure_in(run(scripted("Java.type('java.io.File')"))).message


@pytest.mark.parametrize("name", TASKS)
def test_cached_bytecode_and_compiling_each_time_give_the_same_replies(name, monkeypatch):
    def replies():
        text = json.dumps(replies_to(TASKS[name], **RUN))
        return re.sub(r'Traceback.*?(?=In the script|"})', "", text)

    assert bytecode._library() or sys.platform != "linux", "Check bytecode.py against this release of quickjs-ng."
    with_bytecode = replies()
    monkeypatch.setattr(bytecode, "_library", lambda: None)
    assert replies() == with_bytecode


def test_nothing_passes_from_one_task_to_the_next():
    first = scripted("left = 1; Array.prototype.left = 1; JSON.parse = null;")
    counting = probing("typeof left", "[].left", "onProcessTask.calls = (onProcessTask.calls ?? 0) + 1")
    replies = replies_to(first, counting, counting, **RUN)["w-out"]
    assert [field(reply, "SEEN") for reply in replies[1:]] == [["undefined", "undefined", "1"]] * 2


def test_what_a_script_prints_is_logged_up_to_a_limit():
    with structlog.testing.capture_logs() as logs:
        run(scripted("for (var i = 0; i < 1000; i++) console.log('line', i);"))
    assert [entry["text"] for entry in logs if "text" in entry] == [f"line {number}" for number in range(100)]


LOAD_ITSELF = "var s = thisScript.getTask().getScripts().add(); s.setScriptInline(thisScript.getScript(), 'GRAAL_JS');"
WRITE_FOR_EVER = "var f = thisScript.getTask().getDocument().getField('A'), text = 'x'.repeat(1e6);"


@pytest.mark.parametrize("worker", [FollowsOrders, ThreadedFollowsOrders])
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("function f() { return f() + 1; } function onProcessTask() { f(); }", "Maximum call stack size exceeded"),
        ("var all = []; function onProcessTask() { for (;;) all.push(new Array(1e5).fill(1)); }", "more than 16 MB"),
        ("for (var all = null; ; ) all = {all};", "more than 16 MB"),
        (f"{LOAD_ITSELF} s.load();", "levels deep"),
        ("for (;;) thisScript.getTask().getScripts().add();", "at most 100 scripts"),
        (
            f"{WRITE_FOR_EVER} for (var i = 0; i < 20; i++) try {{ f.set(text); f.clear(); }} catch {{}}",
            "wrote more than",
        ),
        ("function onProcessTask() { throw Object.create(null); }", "TypeError"),
    ],
)
def test_a_runaway_script_costs_its_own_task_only(worker, text, cause):
    queues = replies_to(scripted(text), scripted(script("1")), worker=worker, DOCMILL_MEMORY_LIMIT_MB="64", **RUN)
    assert cause in failure_in(queues["w-failed"][0]).message
    assert len(queues["w-out"]) == 1


@pytest.mark.parametrize("body", ["", "try { e.task.getCustomData('a'); } catch {}"])
def test_an_endless_loop_is_stopped_for_a_worker_on_threads(body):
    endless = scripted(f"thisScript.install(); function onProcessTask(e) {{ for (;;) {{ {body} }} }}")
    options = {"worker": ThreadedFollowsOrders, "DOCMILL_DOCUMENT_TIMEOUT_SECONDS": "0.5"}
    queues = replies_to(endless, scripted("1"), **options, **RUN)
    assert "endless loop" in failure_in(queues["w-failed"][0]).message
    assert ("scripts" in queues["w-failed"][0]["taskData"], len(queues["w-out"])) == (False, 1)


def test_null_entries_are_no_scripts():
    assert reply_to_task(task({"document": FAMILY, "scripts": [None]}))["taskApiVersion"] == 1
