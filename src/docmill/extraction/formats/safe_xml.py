"""Parses XML from strangers: a DTD is refused, so no entity is ever expanded or fetched."""

import io
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from lxml import etree

from docmill.core.errors import ExtractionError

Element = etree._Element
XmlError = etree.XMLSyntaxError

_PARSER_OPTIONS: dict[str, Any] = {
    "resolve_entities": False,
    "no_network": True,
    "remove_comments": True,
    "remove_pis": True,
    "huge_tree": True,  # An attachment in base64 may be longer than the usual limit for one text.
}
_PROLOG_BYTES = 4096


def parse_xml(data: bytes) -> Element:
    """Return the root element. Raise XmlError if the XML is not well formed."""
    _check_prolog(data)
    root: Element = etree.fromstring(data.lstrip(), etree.XMLParser(**_PARSER_OPTIONS))
    _check_tree(root)
    return root


def iterate_xml(data: bytes, tag: str) -> Iterator[Element]:
    """Yield each element with that tag and then free it, so that memory stays small. The root element comes last."""
    _check_prolog(data)
    events = etree.iterparse(io.BytesIO(data), tag=tag, **_PARSER_OPTIONS)
    for _, element in events:
        yield element
        element.clear()
        if (previous := element.getprevious()) is not None and (parent := element.getparent()) is not None:
            parent.remove(previous)
    assert events.root is not None
    _check_tree(events.root)
    yield events.root


def local_name(element: Element) -> str:
    """An element's name without its namespace."""
    return _without_namespace(str(element.tag))


@lru_cache(maxsize=4096)
def _without_namespace(tag: str) -> str:
    return tag.rpartition("}")[2]


def _check_prolog(data: bytes) -> None:
    """Look before parsing, or the parser's own guard against entities would call the file damaged."""
    if b"<!DOCTYPE" in data[:_PROLOG_BYTES].partition(b"<![CDATA[")[0]:
        raise _has_dtd()


def _check_tree(root: Element) -> None:
    if root.getroottree().docinfo.internalDTD is not None:
        raise _has_dtd()


def _has_dtd() -> ExtractionError:
    return ExtractionError(
        "CORRUPT_FILE", "The file's XML has a DTD, whose entities are not safe to expand. Send it without one."
    )
