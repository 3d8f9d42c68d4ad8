"""Describes docmill's own routes, as an OpenAPI document and as a page that loads nothing from elsewhere."""

from html import escape
from importlib.metadata import version
from typing import Any, get_args

from docmill.http_api.extract_route import MEDIA_TYPES, PASSWORD_HEADER, ExtractQuery, ReadingQuery
from docmill.invoices.model import FIELD_NAMES, Source, Status

_ERRORS = {
    "400": "A parameter is wrong, or the body cannot be read.",
    "401": "The server needs a token.",
    "408": "The upload stopped before its end.",
    "413": "The file is past a limit.",
    "415": "The file's type is not supported.",
    "422": "The file is damaged or locked, or its time ran out.",
    "429": "The server is busy. Try again after Retry-After.",
    "500": "The process that read the file died.",
    "503": "No file can be read just now. Try again after Retry-After.",
}
_PLAIN_ROUTES = {
    "/health/live": "200 while the server answers.",
    "/health/ready": "200 while files can be read, and otherwise 503.",
    "/metrics": "Metrics in Prometheus' format.",
}
_RESULT_HEADERS = {
    "X-Docmill-Warnings": "The number of warnings. The JSON output has their texts.",
    "X-Docmill-Unread-Attachments": "The number of attachments that were not read.",
}
_FIELD_SCHEMA = {
    "type": "object",
    "required": ["value", "status", "source"],
    "properties": {
        "value": {"type": "string"},
        "status": {"enum": list(get_args(Status))},
        "source": {"enum": list(get_args(Source))},
        "page": {"type": ["integer", "null"]},
        "box": {"type": ["array", "null"], "items": {"type": "number"}},
        "reason": {"type": "string"},
    },
}
_INVOICE_SCHEMA = {
    "type": "object",
    "required": ["version", "fields", "line_items", "pairs", "warnings"],
    "properties": {
        "version": {"type": "integer"},
        "fields": {"type": "object", "properties": dict.fromkeys(FIELD_NAMES, _FIELD_SCHEMA)},
        "line_items": {"type": "array", "items": {"type": "object"}},
        "pairs": {"type": "array", "items": _FIELD_SCHEMA},
        "warnings": {"type": "array", "items": {"type": "string"}},
        "children": {"type": "array", "items": {"type": "object"}, "description": "The other invoices in the file."},
    },
}
_STYLE = (
    "body{font:16px/1.5 sans-serif;max-width:55em;margin:2em auto;padding:0 1em}"
    "td{padding:.2em 1em .2em 0;vertical-align:top}td:first-child{font-family:monospace}"
)


def openapi_document() -> dict[str, Any]:
    """Return the OpenAPI 3.1 document."""
    extract = _file_operation(
        "extract",
        "Extract one file. Its bytes decide its type.",
        ExtractQuery,
        "The text, the Markdown or the JSON details.",
        {media_type: {} for media_type in MEDIA_TYPES.values()},
    )
    invoice = _file_operation(
        "invoice",
        "Find the fields of one invoice, each with its evidence.",
        ReadingQuery,
        "The fields, the line items and the warnings.",
        {"application/json": {"schema": _INVOICE_SCHEMA}},
    )
    plain = {path: {"get": {"responses": {"200": {"description": about}}}} for path, about in _PLAIN_ROUTES.items()}
    return {
        "openapi": "3.1.0",
        "info": {"title": "docmill", "version": version("docmill")},
        "paths": {"/extract": {"post": extract}, "/invoice": {"post": invoice}, **plain},
        "components": {"securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    }


def _file_operation(
    operation_id: str, summary: str, query: type[ReadingQuery], about_result: str, content: dict[str, Any]
) -> dict[str, Any]:
    parameters = [
        {"name": name, "in": "query", "description": schema["description"], "schema": schema}
        for name, schema in query.model_json_schema()["properties"].items()
    ]
    text = {"type": "string"}
    parameters.append({"name": PASSWORD_HEADER, "in": "header", "description": "A PDF's password.", "schema": text})
    file = {"type": "string", "format": "binary"}
    error = {"application/json": {"schema": {"type": "object", "properties": {"code": text, "message": text}}}}
    result = {
        "description": about_result,
        "headers": {
            name: {"description": about, "schema": {"type": "integer"}} for name, about in _RESULT_HEADERS.items()
        },
        "content": content,
    }
    return {
        "summary": summary,
        "operationId": operation_id,
        "parameters": parameters,
        "security": [{}, {"token": []}],
        "requestBody": {
            "required": True,
            "content": {
                "application/octet-stream": {"schema": file},
                "multipart/form-data": {"schema": {"type": "object", "properties": {"file": file}}},
            },
        },
        "responses": {"200": result}
        | {status: {"description": about, "content": error} for status, about in _ERRORS.items()},
    }


def openapi_page() -> str:
    """Return the same for people, as HTML with no script."""
    paths = openapi_document()["paths"]
    extract = paths["/extract"]["post"]
    parameters = {each["name"]: f"{each['description']} {_choices(each['schema'])}" for each in extract["parameters"]}
    statuses = {status: response["description"] for status, response in extract["responses"].items()}
    return (
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>docmill</title><style>{_STYLE}</style>'
        '<h1>docmill</h1><p>This page describes <a href="openapi.json">openapi.json</a>. '
        "The server also has the routes of Apache Tika 3, such as <code>PUT /tika</code>.</p>"
        f"<h2>POST /extract</h2><p>{escape(extract['summary'])} Send it as the body, or in a form.</p>"
        "<pre>curl --data-binary @invoice.pdf 'http://HOST:PORT/extract?format=markdown'</pre>"
        f"<h3>Parameters</h3>{_table(parameters)}<h3>Statuses</h3>{_table(statuses)}"
        f"<h3>Headers of a result</h3>{_table(_RESULT_HEADERS)}"
        f"<h2>POST /invoice</h2><p>{escape(paths['/invoice']['post']['summary'])} The result is JSON. All else is as "
        "above, but for <code>format</code> and <code>layout</code>, which it does not take.</p>"
        f"<h2>Other routes</h2>{_table(_PLAIN_ROUTES)}</html>"
    )


def _choices(schema: dict[str, Any]) -> str:
    choices = schema.get("anyOf", [schema])[0].get("enum")
    return f"One of: {', '.join(choices)}." if choices else ""


def _table(rows: dict[str, str]) -> str:
    cells = "".join(f"<tr><td>{escape(name)}</td><td>{escape(text)}</td></tr>" for name, text in rows.items())
    return f"<table>{cells}</table>"
