"""The zip file that holds the parts of an Office Open XML or OpenDocument file."""

import io
import posixpath
import re
import struct
import zipfile
import zlib
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import IO, NamedTuple
from urllib.parse import unquote

from docmill.core.errors import ExtractionError
from docmill.extraction.formats.base import DecompressedParts, EmbeddedFile
from docmill.extraction.formats.logos import is_logo
from docmill.extraction.formats.office.ole_object import unwrap_ole_object
from docmill.extraction.formats.safe_xml import Element, XmlError, parse_xml
from docmill.extraction.formats.structured import IMAGES, OBJECTS, Content, StructuredFormat, damaged, locked
from docmill.settings.extraction import Options

RELATIONSHIP = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}"

# Office's XML shrinks up to about fifty times, and a decompression bomb a thousand times.
_MAX_COMPRESSION_RATIO = 200
_ALWAYS_ALLOWED_BYTES = 16 << 20  # Up to this size even a bomb does no harm.
_ENCRYPTED_FLAG = 1
_ROOT_TAG_BYTES = 4096
_STRICT_NAMESPACE = re.compile(rb"""(?<==["'])http://purl\.oclc\.org/ooxml/(\w+)/""")
_EMBEDDED_FILE = re.compile(r"\w+/embeddings/[^/]+\.(?:doc[xm]?|xls[xm]?|ppt[xm])")
_OLE_OBJECT = re.compile(r"\w+/embeddings/[^/]+\.bin|object \d+")
_IMAGE = re.compile(r"(?:(?:\w+/)?media|pictures)/[^/]+\.(?:png|jpe?g|gif|bmp|tiff?|webp)")
_IMAGES_TO_READ = "Images were not read ({count}). Set attachments (--attachments) to read them by OCR."
_IMAGES_AS_ATTACHMENTS = (
    "Images ({count}) are not in this text. Any large bitmaps in the file were read as attachments."
)
_OBJECTS_AS_ATTACHMENTS = (
    "Embedded objects or charts ({count}) are not in this text. Any whole files among them were read as attachments."
)
# A missing part is a KeyError, and a number that is none is a ValueError.
_DAMAGE_ERRORS = (
    zipfile.BadZipFile, zlib.error, struct.error, XmlError, EOFError, LookupError, ValueError, NotImplementedError,
    OverflowError,
)  # fmt: skip


class Relationship(NamedTuple):
    """A link from one part to another. `kind` is the last word of its type, such as "header"."""

    kind: str
    part: str


