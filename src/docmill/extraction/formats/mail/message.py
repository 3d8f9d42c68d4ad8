"""A mail, whichever kind of file it came from, and how it becomes a page and embedded files."""

import base64
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple
from urllib.parse import quote

from docmill.core.errors import ExtractionError
from docmill.extraction.blocks import Paragraph, lines_from_text, printed_text
from docmill.extraction.budget_errors import nested_too_deep
from docmill.extraction.formats.base import EmbeddedFile, PageCount, Parsed
from docmill.extraction.formats.html import read_html
from docmill.extraction.formats.logos import is_logo
from docmill.extraction.formats.rtf import read_rtf
from docmill.extraction.formats.structured import Content, page_from_blocks
from docmill.extraction.formats.text import read_text
from docmill.settings.extraction import Options

_LOGOS = "Small images in the body, such as logos, were not read ({count}). To read one, send it as an attachment."
_INVALID_BASE64 = "A\n"  # A part that has only this is read as damaged.
_IMAGE_IN_MAIL = re.compile(r"<img\s[^<>]*?src\s*=\s*[\"']?cid:[^<>]*>", re.IGNORECASE)
_INVISIBLE_HTML = re.compile(r"<head\b.*?(?:</head>|<body\b|\Z)|<[^<>]*>|&nbsp;", re.IGNORECASE | re.DOTALL)


class Body(NamedTuple):
    """Text that a mail program shows. RTF has one character for each byte."""

    media_type: str
    source: str

    @property
    def has_text(self) -> bool:
        text = _INVISIBLE_HTML.sub("", self.source) if self.media_type == "text/html" else self.source
        return bool(text.strip())


class Attachment(NamedTuple):
    """An attached file. An inline one is meant to be shown in the body."""

    name: str
    content: "AttachmentContent"
    is_inline: bool = False


class Mail(NamedTuple):
    """`attachments` may be read only once, and `headers` are those to show."""

    headers: Sequence[tuple[str, str]]
    bodies: Sequence[Body]
    attachments: Iterable[Attachment]
    warnings: Sequence[str]


AttachmentContent = bytes | Mail | ExtractionError


def parse_mail(mail: Mail, options: Options) -> Iterator[Parsed]:
    """Yield what `Format.parse` must: the attachments, and then one page with the headers and the body."""
    page = Content(options)
    for name, content, is_inline in mail.attachments:
        if isinstance(content, Mail):
            content = _to_eml(content, options, depth=1)
        if is_inline and isinstance(content, bytes) and is_logo(io.BytesIO(content)):
            page.warn(_LOGOS)
        else:
            yield EmbeddedFile(name, io.BytesIO(content) if isinstance(content, bytes) else content, is_content=True)
    # A line feed in a value must not pass for the start of another header.
    headers = [f"{name}: {' '.join(printed_text(value).split())}" for name, value in mail.headers if value.strip()]
    page.blocks.append(Paragraph(lines_from_text("\n".join(headers))))
    for body in mail.bodies:
        _add_body(page, body, options)
    yield PageCount(1)
    warnings = list(dict.fromkeys([*mail.warnings, *page.warnings]))
    yield page_from_blocks(1, page.blocks, options, engine="mail", warnings=warnings)


def damaged_attachment() -> ExtractionError:
    return ExtractionError("CORRUPT_FILE", "The attachment is damaged or cut off. Get a new copy of the mail.")


def _add_body(page: Content, body: Body, options: Options) -> None:
    """A body that cannot be read must not cost the attachments."""
    try:
        if body.media_type == "text/html":
            # The images that a mail carries are its attachments, so the HTML reader must not report them as unread.
            content = read_html(_IMAGE_IN_MAIL.sub("<wbr>", body.source), options)
        elif body.media_type == "text/rtf":
            content = read_rtf(body.source.encode("latin-1"), options)
        else:
            content = read_text(body.source, options)
    except (ExtractionError, RecursionError):
        page.warn("The mail's body is damaged or nested too deeply, and was not read.")
        return
    page.blocks += content.blocks
    for warning in content.warnings:
        page.warn(warning)


def _to_eml(mail: Mail, options: Options, depth: int) -> bytes:
    """Outlook keeps an attached mail as properties, and not as a file. This makes a file of it."""
    if depth > options.max_attachment_depth:
        raise nested_too_deep(options)
    parts = []
    for body in mail.bodies:
        data = body.source.encode("latin-1" if body.media_type == "text/rtf" else "utf-8", "replace")
        parts.append(_mime_part(body.media_type, "inline", data))
    parts += [_mime_part("text/plain", "inline", f"[{warning}]".encode()) for warning in mail.warnings]
    for name, content, is_inline in mail.attachments:
        disposition = f"{'inline' if is_inline else 'attachment'}; filename*=utf-8''{quote(name, errors='replace')}"
        if isinstance(content, Mail):
            content = _to_eml(content, options, depth + 1)
        if isinstance(content, ExtractionError) and content.code == "CORRUPT_FILE":
            parts.append(_mime_part("application/octet-stream", disposition, b"") + _INVALID_BASE64)
        elif isinstance(content, ExtractionError):
            parts.append(_mime_part("message/external-body", disposition, b""))
        else:
            parts.append(_mime_part("application/octet-stream", f"{disposition}\nContent-ID: <{len(parts)}>", content))
    headers = "".join(f"{name}: {' '.join(value.split())}\n" for name, value in mail.headers)
    # No line of base64 begins with a hyphen, so any boundary will do.
    text = f"{headers}Content-Type: multipart/mixed; boundary=part\n\n{''.join(parts)}--part--\n"
    return text.encode(errors="replace")


def _mime_part(media_type: str, disposition: str, data: bytes) -> str:
    return (
        f"--part\nContent-Type: {media_type}; charset=utf-8\nContent-Disposition: {disposition}\n"
        f"Content-Transfer-Encoding: base64\n\n{base64.b64encode(data).decode()}\n"
    )
