"""The file inside an OLE object, which is how Office keeps a PDF or any other file that is dropped into a document."""

import io
import ntpath
import re

from docmill.core.errors import ExtractionError
from docmill.extraction.formats.base import EmbeddedFile
from docmill.extraction.formats.office.compound_file import DAMAGE_ERRORS, CompoundFile
from docmill.extraction.formats.structured import damaged

_WHOLE_FILE_STREAMS = ("CONTENTS", "Package", "package_stream")  # Acrobat, Office and LibreOffice write these.
_PACKAGER_STREAM = "\x01Ole10Native"
# Windows' packager writes a size, flags, a label, the first path, flags and a length, a temporary path, and a size.
_PACKAGER_HEADER = re.compile(rb".{6}(?P<label>[^\0]*+)\0[^\0]*+\0.{8}[^\0]*+\0(?P<size>.{4})", re.DOTALL)


def unwrap_ole_object(name: str, data: bytes) -> EmbeddedFile:
    """An object that wraps no file is given as it is, since it may be a DOC or XLS file itself."""
    try:
        storage = CompoundFile(io.BytesIO(data))
        if stream := next((each for each in _WHOLE_FILE_STREAMS if each in storage), None):
            data = storage.read(stream)
        elif _PACKAGER_STREAM in storage and (header := _PACKAGER_HEADER.match(storage.read(_PACKAGER_STREAM))):
            name = ntpath.basename(header["label"].decode("cp1252", "replace")) or name
            data = header.string[header.end() : header.end() + int.from_bytes(header["size"], "little")]
    except ExtractionError as error:
        return EmbeddedFile(name, error)
    except (*DAMAGE_ERRORS, RecursionError):
        return EmbeddedFile(name, damaged("embedded"))
    return EmbeddedFile(name, io.BytesIO(data))
