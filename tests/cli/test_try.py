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
