"""winmail.dat ([MS-OXTNEF]), in which Outlook wraps a mail's attachments and sometimes its only body.

It uses tnefparse's decoders for one attribute and for a list of properties. That library's TNEF class takes quadratic
time, strips the zeros from the end of binary values, and loses every attachment if one name is not in UTF-8.
"""

import logging
import struct
from collections.abc import Iterator
from typing import IO

from tnefparse import mapi
from tnefparse.tnef import TNEF, TNEFObject

from docmill.core.errors import ExtractionError
from docmill.extraction.formats.base import Format, Parsed, link_not_followed
from docmill.extraction.formats.mail.mapi import Properties, Tag, mail_from_properties
from docmill.extraction.formats.mail.message import AttachmentContent, Mail, damaged_attachment, parse_mail
from docmill.settings.extraction import Options

_HEADER_BYTES = 6
_MIN_ATTRIBUTE_BYTES = 11
_MIN_PROPERTY_BYTES = 8
_INTERFACE_ID_BYTES = 16  # An object's value begins with this.
_CHECKSUM_MASK = 0xFFFF
_TAG_OF_ATTRIBUTE = {
    TNEF.ATTSUBJECT: Tag.SUBJECT,
    TNEF.ATTBODY: Tag.BODY,
    TNEF.ATTATTACHTITLE: Tag.SHORT_FILE_NAME,
    TNEF.ATTATTACHDATA: Tag.ATTACHMENT_DATA,
}
_PROPERTY_LISTS = (TNEF.ATTMAPIPROPS, TNEF.ATTATTACHMENT)
_DAMAGED = "The mail is damaged or cut off. Some of its text or attachments may be missing."

logging.getLogger("tnefparse").setLevel(logging.CRITICAL)  # What it would print is in the result's warnings.


class TnefFormat(Format):
    """One page with the subject and the body, and the attachments as files of their own."""

    def parse(self, file: IO[bytes], pages: range, options: Options) -> Iterator[Parsed]:
        yield from parse_mail(_read_mail(file.read()), options)


def _read_mail(data: bytes) -> Mail:
    properties: Properties = {}
    attachments: list[Properties] = []
    damaged_attachments = set()
    is_damaged = False
    offset = _HEADER_BYTES
    while len(data) - offset >= _MIN_ATTRIBUTE_BYTES:
        attribute = TNEFObject(memoryview(data)[offset:])
        offset += attribute.length
        value = bytes(attribute.data)
        if attribute.name == TNEF.ATTATTACHRENDDATA:
            attachments.append({})
        owner = attachments[-1] if attachments and attribute.level == TNEF.LVL_ATTACHMENT else properties
        if sum(value) & _CHECKSUM_MASK != int.from_bytes(data[offset - 2 : offset], "little"):
            # Old versions of Outlook wrote a wrong checksum for the message class.
            is_damaged |= attribute.name not in (TNEF.ATTMESSAGECLASS, TNEF.ATTORIGNINALMESSAGECLASS)
            if attribute.name == TNEF.ATTATTACHDATA:
                damaged_attachments.add(len(attachments) - 1)
        elif attribute.name in _PROPERTY_LISTS:
            is_damaged |= not _read_properties(value, owner)
        elif attribute.name == TNEF.ATTOEMCODEPAGE:
            properties[Tag.CODE_PAGE] = int.from_bytes(value[:4], "little")
        elif attribute.name in _TAG_OF_ATTRIBUTE:
            owner.setdefault(_TAG_OF_ATTRIBUTE[attribute.name], value)
    is_damaged |= bool(data[offset:].strip(b"\r\n\0"))
    if is_damaged and not attachments and not properties.keys() & {Tag.BODY, Tag.HTML, Tag.COMPRESSED_RTF}:
        raise ExtractionError("CORRUPT_FILE", "The mail is damaged or cut off. Get a new copy of it.")
    files = (
        (own, damaged_attachment() if index in damaged_attachments else _content(own))
        for index, own in enumerate(attachments)
    )
    return mail_from_properties(properties, (), files, [_DAMAGED] if is_damaged else [])


def _content(attachment: Properties) -> AttachmentContent:
    """An attached mail is in this same format."""
    data = attachment.get(Tag.ATTACHMENT_DATA)
    return data if isinstance(data, bytes) else link_not_followed()


def _read_properties(data: bytes, properties: Properties) -> bool:
    """Add a list's properties, and tell whether all of them could be read."""
    count = int.from_bytes(data[:4], "little")
    if len(data) < 4 + count * _MIN_PROPERTY_BYTES:
        return False
    found = mapi.decode_mapi(data, "latin-1")
    try:
        for item in found:
            if item.attr_type in (mapi.SZMAPI_INT, mapi.SZMAPI_SYSTIME):
                properties[item.name] = int.from_bytes(item.raw_data, "little")
            elif item.attr_type == mapi.SZMAPI_UNICODE_STRING:
                properties[item.name] = item.data
            elif item.attr_type == mapi.SZMAPI_STRING:
                properties[item.name] = item.data.encode("latin-1")
            elif item.attr_type == mapi.SZMAPI_BINARY:
                properties[item.name] = b"".join(item.raw_data)
            elif item.attr_type == mapi.SZMAPI_OBJECT:
                properties[item.name] = b"".join(item.raw_data)[_INTERFACE_ID_BYTES:]
    except struct.error:
        return False
    return len(found) >= count
