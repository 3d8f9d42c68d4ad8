"""Small formats that use every part of the Format interface. Child processes import them from here."""

import os
import zipfile
from pathlib import Path

from PIL import Image

from docmill.core.errors import ExtractionError
from docmill.extraction.blocks import Cell, Heading, Table, lines_from_text
from docmill.extraction.formats.base import EmbeddedFile, Format, NeedsOcr, PageCount, existing_pages
from docmill.extraction.formats.registry import FILE_TYPES, FileType
from docmill.extraction.formats.structured import page_from_blocks


class Sheets(Format):
    """After the first line come pages between form feeds. Each has a title, and then rows of cells."""

    def parse(self, file, pages, options):
        texts = file.read().decode().partition("\n")[2].split("\f")
        yield PageCount(len(texts))
        for number in existing_pages(pages, len(texts)):
            title, *rows = texts[number - 1].splitlines()
            if title == "crash":
                os._exit(1)
            if title == "crash once" and not Path(rows[0]).exists():
                Path(rows[0]).touch()
                os._exit(1)
            cells = tuple(
                Cell(lines_from_text(text), row=row, column=column)
                for row, line in enumerate(rows)
                for column, text in enumerate(line.split(";"))
            )
            yield page_from_blocks(number, [Heading(lines_from_text(title)), Table(cells)], options, engine="toy")


class Archive(Format):
    def parse(self, file, pages, options):
        with zipfile.ZipFile(file) as archive:
            for name in archive.namelist():
                is_locked = name.startswith("locked")
                yield EmbeddedFile(
                    name,
                    ExtractionError("PASSWORD_PROTECTED", "It is locked.") if is_locked else archive.open(name),
                    True,
                )
        yield PageCount(0)


class ZippedScan(Format):
    """It has the signature of any zip file, as DOCX has."""

    unit = "px"

    def accepts(self, file):
        return zipfile.ZipFile(file).namelist() == ["scan"]

    def parse(self, file, pages, options):
        yield PageCount(1)
        yield NeedsOcr(1)

    def rasterize(self, file, number, options, longest_side=None):
        return Image.open(zipfile.ZipFile(file).open("scan"))


class Careless(Format):
    """It breaks the interface in the way that its file names."""

    def parse(self, file, pages, options):
        page = page_from_blocks(1, [], options, engine="toy")
        yield from {
            b"CARELESS no count": [page],
            b"CARELESS too few pages": [PageCount(2), page],
            b"CARELESS late attachment": [PageCount(1), page, EmbeddedFile("late", file)],
        }[file.read()]


TOY_TYPES = (
    *FILE_TYPES,
    FileType("sheets", "text/x-sheets", rb"SHEETS\n", f"{__name__}:Sheets"),
    FileType("ZIP", "application/zip", rb"PK\x03\x04", f"{__name__}:Archive"),
    FileType("zipped scan", "application/x-zipped-scan", rb"PK\x03\x04", f"{__name__}:ZippedScan"),
    FileType("careless", "text/x-careless", rb"CARELESS", f"{__name__}:Careless"),
)
