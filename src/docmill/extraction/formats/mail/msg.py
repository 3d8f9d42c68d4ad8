"""Outlook's MSG files ([MS-OXMSG]): properties in the streams of a compound file."""

import re
import struct
from collections.abc import Iterator
from typing import IO, Any

import olefile

from docmill.core.errors import ExtractionError
from docmill.extraction.budget_errors import nested_too_deep
from docmill.extraction.formats.base import Format, Parsed, link_not_followed
from docmill.extraction.formats.mail.mapi import Properties, Tag, mail_from_properties
from docmill.extraction.formats.mail.message import AttachmentContent, Mail, damaged_attachment, parse_mail
from docmill.settings.extraction import Options

_ERRORS = (OSError, ValueError, LookupError, OverflowError, AttributeError, struct.error)
# olefile gives the names of a storage's entries in lower case.
_FIXED_PROPERTIES = "__properties_version1.0"
_PROPERTY_STREAM = re.compile(r"__substg1\.0_([0-9a-f]{4})(001e|001f|0102)")
_UNICODE_TYPE = "001f"
_RECIPIENT_PREFIX = "__recip_version1.0_"
_ATTACHMENT_PREFIX = "__attach_version1.0_"
_ATTACHED_FILE = "__substg1.0_37010102"
_ATTACHED_STORAGE = "__substg1.0_3701000d"
_OLE_OBJECT_STREAMS = ("contents", "package")  # Acrobat and Office keep a whole file in these.
_WANTED_TAGS = set(Tag) - {Tag.ATTACHMENT_DATA}
# The stream of fixed-size properties begins with a header, whose length depends on what the storage holds.
_MAIL_HEADER_BYTES = 32
_ATTACHED_MAIL_HEADER_BYTES = 24
_OTHER_HEADER_BYTES = 8
_ATTACHMENT_COUNT = slice(20, 24)
_FIXED_PROPERTY = struct.Struct("<HH4xQ")
_VALUE_MASKS = {0x0003: (1 << 32) - 1, 0x0040: (1 << 64) - 1}  # These types are a 32-bit integer and a time.


class MsgFormat(Format):
    """One page with the main headers and the body, and the attachments as files of their own."""

    def accepts(self, file: IO[bytes]) -> bool:
        try:
            return _FIXED_PROPERTIES in _CompoundFile(file).root.kids_dict
        except (*_ERRORS, RecursionError):
            file.seek(0)
            return "__substg1.0_".encode("utf-16-le") in file.read()  # `parse` says what is wrong with it.

    def parse(self, file: IO[bytes], pages: range, options: Options) -> Iterator[Parsed]:
        try:
            root = _CompoundFile(file).root
            mail = _read_mail(root, _MAIL_HEADER_BYTES)
        except RecursionError:
            raise nested_too_deep(options) from None
        except _ERRORS as error:
            raise ExtractionError("CORRUPT_FILE", "The mail is damaged or cut off. Get a new copy of it.") from error
        yield from parse_mail(mail, options)


class _CompoundFile(olefile.OleFileIO):  # type: ignore[misc]
    """Leaves out a check that takes quadratic time, and whose findings olefile only logs."""

    def _check_duplicate_stream(self, first_sect: int, minifat: bool = False) -> None:
        pass


def _read_mail(storage: Any, header_bytes: int) -> Mail:
    recipients = [_read_properties(child, _OTHER_HEADER_BYTES) for child in _children(storage, _RECIPIENT_PREFIX)]
    attachments = _children(storage, _ATTACHMENT_PREFIX)
    stated_count = int.from_bytes(_read_stream(storage.kids_dict[_FIXED_PROPERTIES])[_ATTACHMENT_COUNT], "little")
    warnings = ["The mail is damaged, and some attachments are missing."] if stated_count > len(attachments) else []
    properties = _read_properties(storage, header_bytes)
    return mail_from_properties(properties, recipients, map(_read_attachment, attachments), warnings)


def _read_attachment(storage: Any) -> tuple[Properties, AttachmentContent]:
    properties: Properties = {}
    try:
        properties = _read_properties(storage, _OTHER_HEADER_BYTES)
        return properties, _read_content(storage)
    except _ERRORS:
        return properties, damaged_attachment()


def _read_content(storage: Any) -> AttachmentContent:
    if stream := storage.kids_dict.get(_ATTACHED_FILE):
        return _read_stream(stream)
    attached = storage.kids_dict.get(_ATTACHED_STORAGE)
    if attached is None:
        return link_not_followed()
    if _FIXED_PROPERTIES in attached.kids_dict:
        return _read_mail(attached, _ATTACHED_MAIL_HEADER_BYTES)
    for name in _OLE_OBJECT_STREAMS:
        if stream := attached.kids_dict.get(name):
            return _read_stream(stream)
    return ExtractionError("UNSUPPORTED_TYPE", "It is an OLE object in the mail's body. Attach it as a file.")


def _children(storage: Any, prefix: str) -> list[Any]:
    return [child for name, child in sorted(storage.kids_dict.items()) if name.startswith(prefix)]


def _read_properties(storage: Any, header_bytes: int) -> Properties:
    properties: Properties = {}
    for name, stream in storage.kids_dict.items():
        if name == _FIXED_PROPERTIES:
            rows = _read_stream(stream)[header_bytes:]
            whole_rows = rows[: len(rows) - len(rows) % _FIXED_PROPERTY.size]
            for kind, tag, value in _FIXED_PROPERTY.iter_unpack(whole_rows):
                if kind in _VALUE_MASKS:
                    properties[tag] = value & _VALUE_MASKS[kind]
        elif (match := _PROPERTY_STREAM.fullmatch(name)) and (tag := int(match[1], 16)) in _WANTED_TAGS:
            data = _read_stream(stream)
            properties[tag] = data.decode("utf-16-le", "replace") if match[2] == _UNICODE_TYPE else data
    return properties


def _read_stream(entry: Any) -> bytes:
    """olefile's public `openstream` searches from the root each time, which is quadratic in the attachments."""
    data: bytes = entry.olefile._open(entry.isectStart, entry.size).getvalue() if entry.size else b""
    if len(data) < entry.size:
        raise OSError("the stream is cut off")
    return data
