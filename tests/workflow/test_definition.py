"""Reading workflow files, and the mistakes that stop the start."""

import pytest

from docmill import ConfigError
from docmill.stores.datastore import FileDataStore
from docmill.workflow.checks import check_javascript
from docmill.workflow.definition import Code, read_workflow

SAMPLE = """\
arguments:
  - name: limit
    defaultValue: 0123
actions:
  - &first
    name: NO
    terminateOnFailure: yes
    customData: {kind: "'räkning'", unset: null}
  - <<: *first
    name: second
    conditionFunction:
"""


def read(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "bills.yaml"
    path.write_bytes(text.encode(encoding))
    return read_workflow(path)


@pytest.mark.parametrize(("ending", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r\n", "utf-16")])
def test_scalars_stay_as_they_were_written_however_the_file_was_saved(tmp_path, ending, encoding):
    workflow = read(tmp_path, SAMPLE.replace("\n", ending), encoding)
    assert (workflow.name, workflow.arguments[0].default, workflow.arguments[0].sources) == ("bills", "0123", [])
    assert [action.name for action in workflow.actions] == ["NO", "second"]
    second = workflow.actions[1]
    assert (second.terminate_on_failure, second.condition) == (True, None)
    assert {key: value.text for key, value in second.custom_data.items()} == {"kind": "'räkning'"}


ACTION = "actions:\n  - name: a\n"
CONDITION = f"{ACTION}    conditionFunction: |\n      function condition(document) {{\n"


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("", 1, "has no actions"),
        ("- name: a", 1, "must be a mapping"),
        ("actions:\n  name: a", 2, "must be a list"),
        (f"{ACTION}  - customData: {{}}", 3, "`name` is missing"),
        (f"{ACTION}  - name: a", 3, "Two actions are named 'a'"),
        (f"{ACTION}    name: b", 3, "Is a dash missing"),
        (f"{ACTION}    terminateOnFailur: true", 3, "Did you mean `terminateOnFailure`"),
        (f"{ACTION}    terminateOnFailure: maybe", 3, "true or false"),
        (f"{ACTION}\tcustomData: x", 3, "not valid YAML"),
        (f"{ACTION}    customData:\n      a: [b]", 4, "must be text"),
        (f"{ACTION}    scripts:\n      - script: '1'", 4, "engine: GRAAL_JS"),
        (f"{ACTION}arguments:\n  - name: x\n    sources:\n      - {{name: y, type: FELD}}", 6, "no type of source"),
        (f"{CONDITION}        return 1 +* 2;\n      }}", 5, "SyntaxError"),
        (f"{CONDITION}\n        return fieldExist(document, 'A');\n      }}", 6, "fieldExist is not defined"),
        (f"{CONDITION}        return false &&\n          fieldExist(document);}}", 6, "fieldExist is not defined"),
        (f"{CONDITION}        return false &&\n          document.getFeild('A');}}", 6, "Did you mean `getField`"),
        (f"{ACTION}    customData:\n      a: \"'b' + limit\"", 4, "limit is not defined. An argument is `args.NAME`"),
        (f"{ACTION}    conditionFunction: fieldExists(document, 'A')", 3, "must declare `function condition"),
        (f"{ACTION}    customData:\n      a: \"'b' 'c'\"", 4, "The custom data 'a' of 'a' is wrong: SyntaxError"),
        (
            f"{ACTION}    scripts:\n      - engine: GRAAL_JS\n        script: |\n          var a;\n          var;",
            7,
            "Syntax",
        ),
    ],
)
def test_a_mistake_is_reported_with_its_file_and_line(tmp_path, text, line, cause):
    with pytest.raises(ConfigError, match=f"bills.yaml, line {line}: .*{cause}"):
        check_javascript([read(tmp_path, text)], None, FileDataStore(tmp_path))


def test_a_condition_that_does_not_end_is_reported(tmp_path, monkeypatch):
    monkeypatch.setattr("docmill.workflow.checks._TIMEOUT_SECONDS", 2)
    with pytest.raises(ConfigError, match=r"line 4: The condition of 'a' does not end"):
        check_javascript([read(tmp_path, f"{CONDITION}        for (;;); }}")], None, FileDataStore(tmp_path))


VALID_CALLS = """\
        // A comment(1) and /* another(2) */
        function own(callback) { return callback(parseInt('text(3)', 10)); }
        const object = {getFeld() { return `template(${1})`; }};
        for (const each of ([async () => 1])) if (/pattern(4)/.test("it's quoted(5)")) return (object.getFeld());
        switch (typeof (new Date().getDate())) { default: own(String); }
        if (typeof optional === 'function') optional(...Array(2));
        return false && document.getField('A').getValues().stream().sorted().findFirst().get().valueOf().at(0);
      }
"""


def test_what_only_looks_like_an_undefined_call_is_accepted(tmp_path):
    check_javascript([read(tmp_path, CONDITION + VALID_CALLS)], None, FileDataStore(tmp_path))


def test_a_condition_may_fail_on_an_empty_document_and_use_the_context_script(tmp_path):
    workflow = read(tmp_path, f"{CONDITION}        return helper(document.getField('A').getStringValues().get(0));}}")
    path = tmp_path / "context.js"
    check_javascript([workflow], Code("function helper() {}", path, 1, True), FileDataStore(tmp_path))
    with pytest.raises(ConfigError, match=r"context\.js, line 2: .*missing is not defined"):
        check_javascript([workflow], Code("function helper() {}\nmissing();", path, 1, True), FileDataStore(tmp_path))
