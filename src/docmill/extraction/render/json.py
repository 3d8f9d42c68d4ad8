"""The JSON output, which is also the service's details file. details.schema.json describes it."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from docmill.extraction.model import Extraction, Page
from docmill.extraction.words import Word

if TYPE_CHECKING:
    from docmill.extraction.blocks import Cell, Table

# Raise this only for a change that would mislead a reader of the old form. A new field is no such change.
DETAILS_VERSION = 1


def render_json(result: Extraction, file_name: str) -> Iterator[bytes]:
    """Yield the details as one line, so that the outputs of several files make JSON Lines."""
    import json  # Plain text starts sooner without it.

    line = json.dumps({"file": file_name, **details(result)}, ensure_ascii=False, separators=(",", ":"))
    yield line.encode(errors="replace") + b"\n"


def details(result: Extraction) -> dict[str, Any]:
    """Return the result as plain data. The fields for embedded files are left out where they would be empty."""
    optional = {
        "name": result.name,
        "path": result.path,
        "error": result.error,
        "unread_attachments": result.unread_attachments,
        "skipped_attachments": list(result.skipped_attachments),
        "e_invoices": [
            {"values": each.values, "accounts": list(each.accounts), "lines": list(each.lines), "error": each.error}
            for each in result.e_invoices
        ],
        "children": list(map(details, result.children)),
    }
    return {
        "version": DETAILS_VERSION,
        "media_type": result.media_type,
        "language": result.language,
        "engine": result.engine,
        "confidence": result.confidence,
        "missing_pages": list(result.missing_pages),
        "pages": list(map(_page, result.pages, [None, *result.pages])),
        **{name: value for name, value in optional.items() if value},
    }


def _page(page: Page, previous: Page | None) -> dict[str, Any]:
    hidden = [{"text": word.text, "box": list(word[1:5]), "reason": word.reason} for word in page.hidden_words]
    barcodes = [{"text": barcode.text, "box": list(barcode.box)} for barcode in page.barcodes]
    return {
        "number": page.number,
        "width": round(page.width, 2),
        "height": round(page.height, 2),
        "unit": page.unit,
        "method": page.method,
        "engine": page.engine,
        "confidence": round(page.confidence, 4),
        "warnings": list(page.warnings),
        "doubtful_numbers": page.doubtful_numbers,
        "text": page.text,
        "words": [_word(word) for word in page.words],
        **({"tables": tables} if (tables := _tables(page, previous)) else {}),
        **({"barcodes": barcodes} if barcodes else {}),
        **({"hidden_words": hidden} if hidden else {}),
        **({"unread_lines": list(map(list, page.unread_lines))} if page.unread_lines else {}),
    }


def _tables(page: Page, previous: Page | None) -> list[dict[str, Any]]:
    if not (tables := page.tables):
        return []
    from docmill.extraction.tables.continuation import find_link  # Plain text starts sooner without the blocks.

    link = find_link(previous, page) if previous else None
    continued = link.lower if link else None
    return [_table(table, is_continued=index == continued) for index, table in enumerate(tables)]


def _table(table: "Table", *, is_continued: bool) -> dict[str, Any]:
    return {
        **({"box": list(table.box)} if table.box else {}),
        "row_count": table.row_count,
        "column_count": table.column_count,
        "continued": is_continued,
        "cells": list(map(_cell, table.cells)),
    }


def _cell(cell: "Cell") -> dict[str, Any]:
    return {
        "text": cell.text,
        "row": cell.row,
        "column": cell.column,
        "row_span": cell.row_span,
        "column_span": cell.column_span,
        "is_header": cell.is_header,
        **({"box": list(cell.box)} if cell.box else {}),
    }


def _word(word: Word) -> dict[str, Any]:
    return {
        "text": word.text,
        "box": list(word[1:5]),
        "confidence": word.confidence,
        "offset": word.offset,
        "doubtful": word.doubtful,
        "from_ocr": word.from_ocr,
    }
