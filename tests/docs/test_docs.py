import inspect
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import docmill
import docmill.testing
from docmill.cli import COMMANDS
from tests.docs import settings_page
from tests.support import PROJECT
from tests.support.files import text_pdf
from tests.support.servers import kill_group, spawn

PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").rglob("*.md"))]
SOURCE = "\n".join(path.read_text() for path in (PROJECT / "src").rglob("*.py"))


def follow(page, folder):
    """Save each block that has a title, and run each console block. What it shows must be in the real output."""
    # PYTHONPATH stands in for `pip install`, which `make test-install` tries for real.
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "PYTHONPATH": "src"}
    environment["DOCMILL_PROCESSES"] = "1"
    background, shown = [], 0
    try:
        for kind, title, body in re.findall(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', page, re.M | re.S):
            if title:
                (folder / title).write_text(body)
            for step in re.split(r"^\$ ", body, flags=re.M)[1:] if kind == "console" else ():
                command, *expected = step.splitlines()
                if command.startswith("cd "):
                    folder /= command[3:]
                    (folder / "docmill-data/datastore").mkdir(parents=True)
                    (folder / "docmill-data/datastore/invoice.pdf").write_bytes(text_pdf("Supplier: Example Mill"))
                elif command.endswith("&"):
                    background.append(spawn(command.split()[:-1], environment, folder / "log", folder))
                elif not command.startswith("pip "):
                    done = subprocess.run(
                        command, shell=True, cwd=folder, env=environment, capture_output=True, text=True
                    )
                    assert done.returncode == 0, done
                    assert all(line in done.stdout for line in expected), done
                    shown += len(expected)
    finally:
        for process in background:
            kill_group(process)
    return shown


@pytest.mark.parametrize("page", ["docs/tutorial/first-worker.md", "docs/how-to/caf-workflows.md", "README.md"])
def test_the_examples_work_as_written(page, tmp_path):
    (tmp_path / "docs").symlink_to(PROJECT / "docs")
    assert follow((PROJECT / page).read_text(), tmp_path)


def test_the_readme_shows_the_text_that_its_invoice_gives():
    shown = re.search(r"<pre>\n(.*?)</pre>", (PROJECT / "README.md").read_text(), re.S)[1]
    assert shown.replace("&nbsp;", "") == docmill.extract(PROJECT / "docs/images/invoice.pdf").text


@pytest.mark.parametrize("function", [docmill.testing.document, docmill.testing.run])
def test_the_api_page_has_the_real_signature(function):
    parameters = inspect.signature(function).parameters.values()
    untyped = inspect.Signature([each.replace(annotation=each.empty) for each in parameters])
    assert f"`{function.__name__}{untyped}`" in (PROJECT / "docs/reference/api.md").read_text()


def test_a_single_workers_project_passes_its_tests_and_has_no_bulk_method(tmp_path):
    assert follow("```console\n$ docmill new One.Two --single\n$ cd One.Two\n$ pytest -q\n4 passed\n```", tmp_path)
    assert "batch" not in (tmp_path / "One.Two/src/one_two/worker.py").read_text().lower()


@pytest.mark.parametrize("name", ["json", "class", "2nd", "å", "docmill", "taken"])
def test_a_project_is_not_made_under_a_name_that_cannot_work(tmp_path, name):
    from docmill.scaffold import write_project

    (tmp_path / "taken").mkdir()
    (tmp_path / "taken/mine.txt").touch()
    with pytest.raises(docmill.ConfigError):
        write_project(tmp_path / name, single=False)

    assert [path.name for path in tmp_path.rglob("*")] == ["taken", "mine.txt"]


def test_the_settings_page_is_current():
    assert settings_page.PAGE.read_text() == settings_page.page(), settings_page.__doc__


def test_every_public_name_command_and_metric_is_documented():
    text = "\n".join(page.read_text() for page in PAGES)
    names = [*docmill.__all__, *docmill.testing.__all__, *(f"docmill {command}" for command in COMMANDS)]
    metrics = re.findall(r'(?:Counter|Histogram|GaugeMetricFamily)\(\s*"(docmill_\w+)"', SOURCE)

    assert metrics
    assert [name for name in names + metrics if name not in text] == []


def test_every_error_code_is_on_the_operating_page():
    codes = set(re.findall(r'(?:Error\(|RuntimeFailure\(|code=|code: str = |\(job, )\s*"([A-Z]+(?:_[A-Z]+)+)"', SOURCE))
    text = (PROJECT / "docs/reference/operating.md").read_text() + (
        PROJECT / "docs/how-to/moving-from-caf.md"
    ).read_text()

    assert len(codes) > 20
    assert sorted(code for code in codes - {"HANDED_BACK"} if f"`{code}`" not in text) == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_path_in_the_project_that_a_page_names_exists(page):
    """A path is written from the project's root, or from src/docmill. It may be followed by `::` and a name in it."""
    package = PROJECT / "src/docmill"
    folders = {path.name: package for path in package.iterdir() if path.is_dir()}
    folders |= dict.fromkeys(["src/docmill", "tests", "docs", "deploy", "scripts", "benchmarks", ".ci"], PROJECT)
    missing = []
    for path, folder, name in re.findall(rf"`(({'|'.join(folders)})/[\w./-]*)(?:::(\w+))?`", page.read_text()):
        target = folders[folder] / path
        if not target.exists() or (name and not re.search(rf"\b{name}\b", target.read_text())):
            missing.append(f"{path} {name}")
    assert missing == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
