"""`docmill extract`, `docmill inspect` and `docmill.extract`, as a user calls them."""

import json
import os
import resource
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor
from html.parser import HTMLParser
from importlib.resources import files

import jsonschema
import pytest
from typer.testing import CliRunner

import docmill as library
from docmill.app.atomic_file import write_atomically
from docmill.cli import extract
from docmill.cli.extract_flags import FLAGS, quick_parse
from docmill.cli.parser import build_parser
from tests.support.files import invoice, invoice_pdf, pdf, raw_pdf, scan, shown, text_pdf
from tests.support.running import DOCMILL, docmill


@pytest.fixture
def run(tmp_path):
    (tmp_path / "a.pdf").write_bytes(text_pdf("one", "two"))
    (tmp_path / "b.pdf").write_bytes(text_pdf("three"))
    return lambda *arguments, **variables: docmill(*arguments, cwd=tmp_path, **variables)


def test_text_goes_to_stdout_with_form_feeds(run):
    done = run("extract", "a.pdf", "b.pdf")
    assert (done.returncode, done.stdout, done.stderr) == (0, "one\n\ftwo\n\fthree\n", "")


def test_a_refused_file_gets_one_line_and_the_others_are_done(run, tmp_path):
    (tmp_path / "bad\nname.pdf").write_bytes(bytes(range(256)))
    done = run("extract", "a.pdf", "bad\nname.pdf", "b.pdf", "--out", "texts")
    assert done.returncode == 1
    [line] = done.stderr.splitlines()
    assert line.startswith("docmill: bad\\nname.pdf: Unsupported")
    assert {file.name: file.read_text() for file in (tmp_path / "texts").iterdir()} == {
        "a.txt": "one\n\ftwo\n",
        "b.txt": "three\n",
    }


def test_no_text_replaces_another_of_the_same_stem(run, tmp_path):
    (tmp_path / "A.bin").write_bytes(text_pdf("other"))
    assert run("extract", "a.pdf", "A.bin", "--out=texts").returncode == 0
    assert (tmp_path / "texts/a.txt").read_text() == "one\n\ftwo\n"
    assert (tmp_path / "texts/A.bin.txt").read_text() == "other\n"


def test_a_bad_option_names_the_choices(run):
    done = run("extract", "a.pdf", "--ocr", "sometimes")
    assert (done.returncode, done.stdout) == (2, "")
    assert "auto, never, always" in done.stderr


def test_the_service_s_limits_apply_with_its_settings(run, tmp_path):
    (tmp_path / "config.properties").write_text("max_pages=1\n")
    assert "max_pages" in run("extract", "a.pdf", "--config", "config.properties").stderr


def test_a_settings_file_is_read_only_when_it_is_named(run, tmp_path):
    (tmp_path / "config.properties").write_text("max_pages=1\n")
    assert run("extract", "a.pdf", DOCMILL_LOG_LEVEL="info").returncode == 0
    assert run("inspect", "a.pdf", DOCMILL_LOG_LEVEL="info").returncode == 0
    assert "max_pages" in run("extract", "a.pdf", DOCMILL_MAX_PAGES="1").stderr


@pytest.mark.parametrize("name", FLAGS)
def test_both_parsers_read_a_flag_alike(name, monkeypatch):
    flag = FLAGS[name]
    value = [] if flag.kind is bool else [flag.choices[-1] if flag.choices else "3"]
    arguments = ["a.pdf", name, *value, "b.pdf"]
    calls = []
    monkeypatch.setattr(extract, "extract_files", lambda *call: calls.append(call) or 0)

    assert CliRunner().invoke(build_parser(["extract"]), ["extract", *arguments]).exit_code == 0
    [(files, flags)] = calls
    given = {key: value for key, value in flags.items() if value and value != FLAGS["--format"].default_text}
    assert quick_parse(arguments) == (files, given)


@pytest.mark.parametrize("arguments", ["", "a --help", "a --jobs 0", "a --jobs x", "a --format doc", "a --out"])
def test_the_quick_parser_leaves_help_and_errors_to_typer(arguments):
    assert quick_parse(arguments.split()) is None


