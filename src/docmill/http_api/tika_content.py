"""Writes an extraction as Tika does: as text or XHTML, with metadata under Tika's keys."""

import re
from collections.abc import Iterator
from html import escape
from typing import Any

from docmill.extraction import Extraction
from docmill.extraction.model import embedded_files
from docmill.extraction.render.registry import RENDERERS
from docmill.http_api.extractor import warnings_of
from docmill.http_api.uploads import Upload

Metadata = dict[str, Any]
CONTENT = "X-TIKA:content"

_NOT_ALLOWED_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def whole_content(result: Extraction, handler: str) -> str:
    """Return the content of a file and of its attachments together. `handler` is Tika's name for the form."""
    if handler in ("xml", "html"):
        return _xhtml([*_page_elements(result), *_attachment_elements(result)])
    renderer = RENDERERS["markdown" if handler == "md" else "text"]
    return b"".join(renderer.render(result, "")).decode().replace("\f", "\n")


def file_metadata(result: Extraction, upload: Upload) -> Metadata:
    """Return the metadata of the file that was sent. Its warnings include those of its attachments."""
    metadata = _metadata(result, upload.name) | {"Content-Length": str(len(upload.data))}
    problems = warnings_of(result)
    for path, child in embedded_files(result):
        problems += [f"{path}: {problem}" for problem in ([child.error] if child.error else warnings_of(child))]
    return metadata | ({"X-TIKA:EXCEPTION:warn": problems} if problems else {})


def recursive_metadata(result: Extraction, upload: Upload, handler: str) -> list[Metadata]:
    """Return one entry for the file and one for each attachment, each with its own content only."""
    entries = [file_metadata(result, upload) | {"X-TIKA:embedded_depth": "0"} | _own_content(result, handler)]
    entries += _embedded_entries(result, handler, 1)
    return entries


def _embedded_entries(parent: Extraction, handler: str, depth: int) -> Iterator[Metadata]:
    for child in parent.children:
        entry = _metadata(child, child.name) | {
            "X-TIKA:embedded_resource_path": f"/{child.path}",
            "X-TIKA:embedded_depth": str(depth),
        }
        if child.error:
            entry["X-TIKA:EXCEPTION:embedded_exception"] = child.error
        elif warnings := warnings_of(child):
            entry["X-TIKA:EXCEPTION:warn"] = warnings
        yield entry | _own_content(child, handler)
        yield from _embedded_entries(child, handler, depth + 1)


def _metadata(file: Extraction, name: str) -> Metadata:
    properties = file._properties
    metadata = {
        "Content-Type": file.media_type,
        "X-TIKA:Parsed-By": ["docmill", *dict.fromkeys(page.engine for page in file.pages)],
        "resourceName": name,
        "xmpTPg:NPages": str(len(file.pages)) if file.pages else "",
        "dc:title": properties.title,
        "dc:creator": properties.author,
        "dcterms:created": properties.created,
        "dcterms:modified": properties.modified,
    }
    return {key: value for key, value in metadata.items() if value}


def _own_content(file: Extraction, handler: str) -> Metadata:
    if handler == "ignore" or not file.pages:
        return {}
    return {CONTENT: _xhtml(_page_elements(file)) if handler in ("xml", "html") else file.text.replace("\f", "\n")}


def _page_elements(file: Extraction) -> list[str]:
    return [f'<div class="page"><pre>{_escape(page.text)}</pre></div>' for page in file.pages]


def _attachment_elements(result: Extraction) -> Iterator[str]:
    for path, child in embedded_files(result):
        body = f"<p>Not read: {_escape(child.error)}</p>" if child.error else "".join(_page_elements(child))
        yield f'<div class="package-entry"><h1>{_escape(path)}</h1>{body}</div>'


def _xhtml(elements: list[str]) -> str:
    body = "\n".join(elements)
    return f'<html xmlns="http://www.w3.org/1999/xhtml">\n<head><title></title></head>\n<body>{body}</body></html>'


def _escape(text: str) -> str:
    return escape(_NOT_ALLOWED_IN_XML.sub("\ufffd", text), quote=False)
