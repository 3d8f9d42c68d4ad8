"""Lists everything that a page draws, in the order in which it is drawn."""

import math
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
import pypdfium2_raw as pdfium
from numpy.typing import NDArray

from docmill.extraction.formats.pdf import batch_calls
from docmill.extraction.formats.pdf.batch_calls import (
    ALPHA,
    BOUNDS,
    CLIP,
    CLIP_SEGMENTS,
    CLIP_SHARE,
    LAYERED,
    STROKE_WIDTH,
    TYPE,
    Addresses,
)
from docmill.extraction.formats.pdf.oriented_words import transform
from docmill.extraction.thresholds import MAX_LEVEL

Matrix = tuple[float, ...]

IDENTITY: Matrix = (1, 0, 0, 1, 0, 0)
_FAR = 1e12  # In points. It stands in for the infinite sides of a missing clip, which a matrix would turn into NaN.


class PageObjects(NamedTuple):
    """A page's objects, each form followed by those in it. They have the clip, layer and alpha of their forms."""

    addresses: Addresses
    columns: NDArray[np.float32]  # A row for each of the properties that batch_calls.py lists. Boxes are in page space.
    forms: list[tuple[int, Matrix]]  # From each of these indices on, that matrix leads to page space.

    def handle(self, index: int) -> Any:
        return batch_calls.as_object(self.addresses[index])

    def outer_matrix(self, index: int) -> Matrix:
        """Return the matrix from the space of the form that the object is in to page space."""
        return self.forms[bisect_right(self.forms, index, key=itemgetter(0)) - 1][1]


def read_objects(page: Any, *, forms_have_layers: bool) -> PageObjects:
    """PDFium does not tell whether a form as a whole is in a layer, so `forms_have_layers` marks all of them."""
    addresses, rows = batch_calls.objects(page, is_form=False)
    if pdfium.FPDF_PAGEOBJ_FORM not in rows[:, TYPE]:
        return PageObjects(addresses, rows.T.copy(), [(0, IDENTITY)])
    with np.errstate(invalid="ignore", over="ignore"):  # A broken matrix gives sides that are infinite or NaN.
        all_addresses, all_rows, matrices = zip(*_expand(addresses, rows, IDENTITY, forms_have_layers), strict=True)
    forms = list(zip(accumulate(map(len, all_addresses), initial=0), matrices, strict=False))
    return PageObjects(np.concatenate(all_addresses), np.concatenate(all_rows).T.copy(), forms)


def _expand(
    addresses: Addresses, rows: NDArray[np.float32], matrix: Matrix, forms_have_layers: bool
) -> Iterator[tuple[Addresses, NDArray[np.float32], Matrix]]:
    """Yield the stretches of objects between forms, and those inside the forms."""
    start = 0
    for index in (rows[:, TYPE] == pdfium.FPDF_PAGEOBJ_FORM).nonzero()[0].tolist():
        yield addresses[start : index + 1], rows[start : index + 1], matrix
        start = index + 1
        form = batch_calls.as_object(addresses[index])
        inner_matrix = matrix_on_page(form, matrix)
        inner_addresses, inner = batch_calls.objects(form, is_form=True)
        if inner_matrix != IDENTITY:
            _move_to_page(inner, inner_matrix)
        clip = inner[:, CLIP]
        np.maximum(clip[:, :2], rows[index, CLIP][:2], out=clip[:, :2])
        np.minimum(clip[:, 2:], rows[index, CLIP][2:], out=clip[:, 2:])
        np.maximum(inner[:, CLIP_SEGMENTS], rows[index, CLIP_SEGMENTS], out=inner[:, CLIP_SEGMENTS])
        np.minimum(inner[:, CLIP_SHARE], rows[index, CLIP_SHARE], out=inner[:, CLIP_SHARE])
        if forms_have_layers or rows[index, LAYERED]:
            inner[:, LAYERED] = True
        if 0 <= (alpha := rows[index, ALPHA]) < MAX_LEVEL:
            inner[(inner[:, ALPHA] < 0) | (inner[:, ALPHA] > alpha), ALPHA] = alpha
        yield from _expand(inner_addresses, inner, inner_matrix, forms_have_layers)
    yield addresses[start:], rows[start:], matrix


def _move_to_page(rows: NDArray[np.float32], matrix: Matrix) -> None:
    clips = rows[:, CLIP].clip(-_FAR, _FAR)
    np.maximum(clips[:, 2:], clips[:, :2], out=clips[:, 2:])  # An empty clip must stay empty.
    moved = transform(np.concatenate((rows[:, BOUNDS], clips), dtype=np.float64).T, matrix).T
    rows[:, BOUNDS] = moved[: len(rows)]
    rows[:, CLIP] = moved[len(rows) :]
    a, b, c, d, _, _ = matrix
    rows[:, STROKE_WIDTH] *= math.sqrt(abs(a * d - b * c))


def matrix_on_page(drawn: Any, outer: Matrix) -> Matrix:
    """Multiply the object's own matrix by that of the form that it is in."""
    own = pdfium.FS_MATRIX()
    pdfium.FPDFPageObj_GetMatrix(drawn, own)
    a, b, c, d, e, f = outer
    rows = (own.a, own.b, 0), (own.c, own.d, 0), (own.e, own.f, 1)
    return tuple(value for x, y, w in rows for value in (a * x + c * y + e * w, b * x + d * y + f * w))
