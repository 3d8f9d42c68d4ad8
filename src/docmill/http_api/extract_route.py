"""`POST /extract`: docmill's own route, which gives text, Markdown or the JSON details."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field
from starlette.requests import Request
from starlette.responses import Response

from docmill.core.worker_settings import parse
from docmill.extraction import Options
from docmill.extraction.render.registry import RENDERERS
from docmill.http_api.errors import bad_request
from docmill.http_api.extractor import HttpExtractor, summary_headers
from docmill.http_api.uploads import Upload, header_text
from docmill.settings.extraction import Layout, OcrMode
from docmill.settings.page_ranges import parse_page_ranges

MEDIA_TYPES = {"text": "text/plain", "markdown": "text/markdown", "json": "application/json"}
PASSWORD_HEADER = "X-Docmill-Password"  # A query would put the password in proxies' logs.


class ReadingQuery(BaseModel):
    """The parameters that all of docmill's own routes take. One that is left out has the server's setting."""

    model_config = ConfigDict(extra="forbid")

    lang: Annotated[str | None, Field(description="Languages as Tesseract spells them, such as eng,swe.")] = None
    ocr: Annotated[OcrMode | None, Field(description="When to run OCR.")] = None
    pages: Annotated[str | None, Field(description="The pages to read, such as 1-3,7,10-.")] = None
    attachments: Annotated[bool | None, Field(description="Read the attachments of any file, not only of mail.")] = None
    allow_partial: Annotated[bool | None, Field(description="Continue past pages that cannot be read.")] = None
    timeout_seconds: Annotated[float | None, Field(gt=0, description="A time limit below the server's.")] = None


class ExtractQuery(ReadingQuery):
    """The parameters of `/extract`."""

    format: Annotated[Literal["text", "markdown", "json"], Field(description="The output.")] = "text"
    layout: Annotated[Layout | None, Field(description="Keep rows and columns, or go column by column.")] = None


Query = TypeVar("Query", bound=ReadingQuery)


async def extract(extractor: HttpExtractor, request: Request) -> Response:
    """Extract the file in the request's body or form."""
    query = parse_query(ExtractQuery, request)
    renderer = RENDERERS[query.format]
    needed = {"layout": query.layout, "words": renderer.needs_words, "blocks": renderer.needs_blocks}
    options = reading_options(extractor.pool.options, query, request, needed)

    def handle(upload: Upload) -> Response:
        result = extractor.pool.read(upload.data, options=options)
        body = b"".join(renderer.render(result, upload.name))
        return Response(body, headers=summary_headers(result), media_type=MEDIA_TYPES[query.format])

    return await extractor.respond(request, handle)


def parse_query(model: type[Query], request: Request) -> Query:
    if unknown := request.query_params.keys() - model.model_fields.keys():
        raise bad_request(f"There is no parameter {min(unknown)!r}. Use: {', '.join(model.model_fields)}.")
    return parse(model, request.query_params)


def reading_options(defaults: Options, query: ReadingQuery, request: Request, needed: Mapping[str, Any]) -> Options:
    """`needed` are the options that the route's output asks for."""
    given: dict[str, Any] = {
        "tesseract_language": query.lang,
        "ocr_mode": query.ocr,
        "page_ranges": None if query.pages is None else parse_page_ranges(query.pages),
        "attachments": query.attachments,
        "allow_partial": query.allow_partial,
        "password": header_text(request.headers.get(PASSWORD_HEADER, "")) or None,
        **needed,
    }
    options = replace(defaults, **{name: value for name, value in given.items() if value is not None})
    if query.timeout_seconds:
        return options.with_timeout(min(query.timeout_seconds, defaults.document_timeout_seconds))
    return options
