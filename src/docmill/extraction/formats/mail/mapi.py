"""Outlook's model of a mail, which MSG files and winmail.dat share: numbered properties ([MS-OXPROPS])."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from enum import IntEnum

import compressed_rtf

from docmill.extraction.formats.mail.charsets import charset_of, decode
from docmill.extraction.formats.mail.message import Attachment, AttachmentContent, Body, Mail


class Tag(IntEnum):
    """The properties that are read."""

    SUBJECT = 0x0037
    SUBMIT_TIME = 0x0039
    AUTHOR_NAME = 0x0042
    AUTHOR_ADDRESS = 0x0065
    RECIPIENT_TYPE = 0x0C15
    SENDER_NAME = 0x0C1A
    SENDER_ADDRESS = 0x0C1F
    DISPLAY_BCC = 0x0E02
    DISPLAY_CC = 0x0E03
    DISPLAY_TO = 0x0E04
    DELIVERY_TIME = 0x0E06
    BODY = 0x1000
    COMPRESSED_RTF = 0x1009
    HTML = 0x1013
    DISPLAY_NAME = 0x3001
    ADDRESS = 0x3003
    ATTACHMENT_DATA = 0x3701
    SHORT_FILE_NAME = 0x3704
    FILE_NAME = 0x3707
    CONTENT_ID = 0x3712
    SMTP_ADDRESS = 0x39FE
    INTERNET_CODE_PAGE = 0x3FDE
    LOCALE = 0x3FF1
    CODE_PAGE = 0x3FFD
    SENDER_SMTP_ADDRESS = 0x5D01
    AUTHOR_SMTP_ADDRESS = 0x5D02


Properties = dict[int, str | bytes | int]
"""A string that is not in Unicode stays bytes, because another property tells its code page."""

_RECIPIENT_HEADERS = (("To", 1, Tag.DISPLAY_TO), ("Cc", 2, Tag.DISPLAY_CC), ("Bcc", 3, Tag.DISPLAY_BCC))
_RECIPIENT_TYPE_MASK = 0xF  # The higher bits are flags.
_FILETIME_EPOCH = datetime(1601, 1, 1, tzinfo=UTC)
_FILETIME_TICKS_PER_MICROSECOND = 10
_LANGUAGE_MASK = 0xFF
_WESTERN_CODE_PAGE = 1252
_UNICODE_OR_ASCII = (1200, 20127, 65001)  # These describe the mail as it was sent, and not its 8-bit properties.
# The languages of Windows whose code page is not the Western one. Taiwan and Hong Kong need their whole locale id.
_LANGUAGES_OF_CODE_PAGE = {
    950: (0x0404, 0x0C04),
    936: (0x04,),
    932: (0x11,),
    949: (0x12,),
    874: (0x1E,),
    1250: (0x05, 0x0E, 0x15, 0x18, 0x1A, 0x1B, 0x1C, 0x24),
    1251: (0x02, 0x19, 0x22, 0x23, 0x2F),
    1253: (0x08,),
    1254: (0x1F,),
    1255: (0x0D,),
    1256: (0x01, 0x29),
    1257: (0x25, 0x26, 0x27),
}


def mail_from_properties(
    properties: Properties,
    recipients: Sequence[Properties],
    attachments: Iterable[tuple[Properties, AttachmentContent]],
    warnings: list[str],
) -> Mail:
    charset = charset_of(_code_page(properties))
    files = (_attachment(own, content, charset) for own, content in attachments)
    return Mail(_headers(properties, recipients, charset), _bodies(properties, charset, warnings), files, warnings)


def _code_page(properties: Properties) -> int:
    if (stated := _number(properties, Tag.CODE_PAGE)) and stated not in _UNICODE_OR_ASCII:
        return stated
    if locale := _number(properties, Tag.LOCALE):
        keys = {locale, locale & _LANGUAGE_MASK}
        return next((page for page, ids in _LANGUAGES_OF_CODE_PAGE.items() if keys & set(ids)), _WESTERN_CODE_PAGE)
    internet = _number(properties, Tag.INTERNET_CODE_PAGE)
    return internet if internet and internet not in _UNICODE_OR_ASCII else _WESTERN_CODE_PAGE


def _headers(properties: Properties, recipients: Sequence[Properties], charset: str) -> list[tuple[str, str]]:
    author = _mailbox(properties, charset, Tag.AUTHOR_NAME, Tag.AUTHOR_SMTP_ADDRESS, Tag.AUTHOR_ADDRESS)
    sender = _mailbox(properties, charset, Tag.SENDER_NAME, Tag.SENDER_SMTP_ADDRESS, Tag.SENDER_ADDRESS)
    headers = [("From", author or sender)]
    for header, kind, summary in _RECIPIENT_HEADERS:
        mailboxes = [
            _mailbox(recipient, charset, Tag.DISPLAY_NAME, Tag.SMTP_ADDRESS, Tag.ADDRESS)
            for recipient in recipients
            if _number(recipient, Tag.RECIPIENT_TYPE) & _RECIPIENT_TYPE_MASK == kind
        ]
        headers.append((header, ", ".join(mailboxes) or _text(properties, summary, charset)))
    headers.append(("Date", _date(_number(properties, Tag.SUBMIT_TIME) or _number(properties, Tag.DELIVERY_TIME))))
    headers.append(("Subject", _text(properties, Tag.SUBJECT, charset)))
    return headers


def _mailbox(properties: Properties, charset: str, name_tag: Tag, *address_tags: Tag) -> str:
    """Exchange's own addresses have no @, and mean nothing to a reader."""
    name = _text(properties, name_tag, charset)
    address = next((text for tag in address_tags if "@" in (text := _text(properties, tag, charset))), "")
    return f"{name} <{address}>" if name and address and name != address else name or address


