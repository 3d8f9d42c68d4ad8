"""The details file: a result as JSON. details.schema.json describes it."""

from typing import Any

from docmill.extraction.model import Extraction, Page

# Raised only by a change that would mislead a reader of the old form. A new field does not.
DETAILS_VERSION = 1


def details(result: Extraction) -> dict[str, Any]:
    return {
        "version": DETAILS_VERSION,
        "media_type": result.media_type,
        "language": result.language,
        "engine": result.engine,
        "confidence": result.confidence,
        "missing_pages": list(result.missing_pages),
        "pages": [_page(page) for page in result.pages],
    }


def _page(page: Page) -> dict[str, Any]:
    return {
        "number": page.number,
        "width": round(page.width, 2),
        "height": round(page.height, 2),
        "unit": page.unit,
        "method": page.method,
        "engine": page.engine,
        "confidence": round(page.confidence, 4),
        "warnings": list(page.warnings),
        "text": page.text,
        "words": [{"text": word.text, "box": list(word[1:5]), "confidence": word.confidence} for word in page.words],
    }
