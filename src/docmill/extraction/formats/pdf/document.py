"""Opens PDFs and their pages as a viewer would show them."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import IO, TYPE_CHECKING, Any

import numpy as np
import pypdfium2_raw as pdfium  # These are pypdfium2's bindings. Its helpers would double the start-up time.
from numpy.typing import NDArray

from docmill.core.errors import ExtractionError
from docmill.extraction.formats.pdf.actual_text import has_misplaced_text, text_in_page_space
from docmill.extraction.formats.pdf.annotations import Fields, prepare_annotations
from docmill.extraction.formats.pdf.file_access import FileAccess
from docmill.extraction.formats.pdf.oriented_words import transform
from docmill.extraction.formats.pdf.page_objects import read_objects
from docmill.extraction.layout.arrays import Floats

if TYPE_CHECKING:
    from docmill.extraction.formats.pdf.annotation_layers import AnnotationLayers

Box = tuple[float, float, float, float]

_MAX_COORDINATE = 1e9  # In points. No real page comes near it, and arithmetic on it cannot overflow.
_LUMA_WEIGHTS = np.array((77, 150, 29), np.uint16)  # These are BT.601's red, green and blue, in 256ths.
_STRIP_PIXELS = 9_000_000  # Colour takes four bytes a pixel, so more than an A4 page at 300 dpi is drawn in strips.

pdfium.FPDF_InitLibrary()


class PdfPage:
    """An open page. `handle` is PDFium's page, and `text` is its text page.

    `box` (left, bottom, right, top) is in page space, the PDF's own coordinates. The page as shown is cropped and
    rotated as a viewer does it. It is `width` by `height` points, from an origin at its top left corner.
    """

    def __init__(self, index: int, handle: Any, fields: Fields | None, access: FileAccess) -> None:
        self.index = index
        self.handle = handle
        self.fields = fields
        self.objects = read_objects(handle, forms_have_layers=access.may_have_layered_forms)
        self.text = self._load_text()
        self.box = _visible_box(handle)
        left, bottom, right, top = self.box
        self.quarter_turns: int = pdfium.FPDFPage_GetRotation(handle) % 4
        self.width = top - bottom if self.quarter_turns % 2 else right - left
        self.height = right - left if self.quarter_turns % 2 else top - bottom

    def reload_text(self) -> None:
        """Read the text page again after objects were changed. Characters get new indices."""
        pdfium.FPDFText_ClosePage(self.text)
        self.text = self._load_text()

    def _load_text(self) -> Any:
        if not has_misplaced_text(self.objects):
            return pdfium.FPDFText_LoadPage(self.handle)
        with text_in_page_space(self.objects):
            return pdfium.FPDFText_LoadPage(self.handle)

    def shown(self, boxes: Floats) -> Floats:
        """Map boxes from page space to the page as shown."""
        left, bottom, right, top = self.box
        matrices = (
            (1, 0, 0, -1, -left, top),
            (0, 1, 1, 0, -bottom, -left),
            (-1, 0, 0, 1, right, -bottom),
            (0, -1, -1, 0, top, right),
        )
        return transform(boxes, matrices[self.quarter_turns])

    @property
    def from_shown(self) -> tuple[float, ...]:
        """The matrix that undoes `shown`."""
        left, bottom, right, top = self.box
        return (
            (1, 0, 0, -1, left, top),
            (0, 1, 1, 0, left, bottom),
            (-1, 0, 0, 1, right, bottom),
            (0, -1, -1, 0, right, top),
        )[self.quarter_turns]

    def render(
        self, scale: float, area: Box | None = None, *, colour: bool = False, annotations: bool = False
    ) -> NDArray[np.uint8]:
        """Draw the page as shown, or an area of it, at `scale` pixels per point. The result is grey or RGB."""
        left, top, right, bottom = (round(side * scale) for side in area or (0, 0, self.width, self.height))
        width = max(right - left, 1)
        height = max(bottom - top, 1)
        flags = pdfium.FPDF_REVERSE_BYTE_ORDER | (pdfium.FPDF_ANNOT if annotations else 0)
        if colour:
            return self._render_part(scale, left, top, (height, width), flags)
        grey = np.empty((height, width), np.uint8)
        step = max(_STRIP_PIXELS // width, 1)
        for start in range(0, height, step):
            strip = grey[start : start + step]
            pixels = self._render_part(scale, left, top + start, strip.shape, flags)
            luma: NDArray[np.uint16] = pixels[..., 1] * _LUMA_WEIGHTS[1]
            luma += pixels[..., 0] * _LUMA_WEIGHTS[0]
            luma += pixels[..., 2] * _LUMA_WEIGHTS[2]
            strip[:] = luma >> 8
        return grey

    def _render_part(self, scale: float, left: int, top: int, shape: tuple[int, ...], flags: int) -> NDArray[np.uint8]:
        height, width = shape
        pixels = np.full((height, width, 4), 255, np.uint8)
        bitmap = pdfium.FPDFBitmap_CreateEx(width, height, pdfium.FPDFBitmap_BGRx, pixels.ctypes.data, 4 * width)
        size = (round(self.width * scale), round(self.height * scale))
        pdfium.FPDF_RenderPageBitmap(bitmap, self.handle, -left, -top, *size, 0, flags)
        pdfium.FPDFBitmap_Destroy(bitmap)
        return pixels[..., :3]


class Pdf:
    """An open document. Get one from `open_pdf`."""

    def __init__(self, handle: Any, forms: Any, access: FileAccess, password: str | None) -> None:
        self.handle = handle
        self.access = access
        self._forms = forms
        self._password = password
        self.page_count: int = pdfium.FPDF_GetPageCount(handle)
        has_valid_table = pdfium.FPDF_DocumentHasValidCrossReferenceTable(handle)
        self.is_truncated = not has_valid_table and b"%%EOF" not in access.tail()
        self.is_xfa = bool(forms) and pdfium.FPDF_GetFormType(handle) == pdfium.FORMTYPE_XFA_FULL

    @contextmanager
    def page(
        self, index: int, *, include_hidden: bool = False, on_annotations: Callable[[Any], object] | None = None
    ) -> Iterator[PdfPage]:
        """`include_hidden` flattens the fields that are only printed, and not shown.

        `on_annotations` gets PDFium's page if it has annotations, before flattening removes them.
        """
        handle = pdfium.FPDF_LoadPage(self.handle, index)
        fields = None
        if handle and pdfium.FPDFPage_GetAnnotCount(handle) > 0:
            if on_annotations:
                on_annotations(handle)
            fields = prepare_annotations(
                handle, self._forms, lambda: self._layers.hidden(index), include_hidden=include_hidden
            )
        if fields:
            self._flatten(handle)
            handle = pdfium.FPDF_LoadPage(self.handle, index)
        if not handle:
            raise damaged_page("its part of the file is damaged or missing")
        page = PdfPage(index, handle, fields, self.access)
        try:
            yield page
        finally:
            pdfium.FPDFText_ClosePage(page.text)
            pdfium.FPDF_ClosePage(handle)

    @cached_property
    def _layers(self) -> "AnnotationLayers":
        from docmill.extraction.formats.pdf.annotation_layers import AnnotationLayers  # Few files need pikepdf.

        return AnnotationLayers(self.access.as_file(), self._password)

    def _flatten(self, page: Any) -> None:
        """Make the annotations part of the page, and close it: they show when it is loaded again."""
        if self._forms:
            pdfium.FORM_OnAfterLoadPage(page, self._forms)  # It draws the values that the file leaves to the viewer.
        box = _visible_box(page)
        pdfium.FPDFPage_SetMediaBox(page, *box)  # Flattening overlooks boxes that the page inherits.
        pdfium.FPDFPage_SetCropBox(page, *box)
        pdfium.FPDFPage_Flatten(page, pdfium.FLAT_NORMALDISPLAY)
        if self._forms:
            pdfium.FORM_OnBeforeClosePage(page, self._forms)
        pdfium.FPDF_ClosePage(page)


def damaged_page(cause: str) -> ExtractionError:
    return ExtractionError("PAGE_UNREADABLE", f"{cause}. Get a new copy of the file.")


@contextmanager
def open_pdf(source: bytes | IO[bytes], password: str | None = None) -> Iterator[Pdf]:
    with ExitStack() as stack:
        access = FileAccess(source)
        handle = stack.enter_context(access.load(password.encode(errors="replace") if password else None))
        if not handle and password and pdfium.FPDF_GetLastError() == pdfium.FPDF_ERR_PASSWORD:
            # A file that only restricts printing or copying opens with no password, and not with a wrong one.
            password = None
            handle = stack.enter_context(access.load(None))
        if not handle:
            raise _open_error(pdfium.FPDF_GetLastError())
        stack.callback(pdfium.FPDF_CloseDocument, handle)
        forms = None
        if pdfium.FPDF_GetFormType(handle) != pdfium.FORMTYPE_NONE:
            callbacks = pdfium.FPDF_FORMFILLINFO(version=1)  # With none set, no script runs and no link is followed.
            forms = pdfium.FPDFDOC_InitFormFillEnvironment(handle, callbacks)
            stack.callback(pdfium.FPDFDOC_ExitFormFillEnvironment, forms)
        pdf = Pdf(handle, forms, access, password)
        if pdf.page_count < 1:
            raise _open_error(pdfium.FPDF_ERR_FORMAT)
        yield pdf


def _open_error(error: int) -> ExtractionError:
    if error in (pdfium.FPDF_ERR_PASSWORD, pdfium.FPDF_ERR_SECURITY):
        return ExtractionError(
            "PASSWORD_PROTECTED",
            "The PDF is encrypted, and needs the right password or a key. "
            "Give the password, or send a copy that is not locked.",
        )
    return ExtractionError("CORRUPT_FILE", "The PDF is corrupt or cut off, and cannot be opened. Get a new copy of it.")


def _visible_box(page: Any) -> Box:
    box = pdfium.FS_RECTF()
    pdfium.FPDF_GetPageBoundingBox(page, box)
    sides = (box.left, box.bottom, box.right, box.top)
    left, bottom, right, top = (max(-_MAX_COORDINATE, min(_MAX_COORDINATE, side)) for side in sides)
    return left, bottom, max(right, left + 1), max(top, bottom + 1)