@pytest.mark.parametrize(("command", "output"), [("extract", "a.txt"), ("inspect", "a.html")])
def test_a_failed_write_keeps_the_earlier_file(run, tmp_path, command, output):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / output).write_text("earlier")
    done = subprocess.run(
        [DOCMILL, command, "a.pdf", "--out", "out"],
        cwd=tmp_path,
        env={**os.environ, "PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4, 4)),
        capture_output=True,
        text=True,
        check=False,
    )
    assert (done.returncode, "File too large" in done.stderr) == (1, True)
    assert {file.name: file.read_text() for file in (tmp_path / "out").iterdir()} == {output: "earlier"}


def test_a_replaced_file_keeps_its_permissions_and_links(tmp_path):
    (tmp_path / "private").touch(0o600)
    (tmp_path / "link").symlink_to("private")
    write_atomically(tmp_path / "link", [b"new"])
    assert (tmp_path / "private").read_text() == "new"
    assert stat.S_IMODE((tmp_path / "private").stat().st_mode) == 0o600


def test_no_output_replaces_an_input_and_a_tilde_is_the_home_folder(run, tmp_path):
    (tmp_path / "c.txt").write_bytes(source := text_pdf("misnamed"))
    assert run("extract", "c.txt", "--out=~", HOME=str(tmp_path)).returncode == 0
    assert ((tmp_path / "c.txt").read_bytes(), (tmp_path / "c.txt.txt").read_text()) == (source, "misnamed\n")


@pytest.mark.parametrize(
    ("rest", "status", "stdout"), [("--out texts >&-", 0, ""), (">&-", 2, ""), ("gone.pdf 2>&-", 1, "three\n")]
)
def test_a_closed_stream_gives_no_traceback_and_no_false_success(run, tmp_path, rest, status, stdout):
    command = ["sh", "-c", f'"$0" extract b.pdf {rest}', DOCMILL]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout, "Traceback" in done.stderr) == (status, stdout, False)


def test_a_digital_file_loads_no_ocr_library(run, tmp_path):
    for name in ("onnxruntime", "cv2", "tesserocr"):
        (tmp_path / f"{name}.py").write_text(f"raise RuntimeError('{name} was loaded')")
    (tmp_path / "scan.pdf").write_bytes(pdf(scan("Total 13.45")))
    done = run("extract", "b.pdf", "scan.pdf", PYTHONPATH=str(tmp_path))
    assert done.stdout == "three\n"
    assert "cv2 was loaded" in done.stderr


def test_json_follows_the_published_schema(run, tmp_path):
    (tmp_path / "mixed.pdf").write_bytes(pdf(invoice(), scan("Total 13.45")))
    (tmp_path / "torn.pdf").write_bytes(raw_pdf(shown("one"), None))
    done = run("extract", "mixed.pdf", "torn.pdf", "--format", "json", "--allow-partial")
    mixed, torn = map(json.loads, done.stdout.splitlines())
    schema = json.loads(files("docmill.extraction").joinpath("details.schema.json").read_text())
    for details in (mixed, torn):
        jsonschema.validate(details, schema)
    assert (mixed["version"], mixed["file"], torn["missing_pages"]) == (1, "mixed.pdf", [2])
    assert [page["method"] for page in mixed["pages"]] == ["text", "ocr"]
    assert [word["text"] for word in mixed["pages"][1]["words"]] == ["Total", "13.45"]
    assert "torn.pdf: page 2: PAGE_UNREADABLE" in done.stderr


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags = []
        self.text = ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def test_inspect_writes_one_page_in_which_text_stays_text(run, tmp_path):
    markup = "</pre><script>alert(1)</script> <iframe src=x> &amp;"
    (tmp_path / "<u>.pdf").write_bytes(text_pdf(markup))
    assert run("inspect", "<u>.pdf").stdout.strip() == (tmp_path / "<u>.html").as_uri()
    page = Parsed((tmp_path / "<u>.html").read_text())
    names = [tag for tag, _ in page.tags]
    assert markup in page.text
    assert (names.count("script"), names.count("rect"), "iframe" in names, "u" in names) == (1, 4, False, False)
    assert [values["src"][:16] for _, values in page.tags if "src" in values] == ["data:image/jpeg;"]
    [policy] = [values for _, values in page.tags if "http-equiv" in values]
    assert policy["http-equiv"] == "Content-Security-Policy"
    assert policy["content"].startswith("default-src 'none'")


def test_the_function_takes_paths_and_bytes_from_any_thread(tmp_path):
    (path := tmp_path / "invoice.pdf").write_bytes(invoice_pdf("7"))
    sources = [path, str(path), path.read_bytes(), bytearray(path.read_bytes())] * 4
    with ThreadPoolExecutor(8) as threads:
        [text] = {result.text for result in threads.map(library.extract, sources)}
    assert "Invoice number 7\n" in text
