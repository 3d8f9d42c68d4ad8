"""Plain text in any encoding. Its spaces are kept, and a form feed begins a new page."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import IO, NamedTuple

import chardet

from docmill.extraction.formats.block_writer import preformatted_blocks
from docmill.extraction.formats.structured import UNKNOWN_CHARACTERS, Content, StructuredFormat, damaged
from docmill.settings.extraction import Options

_SAMPLE_BYTES = 1 << 16
_CONTROL_CHARACTER = re.compile("[\x00-\x08\x0e-\x19\x1c-\x1f]")
_MAX_CONTROL_SHARE = 0.01  # Exports have a stray control character now and then. Random bytes have a tenth.
_MIN_CONFIDENCE = 0.5  # UTF-8 and a declared encoding get far more, and a few accented letters far less.
# Windows' encodings stand for parts 1 and 9 of ISO 8859, as in a browser. Hardly any file is in the others.
_UNUSED_ENCODINGS = [f"iso8859-{part}" for part in (1, 3, 4, 9, 10, 13, 14, 16)]
_RAW_XML = "The file is XML of a kind that docmill does not know, so its markup is given as it stands."


class DecodedText(NamedTuple):
    """A file's text. `guessed_encoding` is None unless the encoding is in doubt."""

    text: str
    guessed_encoding: str | None

    def with_warning(self, content: Content) -> Content:
        """Add any doubt about the encoding to what was read from the text."""
        if self.guessed_encoding:
            content.warn(
                f"The encoding was guessed to be {self.guessed_encoding}, so accented letters and currency signs "
                "may be wrong. Save the file as UTF-8."
            )
        return content


class TextFormat(StructuredFormat):
    """Any file that is text, and of no other format."""

    name = "text"
    engine = "text"

    def accepts(self, file: IO[bytes]) -> bool:
        return read_sample(file) is not None

    def read(self, file: IO[bytes], options: Options) -> Iterator[Content]:
        decoded = decode_file(file)
        for page in decoded.text.rstrip().split("\f", options.max_pages):
            yield decoded.with_warning(read_text(page, options))


def read_text(text: str, options: Options) -> Content:
    """Read a text file's page, or the body of a mail."""
    content = Content(options)
    content.blocks = preformatted_blocks(text)
    content.warn(UNKNOWN_CHARACTERS, "\ufffd" in text)
    content.warn(_RAW_XML, text.startswith("<?xml"))
    return content


def decode_text(data: bytes) -> str | None:
    """Decode bytes whose encoding is not known. Return None if they are not text."""
    decoded = _decode(data)
    return decoded.text if decoded else None


def read_sample(file: IO[bytes]) -> str | None:
    """Decode the start of a file. Return None if it is not text."""
    decoded = _decode_sample(file.read(_SAMPLE_BYTES))
    return decoded.text if decoded else None


def decode_file(file: IO[bytes]) -> DecodedText:
    """Decode a file whose start is text. Raise ExtractionError if the rest is not."""
    data = file.read()
    decoded = _decode_sample(data) if len(data) <= _SAMPLE_BYTES else _decode(data)
    if decoded is None:
        raise damaged("text")
    return decoded


def _decode(data: bytes) -> DecodedText | None:
    # With the encodings of DOS and old Macs to choose from, chardet takes a lone euro sign for a Hebrew letter.
    era = chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_ISO
    result = chardet.detect(data, encoding_era=era, exclude_encodings=_UNUSED_ENCODINGS, max_bytes=len(data) or 1)
    encoding = result["encoding"]
    if encoding is None:
        return None
    text = data.decode(encoding, errors="replace").removeprefix("\ufeff")
    if len(_CONTROL_CHARACTER.findall(text)) > _MAX_CONTROL_SHARE * len(text):
        return None
    is_doubtful = result["confidence"] < _MIN_CONFIDENCE and not text.isascii()
    return DecodedText(text, encoding if is_doubtful else None)


_decode_sample = lru_cache(maxsize=1)(_decode)  # Each format of text in turn asks about the same bytes.
