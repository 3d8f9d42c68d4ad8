"""The routes of Tika 3's server, and the few of Tika 4's that do not conflict with them."""

import csv
import io
import json
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from http import HTTPStatus
from importlib.metadata import version
from typing import Any

from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from docmill.core.errors import ExtractionError
from docmill.extraction import Extraction, Options
from docmill.extraction.language import detect_language
from docmill.http_api.errors import RequestError, bad_request
from docmill.http_api.extractor import HttpExtractor, summary_headers
from docmill.http_api.tika_content import CONTENT, Metadata, file_metadata, recursive_metadata, whole_content
from docmill.http_api.tika_unpack import METADATA_MEMBER, TAR, TEXT_MEMBER, archive_response
from docmill.http_api.uploads import Upload, header_text
from docmill.settings.languages import two_letter_code

_UNKNOWN_TYPE = "application/octet-stream"
_HANDLERS = {"text": "text", "txt": "text", "body": "text", "html": "html", "xml": "xml", "md": "md", "markdown": "md"}
_RMETA_HANDLERS = {name: handler for name, handler in _HANDLERS.items() if handler != "md"} | {"ignore": "ignore"}
_MEDIA_TYPES = {"text": "text/plain", "html": "text/html", "xml": "text/xml", "md": "text/markdown"}
_OCR_MODES = {"no_ocr": "never", "ocr_only": "always"}  # Tika's other strategies are our `auto`.
_MAX_NUMBER_DIGITS = 12

# Checking new options costs a sixth of a short request, and most requests ask for the same ones.
_changed_options: Callable[..., Options] = lru_cache(replace)

_Writer = Callable[[Extraction, Upload], Response]


class TikaRoutes:
    """Each route takes the file as the body or in a form, by PUT or POST."""

    def __init__(self, extractor: HttpExtractor) -> None:
        self._extractor = extractor
        self._version = f"docmill {version('docmill')}, with the routes of Apache Tika 3"

    def routes(self) -> list[Route]:
        """Return the routes. A fixed path stands before a pattern that would match it."""
        endpoints = {
            "/tika": self._content,
            "/tika/form": self._content,
            "/tika/main": self._main_content,
            "/tika/form/main": self._main_content,
            "/tika/json": self._version_4_json,
            "/tika/json/{handler}": self._version_4_json,
            "/tika/form/{handler}": self._content,
            "/tika/{handler}": self._content,
            "/rmeta": self._recursive,
            "/rmeta/form": self._recursive,
            "/rmeta/form/{handler}": self._recursive,
            "/rmeta/{handler}": self._recursive,
            "/meta": self._metadata,
            "/meta/form": self._metadata,
            "/meta/{field}": self._metadata,
            "/unpack": self._unpack,
            "/unpack/all": self._unpack,
            "/detect": self._detect,
            "/detect/stream": self._detect,
            "/language/stream": self._language_of_file,
            "/language/string": self._language_of_text,
        }
        uploads = [Route(path, endpoint, methods=["PUT", "POST"]) for path, endpoint in endpoints.items()]
        return [*uploads, Route("/tika", self._greet), Route("/version", self._greet)]

    async def _greet(self, _: Request) -> Response:
        return PlainTextResponse(self._version)

    async def _content(self, request: Request) -> Response:
        """The path's handler gives JSON, unless the client asks for plain text. Without one, `Accept` decides."""
        accept = request.headers.get("accept", "")
        by_accept = "text" if "text/plain" in accept else "html" if "text/html" in accept else "xml"
        handler = _handler(request, _HANDLERS, by_accept)
        is_raw_by_default = "handler" not in request.path_params or handler == "md" or "text/" in accept
        as_json = "application/json" in accept or not is_raw_by_default

        def write(result: Extraction, upload: Upload) -> Response:
            content = whole_content(result, handler)
            if as_json:
                return _json(_limited(request, [file_metadata(result, upload) | {CONTENT: content}])[0])
            return Response(content.encode(errors="replace"), media_type=_MEDIA_TYPES[handler])

        return await self._extract(request, write, handler, properties=as_json)

    async def _main_content(self, request: Request) -> Response:
        return await self._extract(request, lambda result, _: PlainTextResponse(whole_content(result, "text")))

    async def _version_4_json(self, request: Request) -> Response:
        handler = _handler(request, _HANDLERS, "md")

        def write(result: Extraction, upload: Upload) -> Response:
            return _json(file_metadata(result, upload) | {"tk:content": whole_content(result, handler)})

        return await self._extract(request, write, handler)

    async def _recursive(self, request: Request) -> Response:
        handler = _handler(request, _RMETA_HANDLERS, "xml")
        return await self._extract(
            request, lambda result, upload: _json(_limited(request, recursive_metadata(result, upload, handler)))
        )

    async def _metadata(self, request: Request) -> Response:
        accept = request.headers.get("accept", "")
        field = request.path_params.get("field")

        def write(result: Extraction, upload: Upload) -> Response:
            metadata = file_metadata(result, upload) | {"language": two_letter_code(result.language)}
            if field is not None and field not in metadata:
                raise RequestError(HTTPStatus.NOT_FOUND, "NO_SUCH_FIELD", "The file has no such metadata.")
            metadata = metadata if field is None else {field: metadata[field]}
            if field is not None and "text/plain" in accept:
                return PlainTextResponse("\n".join(_values(metadata[field])))
            return _csv(metadata) if "text/csv" in accept else _json(metadata)

        return await self._extract(request, write)

    async def _unpack(self, request: Request) -> Response:
        pool = self._extractor.pool
        options = _options(pool.options, request.headers)
        as_tar = TAR in request.headers.get("accept", "")

        def handle(upload: Upload) -> Response:
            extras = {}
            if request.url.path.endswith("/all"):
                result = pool.read(upload.data, options=options)
                extras[TEXT_MEMBER] = result.text.replace("\f", "\n").encode(errors="replace")
                extras[METADATA_MEMBER] = bytes(_csv(file_metadata(result, upload)).body)
            return archive_response(pool.unpack(upload.data, options), extras, as_tar=as_tar, temp_dir=options.temp_dir)

        return await self._extractor.respond(request, handle)

    async def _detect(self, request: Request) -> Response:
        def handle(upload: Upload) -> Response:
            try:
                return PlainTextResponse(self._extractor.pool.detect(upload.data))
            except ExtractionError as error:
                if error.code not in ("UNSUPPORTED_TYPE", "EMPTY_FILE"):
                    raise
                return PlainTextResponse(_UNKNOWN_TYPE)

        return await self._extractor.respond(request, handle)

    async def _language_of_file(self, request: Request) -> Response:
        return await self._extract(request, lambda result, _: PlainTextResponse(two_letter_code(result.language)))

    async def _language_of_text(self, request: Request) -> Response:
        def handle(upload: Upload) -> Response:
            language = detect_language([upload.data.decode(errors="replace")], self._extractor.pool.options.languages)
            return PlainTextResponse(two_letter_code(language))

        return await self._extractor.respond(request, handle)

    async def _extract(
        self, request: Request, write: _Writer, handler: str = "text", *, properties: bool = True
    ) -> Response:
        pool = self._extractor.pool
        options = _options(pool.options, request.headers, blocks=handler == "md", properties=properties)

        def handle(upload: Upload) -> Response:
            result = pool.read(upload.data, options=options)
            if _skips_embedded(request.headers):
                result = replace(result, children=())
            response = write(result, upload)
            response.headers.update(summary_headers(result))
            return response

        return await self._extractor.respond(request, handle)


