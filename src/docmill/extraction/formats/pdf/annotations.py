"""Prepares a page's annotations for flattening, and reads what flattening would lose: ticks, combs, hidden fields."""

import ctypes
from dataclasses import dataclass, field
from typing import Any

import pypdfium2_raw as pdfium

Box = tuple[float, float, float, float]

_WITH_TEXT = (pdfium.FPDF_ANNOT_WIDGET, pdfium.FPDF_ANNOT_FREETEXT, pdfium.FPDF_ANNOT_STAMP)
_COVERS = (pdfium.FPDF_ANNOT_SQUARE, pdfium.FPDF_ANNOT_CIRCLE, pdfium.FPDF_ANNOT_POLYGON)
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


def prepare_annotations(page: Any, forms: Any, *, include_hidden: bool) -> Fields | None:
    """Hide the annotations that must not be flattened. Return None if nothing needs flattening."""
    count = pdfium.FPDFPage_GetAnnotCount(page)
    annotations = [pdfium.FPDFPage_GetAnnot(page, index) for index in range(count)]
    try:
        kinds = list(map(pdfium.FPDFAnnot_GetSubtype, annotations))
        if not any(kind in _WITH_TEXT or kind in _COVERS for kind in kinds):
            return None
        fields = Fields()
        for annotation, kind in zip(annotations, kinds, strict=True):
            if kind in _MARKUP or not _is_flattened(annotation, kind, forms, fields, include_hidden):
                pdfium.FPDFAnnot_SetFlags(annotation, pdfium.FPDF_ANNOT_FLAG_HIDDEN)
        return fields
    finally:
        for annotation in annotations:
            pdfium.FPDFPage_CloseAnnot(annotation)


def _is_flattened(annotation: Any, kind: int, forms: Any, fields: Fields, include_hidden: bool) -> bool:
    """Add to `fields` what the annotation holds, and tell whether its appearance is wanted too."""
    is_field = kind == pdfium.FPDF_ANNOT_WIDGET
    field_type = pdfium.FPDFAnnot_GetFormFieldType(forms, annotation) if is_field and forms else -1
    is_tick_box = field_type in _TICK_BOXES or (is_field and field_type < 0 and _entry(annotation, b"FT") == "Btn")
    if pdfium.FPDFAnnot_GetFlags(annotation) & _NOT_SHOWN:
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
