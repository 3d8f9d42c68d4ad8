import json

import pytest

from tests.support.running import docmill

WORKER = "tests.runtime.workers:Obedient"


def test_documents_are_read_from_every_kind_of_file(tmp_path):
    files = {
        "a.json": '\ufeff[{"reference": 1.10}, {"reference": "å"}]\r\n',
        "b.JSONL": '{"reference": "x"}\r\n\r\n{"reference": "y", "fields": null}',
        "c.yaml": "reference: 0123\r\n---\r\n- reference: NO\r\n- reference: 2026-01-02\r\n---\r\n",
        "merged.yaml": "- &first {reference: m}\n- {<<: *first, reference: n}",
        "d.json": '{"document": {"reference": "old"}, "changeLog": [{"changes":[{"setReference":{"value":"caf"}}]}]}',
    }
    for name, text in files.items():
        (tmp_path / name).write_bytes(text.encode())
    done = docmill("try", WORKER, *files, "--json", cwd=tmp_path)

    assert (done.returncode, done.stderr) == (0, "")
    echoes = [json.loads(line)["changes"][0]["setFields"]["ECHO"][0] for line in done.stdout.splitlines()]
    assert echoes == ["1.10", "å", "x", "y", "0123", "NO", "2026-01-02", "m", "n", "caf"]
    assert not (tmp_path / "docmill-data").exists()


def test_a_terminal_that_lacks_a_letter_gets_its_escape(tmp_path):
    (tmp_path / "a.json").write_text('{"reference": "å"}', encoding="utf-8")
    done = docmill("try", WORKER, "a.json", cwd=tmp_path, PYTHONIOENCODING="ascii")
    assert (done.returncode, done.stderr) == (0, "")
    assert "\\xe5" in done.stdout


def test_a_refused_file_gets_one_line_and_the_others_are_still_done(tmp_path):
    laughs = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
        f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
    )
    bad = {
        "empty.yaml": (b"", "no document"),
        "broken.json": (b"{", "not valid JSON"),
        "third.jsonl": (b'{}\n\n{"reference": "c",}\n', "line 3 column"),
        "twice.yaml": (b"reference: a\nreference: b\n", "'reference' is repeated on line 2"),
        "twice.jsonl": (b'{}\n{"fields": {"A": "1", "A": "2"}}', "'A' is repeated on line 2"),
        "twice.json": (b'{"reference": "a", "reference": "b"}', "'reference' is repeated"),
        "wide.json": ("{}".encode("utf-16"), "Save it as UTF-8"),
        "flat.yaml": (b"REFERENCE: a", 'Fields go inside "fields"'),
        "vast.yaml": (laughs.encode(), "max_message_bytes"),
        "missing.json": (None, "No such file"),
    }
    for name, (content, _) in bad.items():
        if content is not None:
            (tmp_path / name).write_bytes(content)
    (tmp_path / "good.yaml").write_text('reference: "[b]\\e[2J"')
    done = docmill("try", WORKER, *bad, "good.yaml", cwd=tmp_path)

    assert done.returncode == 1
    for line, (name, (_, words)) in zip(done.stderr.splitlines(), bad.items(), strict=True):
        assert name in line and words in line
    assert done.stdout == 'good.yaml ([b]\\x1b[2J)\n  set ECHO = ["[b]\\u001b[2J"]\n'


@pytest.mark.parametrize(("order", "words"), [("raise", "FAILURE WORKER_ERROR"), ("retry", "FAILURE RETRY_LIMIT")])
def test_a_failure_is_shown_and_gives_status_1(tmp_path, order, words):
    (tmp_path / "a.yaml").write_text(f"fields: {{DO: {order}}}")
    done = docmill("try", WORKER, "a.yaml", cwd=tmp_path)

    assert done.returncode == 1
    assert words in done.stdout


