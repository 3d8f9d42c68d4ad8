from dataclasses import replace

import pytest

from docmill.extraction import ExtractionPool, Options
from tests.support.corpora import read_scans


@pytest.fixture(scope="package")
def reader():
    with ExtractionPool(Options(processes=2)) as reader:
        yield reader


@pytest.fixture(scope="session")
def scan_results(tmp_path_factory):
    """A folder with SET/STEM.json and SET/STEM.txt for each of the corpus's scans. OCR is slow, so tests share it."""
    return read_scans(tmp_path_factory.mktemp("scans"))


@pytest.fixture
def read(reader):
    return lambda data, **options: reader.read(data, options=replace(reader.options, **options))
