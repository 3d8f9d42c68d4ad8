from dataclasses import replace

import pytest

from docmill.extraction import Reader


@pytest.fixture(scope="package")
def reader():
    with Reader(jobs=2) as reader:
        yield reader


@pytest.fixture
def read(reader):
    return lambda data, **options: reader.read(data, options=replace(reader.options, **options))
