"""`POST /invoice`: an invoice's fields, as `docmill invoice` gives them."""

from starlette.requests import Request
from starlette.responses import Response

from docmill.extraction.model import Extraction, embedded_files
from docmill.http_api.extract_route import ReadingQuery, parse_query, reading_options
from docmill.http_api.extractor import HttpExtractor
from docmill.http_api.uploads import Upload
from docmill.invoices import INVOICE_OPTIONS, Invoice, Labels, find_invoice
from docmill.invoices.details import render_invoice


async def invoice(extractor: HttpExtractor, labels: Labels, request: Request) -> Response:
    """Find the fields of the file in the request's body or form."""
    query = parse_query(ReadingQuery, request)
    options = reading_options(extractor.pool.options, query, request, INVOICE_OPTIONS)

    def handle(upload: Upload) -> Response:
        result = extractor.pool.read(upload.data, options=options)
        found = find_invoice(result, labels)
        headers = {
            "X-Docmill-Warnings": str(_count_warnings(found)),
            "X-Docmill-Unread-Attachments": str(_count_unread_attachments(result)),
        }
        return Response(b"".join(render_invoice(found, upload.name)), headers=headers, media_type="application/json")

    return await extractor.respond(request, handle)


def _count_warnings(invoice: Invoice) -> int:
    """A field in conflict counts as a warning."""
    conflicts = sum(field.status == "conflict" for field in invoice.fields.values())
    return len(invoice.warnings) + conflicts + sum(map(_count_warnings, invoice.children))


def _count_unread_attachments(result: Extraction) -> int:
    """An invoice's own XML is among the skipped attachments, although its values were read."""
    files = [result, *(child for _, child in embedded_files(result))]
    read_xml = sum(not each.error for file in files if file.skipped_attachments for each in file.e_invoices)
    return max(result.unread_attachments - read_xml, 0)
