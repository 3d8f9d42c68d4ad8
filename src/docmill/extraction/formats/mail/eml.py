"""Mail as it travels between servers (RFC 5322 and MIME), alone or in an mbox file."""

import binascii
import io
import mimetypes
import re
from collections.abc import Iterator
from email import errors, headerregistry, message, parser, policy, utils
from typing import IO, Any

from docmill.core.errors import ExtractionError
from docmill.extraction.budget_errors import nested_too_deep, too_many_files
from docmill.extraction.formats.base import EmbeddedFile, Format, PageCount, Parsed, link_not_followed
from docmill.extraction.formats.mail.charsets import decode
from docmill.extraction.formats.mail.message import Attachment, Body, Mail, damaged_attachment, parse_mail
from docmill.settings.extraction import Options

_SHOWN_HEADERS = ("From", "Reply-To", "To", "Cc", "Bcc", "Date", "Subject")
# A program writes these. Without any of them, the file may be a memo whose first lines only look like headers.
_TRANSPORT_HEADERS = ("Received", "Message-ID", "MIME-Version", "Return-Path", "Content-Type")
_BODY_TYPES = ("text/plain", "text/html", "text/rtf")
_PARTS_WITHOUT_CONTENT = re.compile(r"application/((x-)?pkcs7-signature|pgp-signature|pgp-encrypted|applefile)")
_HEADER_BYTES = 1 << 17  # The headers that tell a mail from other text are within this much of its start.
_MAX_HEADER_CHARACTERS = 20_000  # Decoding a header takes quadratic time. This holds some 400 recipients.
_PARTS_PER_FILE = 10  # Bodies and wrappers are not counted as attachments, but there must be an end to them.
_MBOX_SEPARATOR = re.compile(rb"^From \S+ +\w{3} \w{3} .*\d\r?\n(?=[!-9;-~]+:)", re.MULTILINE)
_MBOX_QUOTE = re.compile(rb"^>(?=>*From )", re.MULTILINE)
_UUENCODED_FILE = re.compile(
    rb"^begin [0-7]{3,4} (?P<name>[^\r\n]++)\r?\n(?P<lines>(?:[ -`]++\r?\n)++)(?:\r?\n)?end\r?$", re.MULTILINE
)
_UNSTRUCTURED_HEADER = headerregistry.HeaderRegistry()["subject"]
_CUT_OFF = "The mail is cut off. Its last part may be incomplete, and later attachments may be missing."


class EmlFormat(Format):
    """One page with the main headers and the body, and the attachments as files of their own."""

    def accepts(self, file: IO[bytes]) -> bool:
        start, *body = re.split(rb"\n\r?\n", _without_preamble(file.read(_HEADER_BYTES)), maxsplit=1)
        if body and body[0].startswith(b"%PDF-"):  # It was saved together with a server's headers.
            return False
        headers = _parse(start, headers_only=True)
        if headers.get_content_maintype() == "multipart":
            return True
        transport = sum(name in headers for name in _TRANSPORT_HEADERS)
        shown = sum(name in headers for name in _SHOWN_HEADERS)
        # What S/MIME has signed has no headers but these two.
        is_mime_part = "Content-Type" in headers and "Content-Transfer-Encoding" in headers
        return is_mime_part or (transport + shown > 1 and (transport > 0 or "@" in headers.get("From", "")))

    def parse(self, file: IO[bytes], pages: range, options: Options) -> Iterator[Parsed]:
        try:
            root = _parse(_without_preamble(file.read()), headers_only=False)
            parts = _Parts(options)
            bodies = parts.collect(root)
        except RecursionError:
            raise nested_too_deep(options) from None
        is_memo = not any(name in root for name in _TRANSPORT_HEADERS)
        names = dict.fromkeys(root.keys()) if is_memo else _SHOWN_HEADERS
        headers = [(name, _decode_words(value)) for name in names for value in root.get_all(name, ())]
        yield from parse_mail(Mail(headers, bodies, parts.attachments, parts.warnings), options)


class MboxFormat(Format):
    """Yields each mail of a mailbox as a file of its own."""

    def accepts(self, file: IO[bytes]) -> bool:
        """A single mail that was saved from a mailbox is read as a mail."""
        return _MBOX_SEPARATOR.search(file.read(), 1) is not None

    def parse(self, file: IO[bytes], pages: range, options: Options) -> Iterator[Parsed]:
        for number, data in enumerate(filter(None, _MBOX_SEPARATOR.split(file.read())), 1):
            yield EmbeddedFile(f"{number}.eml", io.BytesIO(_MBOX_QUOTE.sub(b"", data)), is_content=True)
        yield PageCount(0)


class _Policy(policy.Compat32):
    """Gives headers as text, even with raw 8-bit bytes. `policy.default` is far slower, and raises on some headers."""

    def header_fetch_parse(self, name: str, value: str) -> Any:
        unfolded = re.sub(r"[\r\n]", "", value[:_MAX_HEADER_CHARACTERS])
        return unfolded if unfolded.isascii() else decode(unfolded.encode(errors="surrogateescape"), "cp1252")


