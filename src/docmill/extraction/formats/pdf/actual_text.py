"""Works around PDFium's placing of ActualText, the text that a file gives for glyphs such as ligatures.

Inside a form, PDFium leaves out the form's matrix for those characters, so they land elsewhere or off the page.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pypdfium2_raw as pdfium

from docmill.extraction.formats.pdf.batch_calls import HAS_ACTUAL_TEXT, TYPE
from docmill.extraction.formats.pdf.page_objects import IDENTITY, PageObjects


def has_misplaced_text(objects: PageObjects) -> bool:
    if len(objects.forms) == 1:
        return False
    return any(objects.outer_matrix(index) != IDENTITY for index in objects.columns[HAS_ACTUAL_TEXT].nonzero()[0])


@contextmanager
def text_in_page_space(objects: PageObjects) -> Iterator[None]:
    """Move the forms' matrices to the text objects in them. The page must not be rendered meanwhile."""
    originals = []
    kinds = objects.columns[TYPE]
    for index in np.flatnonzero((kinds == pdfium.FPDF_PAGEOBJ_TEXT) | (kinds == pdfium.FPDF_PAGEOBJ_FORM)).tolist():
        drawn = objects.handle(index)
        original = pdfium.FS_MATRIX()
        pdfium.FPDFPageObj_GetMatrix(drawn, original)
        originals.append((drawn, original))
        if kinds[index] == pdfium.FPDF_PAGEOBJ_FORM:
            pdfium.FPDFPageObj_SetMatrix(drawn, pdfium.FS_MATRIX(*IDENTITY))
        else:
            pdfium.FPDFPageObj_Transform(drawn, *objects.outer_matrix(index))
    try:
        yield
    finally:
        for drawn, original in originals:
            pdfium.FPDFPageObj_SetMatrix(drawn, original)