def _handler(request: Request, handlers: dict[str, str], default: str) -> str:
    name = request.path_params.get("handler", default).lower()
    if name not in handlers:
        raise RequestError(HTTPStatus.NOT_FOUND, "NO_SUCH_ROUTE", f"End the path with one of: {', '.join(handlers)}.")
    return handlers[name]


def _options(defaults: Options, headers: Headers, *, blocks: bool = False, properties: bool = False) -> Options:
    """Apply those of Tika's headers that mean something here. The others are ignored."""
    skips_ocr = headers.get("x-tika-ocrskipocr", "").lower() == "true"
    strategy = "no_ocr" if skips_ocr else headers.get("x-tika-pdfocrstrategy", "").lower()
    options = _changed_options(
        defaults,
        tesseract_language=headers.get("x-tika-ocrlanguage") or defaults.tesseract_language,
        ocr_mode=_OCR_MODES.get(strategy, defaults.ocr_mode),
        attachments=not _skips_embedded(headers),
        blocks=blocks,
        properties=properties,
    )
    if password := header_text(headers.get("password", "")):
        options = replace(options, password=password)
    milliseconds = _number(headers, "X-Tika-Timeout-Millis")
    if milliseconds:
        return options.with_timeout(min(milliseconds / 1000, defaults.document_timeout_seconds))
    return options


def _skips_embedded(headers: Headers) -> bool:
    return headers.get("x-tika-skip-embedded", "").lower() == "true"


def _number(headers: Headers, name: str) -> int | None:
    """Return a limit from a header. Tika's -1 means that there is none."""
    text = headers.get(name, "-1")
    if text == "-1":
        return None
    if not text.isdecimal() or len(text) > _MAX_NUMBER_DIGITS:
        raise bad_request(f"The header {name} must be a whole number.")
    return int(text)


def _limited(request: Request, entries: list[Metadata]) -> list[Metadata]:
    """Apply `maxEmbeddedResources` and `writeLimit`. The first entry says so if either leaves something out."""
    max_embedded = _number(request.headers, "maxEmbeddedResources")
    if max_embedded is not None and len(entries) > 1 + max_embedded:
        entries = entries[: 1 + max_embedded]
        entries[0]["X-TIKA:EXCEPTION:embedded_resource_limit_reached"] = "true"
    characters_left = _number(request.headers, "writeLimit")
    for entry in entries if characters_left is not None else ():
        content = entry.get(CONTENT, "")
        if len(content) > (characters_left or 0):
            entry[CONTENT] = content[:characters_left]
            entries[0]["X-TIKA:EXCEPTION:write_limit_reached"] = "true"
        characters_left = max((characters_left or 0) - len(content), 0)
    return entries


def _values(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value


def _json(content: Any) -> Response:
    return Response(json.dumps(content, ensure_ascii=False).encode(errors="replace"), media_type="application/json")


def _csv(metadata: Metadata) -> Response:
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_ALL, lineterminator="\n")
    for key, value in metadata.items():
        # A spreadsheet would run a title that begins like a formula.
        writer.writerow([key, *(f"'{each}" if each[0] in "=+-@\t\r" else each for each in _values(value))])
    return Response(text.getvalue().encode(errors="replace"), media_type="text/csv")
