"""Draws tables and prose with ReportLab, and reads the result in this process."""

import io

from reportlab.platypus import Table as Flowable

from docmill.extraction import Extraction, Options
from docmill.extraction.formats.pdf.format import PdfFormat
from docmill.extraction.model import Page
from tests.support.files import pdf

GRID = ("GRID", (0, 0), (-1, -1), 0.5, "black")
ROW_LINES = ("LINEBELOW", (0, 0), (-1, -1), 0.5, "black")
STRIPES = ("ROWBACKGROUNDS", (0, 0), (-1, -1), ["lightgrey", None])
RIGHT_ALIGNED = ("ALIGN", (1, 0), (-1, -1), "RIGHT")
TOP_ALIGNED = ("VALIGN", (0, 0), (-1, -1), "TOP")
PROSE = (
    "The council met twice in the spring and\nagreed that the harbour dues should be\n"
    "raised to pay for the new breakwater that\nthe storms of last winter made necessary\nfor the smaller boats."
)


def table(rows, *style, widths=None, x=60, y=740):
    def draw(canvas):
        flowable = Flowable([list(row) for row in rows], colWidths=widths, style=list(style))
        _, height = flowable.wrapOn(canvas, 500, 800)
        flowable.drawOn(canvas, x, y - height)

    return draw


def parse(*pages, **options):
    parsed = PdfFormat().parse(
        io.BytesIO(pdf(*pages)), range(1, 100), Options(blocks=True, ocr_mode="never", **options)
    )
    return Extraction(tuple(page for page in parsed if isinstance(page, Page)), "application/pdf")


def rows_of(*pages):
    return [list(found.rows) for found in parse(*pages).tables]


def spanning(found):
    return {
        cell.text: (cell.row_span, cell.column_span) for cell in found.cells if cell.row_span * cell.column_span > 1
    }
