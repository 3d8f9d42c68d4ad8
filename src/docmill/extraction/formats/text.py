"""Plain text in any encoding. Its spaces are kept, and a form feed begins a new page."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import IO

import chardet

from docmill.extraction.formats.block_writer import preformatted_blocks
from docmill.extraction.formats.structured import UNKNOWN_CHARACTERS, Content, StructuredFormat, damaged
from docmill.settings.extraction import Options

_SAMPLE_BYTES = 1 << 16
_CONTROL_CHARACTER = re.compile("[\x00-\x08\x0e-\x19\x1c-\x1f]")
_MAX_CONTROL_SHARE = 0.01  # Exports have a stray control character now and then. Random bytes have a tenth.
_RAW_XML = "The file is XML of a kind that docmill does not know, so its markup is given as it stands."


class TextFormat(StructuredFormat):
    """Any file that is text, and of no other format."""

    name = "text"
    engine = "text"

    def accepts(self, file: IO[bytes]) -> bool:
        return read_sample(file) is not None

    def read(self, file: IO[bytes], options: Options) -> Iterator[Content]:
        for page in decode_file(file).rstrip().split("\f", options.max_pages):
            yield read_text(page, options)


def read_text(text: str, options: Options) -> Content:
    """Read a text file's page, or the body of a mail."""
    content = Content(options)
    content.blocks = preformatted_blocks(text)
    content.warn(UNKNOWN_CHARACTERS, "\ufffd" in text)
    content.warn(_RAW_XML, text.startswith("<?xml"))
    return content


def decode_text(data: bytes) -> str | None:
    """Decode bytes whose encoding is not known. Return None if they are not text."""
    encoding = chardet.detect(data, max_bytes=len(data) or 1, prefer_superset=True)["encoding"]
    if encoding is None:
        return None
    text = data.decode(encoding, errors="replace").removeprefix("\ufeff")
    return text if len(_CONTROL_CHARACTER.findall(text)) <= _MAX_CONTROL_SHARE * len(text) else None


_decode_sample = lru_cache(maxsize=1)(decode_text)  # Each format of text in turn asks about the same bytes.


def read_sample(file: IO[bytes]) -> str | None:
    """Decode the start of a file. Return None if it is not text."""
    return _decode_sample(file.read(_SAMPLE_BYTES))


def decode_file(file: IO[bytes]) -> str:
    """Decode a file whose start is text. Raise ExtractionError if the rest is not."""
    data = file.read()
    text = _decode_sample(data) if len(data) <= _SAMPLE_BYTES else decode_text(data)
    if text is None:
        raise damaged("text")
    return text
