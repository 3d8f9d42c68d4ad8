"""Prepares a page's annotations for flattening, and reads what flattening would lose: ticks, combs, hidden fields."""

import ctypes
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import pypdfium2_raw as pdfium

from docmill.extraction import thresholds

Box = tuple[float, float, float, float]

_WITH_TEXT = (
    *(pdfium.FPDF_ANNOT_WIDGET, pdfium.FPDF_ANNOT_FREETEXT, pdfium.FPDF_ANNOT_STAMP),
    *(pdfium.FPDF_ANNOT_WATERMARK, pdfium.FPDF_ANNOT_LINE, pdfium.FPDF_ANNOT_REDACT),
)
_COVERS = (
    *(pdfium.FPDF_ANNOT_SQUARE, pdfium.FPDF_ANNOT_CIRCLE, pdfium.FPDF_ANNOT_POLYGON),
    *(pdfium.FPDF_ANNOT_POLYLINE, pdfium.FPDF_ANNOT_INK),
)
# A viewer lets the text under these be read, however the file draws them.
_MARKUP = (pdfium.FPDF_ANNOT_HIGHLIGHT, pdfium.FPDF_ANNOT_TEXT, pdfium.FPDF_ANNOT_FILEATTACHMENT)
_NOT_SHOWN = pdfium.FPDF_ANNOT_FLAG_HIDDEN | pdfium.FPDF_ANNOT_FLAG_NOVIEW
_TICK_BOXES = (pdfium.FPDF_FORMFIELD_CHECKBOX, pdfium.FPDF_FORMFIELD_RADIOBUTTON)
_COMB = 1 << 24  # A field with this flag has a box for each character.
_UNTICKED = ("", "Off")


@dataclass
class Fields:
    """What a page's fields hold apart from their printed text. Boxes are in page space: left, bottom, right, top."""

    ticks: list[Box] = field(default_factory=list)
    combs: list[Box] = field(default_factory=list)
    hidden: list[tuple[str, Box]] = field(default_factory=list)


def prepare_annotations(
    page: Any, forms: Any, in_hidden_layers: Callable[[], set[int]], *, include_hidden: bool
) -> Fields | None:
    """Hide the annotations that must not be flattened. Return None if nothing needs flattening.

    `in_hidden_layers` returns the indices of those that are switched off. It is slow, and called only if it may help.
    """
    count = pdfium.FPDFPage_GetAnnotCount(page)
    annotations = [pdfium.FPDFPage_GetAnnot(page, index) for index in range(count)]
    try:
        kinds = list(map(pdfium.FPDFAnnot_GetSubtype, annotations))
        matters = list(map(_may_change_text, annotations, kinds))
        if not any(matters):
            return None
        has_layers = any(pdfium.FPDFAnnot_HasKey(annotation, b"OC") for annotation in compress(annotations, matters))
        switched_off = in_hidden_layers() if has_layers else set()
        fields = Fields()
        lacks_appearance = False
        for index, (annotation, kind) in enumerate(zip(annotations, kinds, strict=True)):
            if not matters[index] and kind not in _MARKUP:
                continue
            is_shown = index not in switched_off and not pdfium.FPDFAnnot_GetFlags(annotation) & _NOT_SHOWN
            is_wanted = matters[index] and _is_flattened(annotation, kind, forms, fields, is_shown, include_hidden)
            pdfium.FPDFAnnot_SetFlags(annotation, 0 if is_wanted else pdfium.FPDF_ANNOT_FLAG_HIDDEN)
            lacks_appearance |= is_wanted and not forms and not pdfium.FPDFAnnot_HasKey(annotation, b"AP")
        if lacks_appearance:
            _generate_appearances(page)
        return fields
    finally:
        for annotation in annotations:
            pdfium.FPDFPage_CloseAnnot(annotation)


def _may_change_text(annotation: Any, kind: int) -> bool:
    """Tell whether the annotation may show text or cover it."""
    return _is_dark(annotation) if kind == pdfium.FPDF_ANNOT_HIGHLIGHT else kind in _WITH_TEXT or kind in _COVERS


def _is_dark(highlight: Any) -> bool:
    """Tell whether it is black, as when people redact with it. PDFium draws it anew from its color."""
    pdfium.FPDFAnnot_SetAP(highlight, pdfium.FPDF_ANNOT_APPEARANCEMODE_NORMAL, None)  # Else PDFium gives no color.
    *color, alpha = (ctypes.c_uint() for _ in range(4))
    has_color = pdfium.FPDFAnnot_GetColor(highlight, pdfium.FPDFANNOT_COLORTYPE_Color, *color, alpha)
    return bool(has_color) and max(part.value for part in color) < thresholds.MIN_CONTRAST


def _generate_appearances(page: Any) -> None:
    """PDFium draws the annotations that the file leaves to the viewer only when it renders them, or loads a form."""
    bitmap = pdfium.FPDFBitmap_Create(1, 1, False)
    pdfium.FPDF_RenderPageBitmap(bitmap, page, 1, 1, 1, 1, 0, pdfium.FPDF_ANNOT)  # The page lies beside the bitmap.
    pdfium.FPDFBitmap_Destroy(bitmap)


def _is_flattened(annotation: Any, kind: int, forms: Any, fields: Fields, is_shown: bool, include_hidden: bool) -> bool:
    """Add to `fields` what the annotation holds, and tell whether its appearance is wanted too."""
    is_field = kind == pdfium.FPDF_ANNOT_WIDGET
    field_type = pdfium.FPDFAnnot_GetFormFieldType(forms, annotation) if is_field and forms else -1
    is_tick_box = field_type in _TICK_BOXES or (is_field and field_type < 0 and _entry(annotation, b"FT") == "Btn")
    # In a file that has lost its form, as merged files do, viewers differ on a field that has no appearance.
    if not is_shown or (is_field and not (forms or is_tick_box or pdfium.FPDFAnnot_HasKey(annotation, b"AP"))):
        if not include_hidden and not is_tick_box:
            value = _string(pdfium.FPDFAnnot_GetFormFieldValue, forms, annotation) if field_type >= 0 else ""
            if value := value or _entry(annotation, b"Contents" if kind == pdfium.FPDF_ANNOT_FREETEXT else b"V"):
                fields.hidden.append((value, _box(annotation)))
        return include_hidden
    if is_tick_box:
        state = _entry(annotation, b"AS")
        if state not in _UNTICKED or (not state and forms and pdfium.FPDFAnnot_IsChecked(forms, annotation)):
            fields.ticks.append(_box(annotation))
            return False
    if field_type == pdfium.FPDF_FORMFIELD_TEXTFIELD and pdfium.FPDFAnnot_GetFormFieldFlags(forms, annotation) & _COMB:
        fields.combs.append(_box(annotation))
    return True


def _box(annotation: Any) -> Box:
    box = pdfium.FS_RECTF()
    pdfium.FPDFAnnot_GetRect(annotation, box)
    return min(box.left, box.right), min(box.bottom, box.top), max(box.left, box.right), max(box.bottom, box.top)


def _entry(annotation: Any, key: bytes) -> str:
    return _string(pdfium.FPDFAnnot_GetStringValue, annotation, key)


def _string(function: Any, *arguments: object) -> str:
    """Call a PDFium function once for the length of its UTF-16 result, and again for the text."""
    buffer = (ctypes.c_ushort * (function(*arguments, None, 0) // 2))()
    function(*arguments, buffer, ctypes.sizeof(buffer))
    return bytes(buffer).decode("utf-16-le", "replace").rstrip("\0")
