"""Runs a format in the test's own process, which is quick enough for property tests."""

import io
from contextlib import suppress

from hypothesis import strategies as st

from docmill.core.errors import ExtractionError
from docmill.extraction import Options, Page

words = st.text("abcXYZåäößж漢0123456789", min_size=1, max_size=8)
tables = st.integers(2, 4).flatmap(
    lambda width: st.lists(st.lists(words, min_size=width, max_size=width), min_size=2, max_size=5)
)
changes = st.lists(st.tuples(st.integers(0, 1 << 20), st.binary(max_size=4), st.integers(0, 4)), max_size=4)


def pages(file_format, data, **options):
    items = file_format.parse(io.BytesIO(data), range(1, 1000), Options(**options))
    return [item for item in items if isinstance(item, Page)]


def rows_of(text):
    return [line.split() for line in text.splitlines()]


def changed(data, edits):
    """Apply edits that `changes` drew. Each is a place, the bytes to put there, and how many to take out."""
    for place, inserted, removed in edits:
        place %= len(data) or 1
        data = data[:place] + inserted + data[place + removed :]
    return data


def read_or_refuse(file_format, data):
    """Fail unless the file is read, or is refused with an error that is meant for the user."""
    with suppress(ExtractionError):
        if file_format.accepts(io.BytesIO(data)):
            for page in pages(file_format, data, blocks=True):
                page.text.encode()
