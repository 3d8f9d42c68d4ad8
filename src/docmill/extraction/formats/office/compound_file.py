"""The compound file that holds the streams of a DOC or XLS file, or a locked DOCX, XLSX or PPTX file."""

import struct
from functools import lru_cache
from typing import IO

import olefile

from docmill.extraction.formats.structured import damaged, locked

# Olefile's own errors are OSErrors. It and the readers of its streams raise the others where a number is wrong.
DAMAGE_ERRORS = (OSError, struct.error, LookupError, ValueError, OverflowError, EOFError)
_OUTLOOK_STREAM = "__substg1.0_".encode("utf-16-le")


class CompoundFile:
    """Reads whole streams. Raises ExtractionError at once if the file is a locked package."""

    def __init__(self, file: IO[bytes]) -> None:
        self._size = file.seek(0, 2)
        file.seek(0)
        self._storage = olefile.OleFileIO(file)
        if "EncryptedPackage" in self:
            raise locked()

    def __contains__(self, name: str) -> bool:
        return bool(self._storage.exists(name))

    def read(self, name: str) -> bytes:
        size = self._storage.get_size(name)
        if size > self._size:  # Sectors that are chained in a circle could otherwise fill the memory.
            raise EOFError(name)
        data: bytes = self._storage.openstream(name).read()
        if len(data) < size:
            raise EOFError(name)
        return data


@lru_cache(maxsize=1)  # Each format in turn asks about the same file, and the one that accepts it then reads it.
def open_compound_file(file: IO[bytes]) -> CompoundFile:
    return CompoundFile(file)


def has_stream(file: IO[bytes], *names: str) -> bool:
    """Tell whether a file has any of these streams. Raise ExtractionError if it cannot be opened."""
    try:
        compound_file = open_compound_file(file)
    except (*DAMAGE_ERRORS, RecursionError) as error:
        file.seek(0)
        if _OUTLOOK_STREAM in file.read():  # The format for MSG says what is wrong with such a file.
            return False
        raise damaged("Office") from error
    return any(name in compound_file for name in names)