def _date(filetime: int) -> str:
    try:
        time = _FILETIME_EPOCH + timedelta(microseconds=filetime // _FILETIME_TICKS_PER_MICROSECOND)
    except OverflowError:
        return ""
    return format_datetime(time) if filetime else ""


def _bodies(properties: Properties, charset: str, warnings: list[str]) -> list[Body]:
    """The plain body comes last, because it has lost the columns of any table."""
    internet_code_page = _number(properties, Tag.INTERNET_CODE_PAGE)
    html_charset = charset_of(internet_code_page) if internet_code_page else charset
    html = Body("text/html", _text(properties, Tag.HTML, html_charset))
    if html.has_text:
        return [html]
    plain = Body("text/plain", _text(properties, Tag.BODY, charset))
    compressed = properties.get(Tag.COMPRESSED_RTF)
    if not isinstance(compressed, bytes):
        return [plain]
    try:
        rtf = compressed_rtf.decompress(compressed).decode("latin-1").rstrip("\0")
    except MemoryError:
        raise
    except Exception:  # The library raises nothing more specific.
        if not plain.has_text:
            warnings.append("The mail's body is damaged, and was not read.")
        return [plain]
    is_made_from_plain = "\\fromtext" in rtf[: rtf.find("{", 1)]
    return [plain if is_made_from_plain and plain.has_text else Body("text/rtf", rtf)]


def _attachment(properties: Properties, content: AttachmentContent, charset: str) -> Attachment:
    names = (_text(properties, tag, charset) for tag in (Tag.FILE_NAME, Tag.SHORT_FILE_NAME, Tag.DISPLAY_NAME))
    return Attachment(next(filter(None, names), "attachment"), content, Tag.CONTENT_ID in properties)


def _text(properties: Properties, tag: Tag, charset: str) -> str:
    value = properties.get(tag)
    if isinstance(value, bytes):
        return decode(value.rstrip(b"\0"), charset)
    return value.rstrip("\0") if isinstance(value, str) else ""


def _number(properties: Properties, tag: Tag) -> int:
    value = properties.get(tag)
    return value if isinstance(value, int) else 0