class Package:
    """Reads parts, within one limit for all their decompressed bytes."""

    def __init__(self, file: IO[bytes], max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._max_bytes_by_ratio = max(_ALWAYS_ALLOWED_BYTES, _MAX_COMPRESSION_RATIO * file.seek(0, 2))
        self._bytes_read = 0
        self._archive, self._entries = _open_archive(file)
        self._relationships: dict[str, dict[str, Relationship]] = {}

    def __contains__(self, part: str) -> bool:
        return _normal_name(part) in self._entries

    def stated_size(self) -> int:
        """The bytes of all parts but the embedded files and images, which are counted only if they are read."""
        others = (_EMBEDDED_FILE, _OLE_OBJECT, _IMAGE)
        own = (entry for part, entry in self._entries.items() if not any(each.fullmatch(part) for each in others))
        return sum(entry.file_size for entry in own)

    def read(self, part: str) -> bytes:
        data = self._decompress(self._entries[_normal_name(part)])
        if b"purl.oclc.org" in data[:_ROOT_TAG_BYTES]:  # The strict form of Office Open XML differs only in its names.
            return _STRICT_NAMESPACE.sub(rb"http://schemas.openxmlformats.org/\1/2006/", data)
        return data

    def _decompress(self, entry: zipfile.ZipInfo) -> bytes:
        if entry.flag_bits & _ENCRYPTED_FLAG:
            raise locked()
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise zipfile.BadZipFile("Office allows no other compression, and the others cannot be read in steps.")
        self._count(entry.file_size)
        with self._archive.open(entry) as stream:
            return stream.read(entry.file_size)  # With a size, no more is decompressed than was counted.

    def xml(self, part: str) -> Element:
        return parse_xml(self.read(part))

    def relationships(self, part: str) -> dict[str, Relationship]:
        """Map ids to the parts that a part links to. Links that lead out of the file are dropped."""
        if part not in self._relationships:
            self._relationships[part] = self._read_relationships(part)
        return self._relationships[part]

    def _read_relationships(self, part: str) -> dict[str, Relationship]:
        folder, name = posixpath.split(part)
        listing = posixpath.join(folder, "_rels", f"{name}.rels")
        if listing not in self:
            return {}
        return {
            link.get("Id", ""): Relationship(
                link.get("Type", "").rpartition("/")[2],
                posixpath.normpath(posixpath.join("/", folder, link.get("Target", ""))).lstrip("/"),
            )
            for link in self.xml(listing)
            if link.get("TargetMode") != "External"
        }

    def embedded_files(self, options: Options) -> Iterator[EmbeddedFile]:
        """Yield the files that are embedded whole, such as a workbook in a letter, and any images that get OCR."""
        for part, entry in self._entries.items():
            name = posixpath.basename(entry.filename)
            is_file = _EMBEDDED_FILE.fullmatch(part) or _OLE_OBJECT.fullmatch(part)
            if is_file and not options.attachments:
                yield EmbeddedFile(name, io.BytesIO())  # Only its name is wanted.
            elif is_file or (_reads_images(options) and _IMAGE.fullmatch(part)):
                yield from self._open_embedded_file(name, part)

    def _open_embedded_file(self, name: str, part: str) -> Iterator[EmbeddedFile]:
        try:
            data = self._decompress(self._entries[part])
        except _DAMAGE_ERRORS:
            yield EmbeddedFile(name, damaged("embedded"))
            return
        if _OLE_OBJECT.fullmatch(part):
            yield unwrap_ole_object(name, data)
        elif _EMBEDDED_FILE.fullmatch(part) or not is_logo(io.BytesIO(data)):
            yield EmbeddedFile(name, io.BytesIO(data))

    def main_part(self) -> str:
        return next(iter(parts_of_kind(self.relationships(""), "officeDocument")), "")

    def _count(self, size: int) -> None:
        self._bytes_read += size
        if self._bytes_read > self._max_bytes:
            raise ExtractionError(
                "FILE_TOO_LARGE",
                f"The file has more than {self._max_bytes} bytes when decompressed. Split it, or raise max_file_bytes.",
            )
        if self._bytes_read > self._max_bytes_by_ratio:
            raise ExtractionError(
                "FILE_TOO_LARGE",
                f"The file grows more than {_MAX_COMPRESSION_RATIO} times when decompressed, as a zip bomb does. "
                "Save it again, or send it as a PDF.",
            )


class PackageFormat(StructuredFormat):
    """A format whose files are packages."""

    engine = "lxml"
    damage_errors = _DAMAGE_ERRORS

    marker: bytes
    """A regular expression for what the zip file's headers show of this format, such as the name of a part."""

    def accepts(self, file: IO[bytes]) -> bool:
        try:
            return self.is_own(Package(file, _ALWAYS_ALLOWED_BYTES))
        except _DAMAGE_ERRORS:
            file.seek(0)
            if re.search(self.marker, file.read(_ROOT_TAG_BYTES)):  # A file that is cut off has no list of its parts.
                raise damaged(self.name) from None
            return False

    def read(self, file: IO[bytes], options: Options) -> Iterator[Content | EmbeddedFile | DecompressedParts]:
        package = Package(file, options.max_file_bytes)
        yield DecompressedParts(package.stated_size())
        yield from package.embedded_files(options)
        for item in self.read_package(package, options):
            if isinstance(item, Content):
                _point_to_attachments(item, options)
            yield item

    @abstractmethod
    def is_own(self, package: Package) -> bool:
        """Tell whether a zip file is of this format."""

    @abstractmethod
    def read_package(self, package: Package, options: Options) -> Iterable[Content | EmbeddedFile]:
        """Give a Content for each page."""


def _reads_images(options: Options) -> bool:
    return options.attachments and options.ocr_mode != "never"


def _point_to_attachments(content: Content, options: Options) -> None:
    if options.ocr_mode != "never":
        content.reword(IMAGES, _IMAGES_AS_ATTACHMENTS if options.attachments else _IMAGES_TO_READ)
    if options.attachments:
        content.reword(OBJECTS, _OBJECTS_AS_ATTACHMENTS)


def parts_of_kind(relationships: dict[str, Relationship], *kinds: str) -> list[str]:
    return [link.part for link in relationships.values() if link.kind in kinds]


def is_true(value: str | None) -> bool:
    return value in ("1", "true", "on")


@lru_cache(maxsize=1)  # Each format in turn asks about the same file, and the one that accepts it then reads it.
def _open_archive(file: IO[bytes]) -> tuple[zipfile.ZipFile, dict[str, zipfile.ZipInfo]]:
    archive = zipfile.ZipFile(file)
    return archive, {_normal_name(entry.filename): entry for entry in archive.infolist()}


def _normal_name(part: str) -> str:
    return unquote(part).replace("\\", "/").lstrip("/").lower()
