"""ZIP archives."""

import stat
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import IO

from docmill.core.errors import ExtractionError
from docmill.extraction.budget_errors import too_many_bytes, too_many_files
from docmill.extraction.formats.archives.members import damaged_archive, is_system_file
from docmill.extraction.formats.base import EmbeddedFile, Format, PageCount, Parsed, link_not_followed
from docmill.settings.extraction import Options

_ERRORS = (zipfile.BadZipFile, OSError, ValueError, EOFError, OverflowError, struct.error, zlib.error)
_ENCRYPTED_FLAG = 0x1
_UTF8_NAME_FLAG = 0x800
_AES_METHOD = 99
_MODE_SHIFT = 16  # A Unix mode is in the upper half of the external attributes.
_OFFICE_PARTS = ({"[Content_Types].xml", "_rels/.rels"}, {"mimetype", "content.xml", "META-INF/manifest.xml"})


class ZipFormat(Format):
    """Yields each member as a file of its own."""

    def accepts(self, file: IO[bytes]) -> bool:
        """An office file that no other format took is refused, because its parts are not documents."""
        try:
            names = set(zipfile.ZipFile(file).namelist())
        except (*_ERRORS, NotImplementedError):
            return True  # `parse` says what is wrong with it.
        return not any(parts <= names for parts in _OFFICE_PARTS)

    def parse(self, file: IO[bytes], pages: range, options: Options) -> Iterator[Parsed]:
        try:
            archive = zipfile.ZipFile(file)
        except (*_ERRORS, NotImplementedError) as error:
            raise damaged_archive() from error
        named = [(_name_of(member), member) for member in archive.infolist()]
        members = [(name, member) for name, member in named if not name.endswith("/") and not is_system_file(name)]
        # The stated sizes refuse most bombs at no cost. The bytes that are really read are counted as well.
        has_too_many = len(members) > options.max_attachments
        if has_too_many or sum(member.file_size for _, member in members) > options.max_file_bytes:
            refusal = too_many_files(options) if has_too_many else too_many_bytes(options)
            refusal._unread_attachments = len(members)
            raise refusal
        for name, member in members:
            yield EmbeddedFile(name, _open(archive, member, options.password), is_content=True)
        yield PageCount(0)


def _name_of(member: zipfile.ZipInfo) -> str:
    """Without the flag a name is in a DOS code page, but macOS and Linux write UTF-8 and leave the flag out."""
    name = member.filename
    if not member.flag_bits & _UTF8_NAME_FLAG:
        with suppress(UnicodeEncodeError):  # Python 3.12 and later may have found a Unicode name in an extra field.
            raw = name.encode("cp437")
            name = raw.decode("cp850")  # It has the Nordic letters that code page 437 lacks.
            with suppress(UnicodeDecodeError):
                name = raw.decode()
    return name.replace("\\", "/")


def _open(archive: zipfile.ZipFile, member: zipfile.ZipInfo, password: str | None) -> IO[bytes] | ExtractionError:
    if stat.S_ISLNK(member.external_attr >> _MODE_SHIFT):
        return link_not_followed()
    try:
        return archive.open(member, pwd=password.encode(errors="replace") if password else None)
    except RuntimeError:  # This includes NotImplementedError.
        if member.compress_type == _AES_METHOD:
            return ExtractionError("PASSWORD_PROTECTED", "The file is encrypted with AES. Send it unlocked.")
        if member.flag_bits & _ENCRYPTED_FLAG:
            return ExtractionError(
                "PASSWORD_PROTECTED", "The file is encrypted. Give the right password, or send it unlocked."
            )
        return ExtractionError(
            "UNSUPPORTED_TYPE", f"Compression method {member.compress_type} is not supported. Use Deflate."
        )
    except _ERRORS:
        return damaged_archive()
