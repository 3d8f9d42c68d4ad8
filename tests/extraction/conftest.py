from dataclasses import replace

import pytest

from docmill.extraction import ExtractionPool, Options


@pytest.fixture(scope="package")
def reader():
    with ExtractionPool(Options(processes=2)) as reader:
        yield reader


@pytest.fixture
def read(reader):
    return lambda data, **options: reader.read(data, options=replace(reader.options, **options))
