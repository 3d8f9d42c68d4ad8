"""The floors for files that Word, Excel, Outlook and others wrote."""

import json
import subprocess

import pytest

from tests.support import SHARED
from tests.support.corpora import tool
from tests.support.running import DOCMILL, docmill

pytestmark = pytest.mark.corpus

FORMATS = SHARED / "corpus/formats"


def test_office_files_mail_and_archives():
    command = f"{DOCMILL} extract --attachments --ocr never --out {{out}} --format markdown {{files}}"
    scorer = tool("score_formats", FORMATS / "formats.tsv", "dev", FORMATS / "files", command, "--misses")
    done = subprocess.run(scorer, capture_output=True, text=True, check=True)

    assert json.loads(done.stdout)["passed"] >= 32, done.stderr


def test_a_heic_photograph():
    done = docmill("extract", SHARED / "corpus/hard2/ocr-heic-photo.heic")

    assert done.stdout.split()[-2:] == ["Total", "2845.97"], done.stderr
