"""`docmill.extract` in programs that fork, what plain text loads, and blocks on request."""

import subprocess
import sys

import pytest

from docmill.extraction.blocks import Paragraph
from tests.support.files import image_file, text_pdf

# The main thread forks just as the other thread is held up at an import or at the start of a process.
FORK_DURING_FIRST_CALL = """
import os, signal, sys, threading, time
import docmill
import logging

held_up = threading.Event()

def hold_up(event, arguments):
    if not held_up.is_set() and sys.argv[2] in (event, arguments and str(arguments[0])):
        held_up.set()
        time.sleep(0.3)

sys.addaudithook(hold_up)
texts = []
thread = threading.Thread(target=lambda: texts.append(docmill.extract(sys.argv[1]).text), daemon=True)
thread.start()
assert held_up.wait(60)
pid = os.fork()
signal.alarm(40)
if not pid:
    os._exit(docmill.extract(sys.argv[1]).text != "one\\n")
thread.join()
assert texts == ["one\\n"]
assert os.waitpid(pid, 0)[1] == 0
"""


def run_python(code, *arguments):
    done = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def pdf(tmp_path):
    (tmp_path / "a.pdf").write_bytes(text_pdf("one"))
    return tmp_path / "a.pdf"


@pytest.mark.parametrize("moment", ["docmill.extraction.model", "docmill.extraction.run", "subprocess.Popen"])
def test_a_fork_during_the_first_call_hangs_neither_process(pdf, moment):
    run_python(FORK_DURING_FIRST_CALL, pdf, moment)


def test_the_caller_loads_no_parser_and_no_logging(pdf):
    """`logging` could deadlock with a fork: see docmill.core.forking."""
    loaded = run_python("import docmill, sys; docmill.extract(sys.argv[1]); print(*sys.modules)", pdf).split()

    assert {"logging", "numpy", "PIL", "pypdfium2_raw", "docmill.extraction.blocks"}.isdisjoint(loaded)


def test_parsing_a_digital_pdf_loads_neither_images_nor_blocks(pdf):
    code = (
        "import pathlib, sys\n"
        "from docmill.extraction import Options, jobs\n"
        "from docmill.extraction.formats.registry import PDF\n"
        "jobs.parse(pathlib.Path(sys.argv[1]).read_bytes(), [PDF], None, 0, Options())\n"
        "print(*sys.modules)"
    )
    loaded = run_python(code, pdf).split()

    assert "pypdfium2_raw" in loaded
    assert {"PIL", "cv2", "docmill.extraction.blocks"}.isdisjoint(loaded)


@pytest.mark.parametrize("data", [text_pdf("Total due"), image_file("Total due")], ids=["pdf", "image"])
def test_blocks_hold_the_words_of_a_page_and_do_not_change_its_text(read, data):
    [plain] = read(data, words=True).pages
    [page] = read(data, blocks=True).pages
    [block] = page.blocks

    assert (plain.blocks, page.words, page.text) == ((), (), plain.text)
    assert (type(block), block.text) == (Paragraph, "Total due")
    assert read(data, blocks=True, words=True).pages[0].blocks[0].words == plain.words
