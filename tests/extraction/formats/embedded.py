"""Shows what a format or an extraction gives for embedded files, in a form that is easy to compare."""

import io
from contextlib import suppress

from hypothesis import strategies as st

from docmill.core.errors import ExtractionError
from docmill.extraction import Options, Page
from docmill.extraction.formats.base import EmbeddedFile
from docmill.extraction.jobs import _EmbeddedReader
from docmill.extraction.model import embedded_files

names = st.text("abcXYZåäöж漢 019.-;'=%", min_size=1, max_size=90).map(lambda name: f"n{name}.bin")
members = st.dictionaries(names, st.binary(max_size=5000), max_size=4)


def outline(result):
    """Map each path to its text, or to its error's code."""
    return {
        path: child.error.partition(":")[0] if child.error else child.text for path, child in embedded_files(result)
    }


def files_of(file_format, data, **settings):
    """Parse in this process. Map each name to its bytes, or to its error's code."""
    options = Options(**settings)
    reader = _EmbeddedReader(options.max_file_bytes, options)
    files = {}
    for item in file_format.parse(io.BytesIO(data), range(1, 2), options):
        if isinstance(item, EmbeddedFile):
            name, content = reader.read(item)
            files[name] = content if isinstance(content, bytes) else content.code
        elif isinstance(item, Page):
            item.text.encode()
    return files


def unpack_or_refuse(file_format, data):
    """Fail unless the file is read, or is refused with an error that is meant for the user."""
    with suppress(ExtractionError):
        if file_format.accepts(io.BytesIO(data)):
            return files_of(file_format, data, max_file_bytes=1 << 20)
    return {}