class _Part(message.Message):
    """A part whose attached mail stays unparsed, so that it can be passed on byte for byte."""

    def get_content_maintype(self) -> str:
        maintype = super().get_content_maintype()
        return "application" if maintype == "message" else maintype

    def get_content_type(self) -> str:
        content_type = super().get_content_type()
        return "text/plain" if content_type in ("message/delivery-status", "text/rfc822-headers") else content_type


class _Parts:
    """Sorts a mail's parts into bodies and attachments."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._parts_left = _PARTS_PER_FILE * options.max_attachments
        self.attachments: list[Attachment] = []
        self.warnings: list[str] = []

    def collect(self, part: message.Message) -> list[Body]:
        """Return the bodies that a mail program would show, in order, and keep the attachments."""
        self._parts_left -= 1
        if self._parts_left < 0:
            raise too_many_files(self._options)
        if not part.is_multipart():
            return self._collect_leaf(part)
        if _has_defect(part, errors.CloseBoundaryNotFoundDefect):
            self.warnings.append(_CUT_OFF)
        if part.get_content_type() == "multipart/encrypted":
            error = ExtractionError("PASSWORD_PROTECTED", "The mail's content is encrypted. Send it decrypted.")
            self.attachments.append(Attachment("encrypted content", error))
            return []
        children: Any = part.get_payload()
        groups = [self.collect(child) for child in children]
        if part.get_content_subtype() == "alternative":  # The richest form comes last.
            return next((group for group in reversed(groups) if any(body.has_text for body in group)), [])
        return [body for group in groups for body in group]

    def _collect_leaf(self, part: message.Message) -> list[Body]:
        content_type = part.get_content_type()
        if _PARTS_WITHOUT_CONTENT.fullmatch(content_type):
            return []
        if "Content-Transfer-Encoding" in part:  # Python does not recognise a value with spaces around it.
            part.replace_header("Content-Transfer-Encoding", part["Content-Transfer-Encoding"].strip())
        data: Any = part.get_payload(decode=True) or b""
        name = _file_name(part)
        is_attached = part.get_content_disposition() == "attachment"
        is_undecoded = _has_defect(part, errors.InvalidBase64LengthDefect)
        if part.get_content_maintype() == "multipart":
            self.warnings.append("The mail's parts cannot be told apart, so it is given as it stands.")
            return [Body("text/plain", decode(data, None))]
        if content_type in _BODY_TYPES and not (name or is_attached or is_undecoded):
            if content_type == "text/plain":
                data = _UUENCODED_FILE.sub(self._take_uuencoded_file, data)
            text = data.decode("latin-1") if content_type == "text/rtf" else decode(data, part.get_content_charset())
            return [Body(content_type, text)]
        content: bytes | ExtractionError = data
        if content_type == "message/external-body":
            content = link_not_followed()
        elif is_undecoded:
            content = damaged_attachment()
        is_inline = not is_attached and ("Content-ID" in part or "Content-Location" in part)
        name = name or f"attachment-{len(self.attachments) + 1}{_extension_of(content_type)}"
        self.attachments.append(Attachment(name, content, is_inline))
        return []

    def _take_uuencoded_file(self, match: re.Match[bytes]) -> bytes:
        """Scripts on Unix still send files in the body, with `uuencode`."""
        content: bytes | ExtractionError
        try:
            content = b"".join(map(binascii.a2b_uu, match["lines"].splitlines()))
        except binascii.Error:
            content = damaged_attachment()
        self.attachments.append(Attachment(decode(match["name"], None), content))
        return b""


def _parse(data: bytes, *, headers_only: bool) -> message.Message:
    return parser.BytesParser(_Part, policy=_Policy()).parsebytes(data, headersonly=headers_only)


def _without_preamble(data: bytes) -> bytes:
    return data.removeprefix(b"\xef\xbb\xbf").lstrip(b"\r\n")


def _has_defect(part: message.Message, kind: type) -> bool:
    return any(isinstance(defect, kind) for defect in part.defects)


def _file_name(part: message.Message) -> str:
    """A name may be given twice, in ASCII and in full (RFC 2231). Many programs use encoded words instead."""
    for header, parameter in (("Content-Disposition", "filename"), ("Content-Type", "name")):
        try:
            values = [value for name, value in part.get_params([], header) if name.lower() == parameter]
            if values:
                return _decode_words(utils.collapse_rfc2231_value(values[-1]))
        except (TypeError, ValueError):  # The pieces of the name are numbered wrongly, or its character set is.
            continue
    return ""


def _decode_words(value: str) -> str:
    if "=?" not in value:
        return value.strip()
    try:
        return str(_UNSTRUCTURED_HEADER("subject", value)).strip()
    except ValueError:  # A word decodes to a lone surrogate.
        return value.strip()


def _extension_of(content_type: str) -> str:
    extensions = (extension for extension, known in mimetypes.types_map.items() if known == content_type)
    return "" if content_type == "application/octet-stream" else next(extensions, "")