def test_a_failed_batch_is_reported_though_its_documents_then_succeed(tmp_path):
    (tmp_path / "flaky.py").write_text(
        "from docmill import BulkDocumentWorker\n"
        "class Flaky(BulkDocumentWorker):\n"
        "    def process_documents(self, batch): raise KeyError(len(list(batch)))\n"
        "    def process_document(self, document): pass\n"
    )
    (tmp_path / "a.json").write_text("[{}, {}]")
    done = docmill("try", "flaky:Flaky", "a.json", cwd=tmp_path)
    assert done.returncode == 0
    assert done.stderr == "docmill: A batch of Flaky failed, so its 2 document(s) ran one by one: KeyError: 2\n"


def test_a_new_project_can_be_tried_before_it_is_installed_and_has_a_dockerfile(tmp_path):
    assert docmill("new", "my-lookup", cwd=tmp_path).returncode == 0
    done = docmill("try", "my_lookup:Lookup", "documents.yaml", cwd=tmp_path / "my-lookup")
    assert (done.returncode, done.stderr, "UNIQUE_ID" in done.stdout) == (0, "", True)
    assert 'CMD ["run", "my_lookup:Lookup"]' in (tmp_path / "my-lookup/Dockerfile").read_text()


def test_a_tasks_scripts_run_only_if_the_setting_says_so(tmp_path):
    text = "function onAfterProcessTask(e) { e.rootDocument.getField('SCRIPT').set('ran'); }"
    (tmp_path / "a.json").write_text(
        json.dumps({"document": {"reference": "a"}, "scripts": [{"engine": "GRAAL_JS", "script": text}]})
    )
    assert "caf_scripts=run" in docmill("try", WORKER, "a.json", cwd=tmp_path).stderr
    assert 'SCRIPT = ["ran"]' in docmill("try", WORKER, "a.json", cwd=tmp_path, DOCMILL_CAF_SCRIPTS="run").stdout


WORKFLOW = """\
actions:
  - name: first
    terminateOnFailure: true
  - name: swedish
    conditionFunction: function condition(document) { return fieldHasStringValue(document, 'LANG', 'sv'); }
    scripts:
      - {engine: GRAAL_JS, script: "function onProcessTask(e) { e.rootDocument.addFailure('SCRIPT', 'why'); }"}
  - name: never
    conditionFunction: function condition() { return false; }
"""


def test_a_workflow_shows_each_documents_route(tmp_path):
    (tmp_path / "bills.yaml").write_text(WORKFLOW)
    (tmp_path / "a.json").write_text(
        json.dumps([{"fields": {"DO": order}} for order in ("add:LANG:sv", "fail:NO:x", [])])
    )
    action = "first=tests.wire.caf.workers:BulkFollowsOrders"
    done = docmill("try", "bills.yaml", "a.json", "--action", action, "--json", cwd=tmp_path)

    results = [json.loads(line) for line in done.stdout.splitlines()]
    routes = [[step["action"] + " skipped" * step["skipped"] for step in each["route"][1:]] for each in results]
    assert routes == [["first", "swedish", "never skipped"], ["first"], ["first", "swedish skipped", "never skipped"]]
    assert [each["end"] for each in results] == ["output queue", "failure queue", "output queue"]
    assert "SCRIPT" in json.dumps(results[0]["route"][2]["changes"])
    assert (done.returncode, done.stderr, (tmp_path / "docmill-data").exists()) == (1, "", False)


def test_custom_data_that_names_no_argument_gets_a_warning(tmp_path):
    (tmp_path / "bills.yaml").write_text("actions:\n  - name: index\n    customData: {mode: fast}\n")
    (tmp_path / "a.json").write_text("{}")
    done = docmill("try", "bills.yaml", "a.json", cwd=tmp_path)
    assert done.returncode == 0
    assert "bills.yaml, line 3: The custom data 'mode' is left out" in done.stderr


def test_a_mistake_in_a_workflow_stops_the_command_with_its_line(tmp_path):
    (tmp_path / "bills.yaml").write_text(WORKFLOW.replace("return false", "return fals"))
    done = docmill("try", "bills.yaml", "absent.json", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert "bills.yaml, line 9: The condition of 'never' is wrong: ReferenceError" in done.stderr
