"""Calls one PDFium function for every character or object of a page.

These calls are most of what layout costs. If the install had a C compiler, batch_calls.c makes them. Otherwise `map`
does, through functions that skip ctypes' argument checks and keep the GIL. The results are the same.
"""

import ctypes
import math
from collections import deque
from ctypes import byref, c_double, c_float, c_int, c_uint, c_void_p
from functools import cache
from itertools import repeat
from typing import Any

import numpy as np
import pypdfium2_raw as pdfium
from numpy.typing import NDArray

from docmill.extraction import compiled
from docmill.extraction.compiled import address
from docmill.extraction.layout.arrays import Floats, Ints
from docmill.extraction.thresholds import MAX_LEVEL

Addresses = NDArray[np.uintp]

# These are the columns that `objects` returns. Boxes are left, bottom, right and top.
TYPE = 0
SEGMENTS = 1
MODE = 2  # A text's render mode, or a path's fill mode.
LAYERED = 3  # Whether the object is marked as optional content.
CLIP_SEGMENTS = 4  # The length of its longest clipping path.
CLIP_SHARE = 5  # The least share of its own box that one of those paths encloses.
FONT_BYTES = 6  # It is 0 for a Type 3 font, since any other has a font program or a substitute.
STROKE_WIDTH = 7  # It is 0 unless the object is a stroked path.
BLENDED = 8  # Whether it is text in an opaque color that has a blend mode or a soft mask.
HAS_ACTUAL_TEXT = 9  # Whether it is in a form, and marked with text that stands for its glyphs.
COLOR = slice(10, 13)  # That of the fill, or that of the stroke for text that is only stroked.
ALPHA = 13  # It is -1 if the object has no color.
BOUNDS = slice(14, 18)
CLIP = slice(18, 22)  # The box around its clipping paths.

_CHUNK = 2048  # Pointers are prepared once for this many results, and reused.
_BOX_BYTES = 16
_POINT_BYTES = 16
_MATRIX_BYTES = 24
_INK_BOX_BYTES = 32
_MAX_CLIP_SEGMENTS = 64  # A longer clipping path is not measured, because that would be done for each object in it.
_NO_CLIP = (-np.inf, -np.inf, np.inf, np.inf)
_LAYER_TAG = b"OC\0"
_SURROGATES = range(0xD800, 0xE000)
_scratch = ctypes.create_string_buffer(_CHUNK * _INK_BOX_BYTES)


def _unchecked(function: Any, result: Any = c_int) -> Any:
    class Function(ctypes._CFuncPtr):  # type: ignore[name-defined, misc]
        """A C function with no argument types, which keeps the GIL."""

        _flags_ = ctypes._FUNCFLAG_CDECL | ctypes._FUNCFLAG_PYTHONAPI  # type: ignore[attr-defined]
        _restype_ = result

    return ctypes.cast(function, Function)


_unicode = _unchecked(pdfium.FPDFText_GetUnicode)
_box = _unchecked(pdfium.FPDFText_GetLooseCharBox)
_origin = _unchecked(pdfium.FPDFText_GetCharOrigin)
_matrix = _unchecked(pdfium.FPDFText_GetMatrix)
_size = _unchecked(pdfium.FPDFText_GetFontSize, c_double)
_map_error = _unchecked(pdfium.FPDFText_HasUnicodeMapError)
_ink_box = _unchecked(pdfium.FPDFText_GetCharBox)
_text_object = _unchecked(pdfium.FPDFText_GetTextObject, c_void_p)
_font = _unchecked(pdfium.FPDFTextObj_GetFont, c_void_p)
_page_object = _unchecked(pdfium.FPDFPage_GetObject, c_void_p)
_form_object = _unchecked(pdfium.FPDFFormObj_GetObject, c_void_p)
_OBJECT_FUNCTION_NAMES = (  # This is the struct `ObjectFunctions` in batch_calls.c.
    *("PageObj_GetType", "PageObj_GetBounds", "PageObj_GetFillColor", "Path_CountSegments", "Path_GetDrawMode"),
    *("TextObj_GetTextRenderMode", "PageObj_CountMarks", "PageObj_GetMark", "PageObjMark_GetName"),
    *("PageObj_GetClipPath", "ClipPath_CountPaths", "ClipPath_CountPathSegments", "ClipPath_GetPathSegment"),
    *("PathSegment_GetPoint", "TextObj_GetFont", "Font_GetFontData", "PageObj_GetStrokeColor"),
    *("PageObj_GetStrokeWidth", "PageObj_GetMatrix", "PageObj_HasTransparency", "PageObjMark_GetParamValueType"),
)
_OBJECT_FUNCTIONS = (c_void_p * len(_OBJECT_FUNCTION_NAMES))(
    *(ctypes.cast(getattr(pdfium, f"FPDF{name}"), c_void_p) for name in _OBJECT_FUNCTION_NAMES)
)


def glyphs(text_page: Any, count: int) -> tuple[NDArray[np.uint32], NDArray[np.float32]]:
    """Return each character's code point, and its box: left, top, right and bottom, with y growing upwards."""
    boxes = np.zeros((count, 4), np.float32)
    if library := compiled.library:
        codes = np.empty(count, np.uint32)
        library.glyphs(_unicode, _box, text_page, count, address(codes), address(boxes))
        return codes, boxes
    _fill(boxes, _box, text_page, range(count), _pointers(_BOX_BYTES))
    # The page's string takes one call, but it is of use only if it has just one unit for each character.
    units = np.empty(count + 2, np.uint16)
    written = pdfium.FPDFText_GetText(text_page, 0, count, units.ctypes.data_as(ctypes.POINTER(ctypes.c_ushort)))
    codes = units[:count].astype(np.uint32)
    to_ask = (codes >= _SURROGATES.start).nonzero()[0] if written == count + 1 else np.arange(count)
    if written == count + 1 and (codes[to_ask] < _SURROGATES.stop).any():
        to_ask = np.arange(count)
    codes[to_ask] = np.fromiter(map(_unicode, repeat(_as_argument(text_page)), to_ask.tolist()), np.int32)
    return codes, boxes


def styles(text_page: Any, indices: Ints) -> tuple[Floats, NDArray[np.float32], Floats]:
    """Return those characters' origins, matrices and font sizes."""
    count = len(indices)
    origins = np.zeros((count, 2))
    matrices = np.zeros((count, 6), np.float32)
    if library := compiled.library:
        sizes = np.empty(count)
        which = indices.astype(np.int32)
        outputs = (address(origins), address(matrices), address(sizes))
        library.styles(_origin, _matrix, _size, text_page, count, address(which), *outputs)
        return origins, matrices, sizes
    numbers = indices.tolist()
    _fill(
        origins, _origin, text_page, numbers, _pointers(_POINT_BYTES), _pointers(_POINT_BYTES, ctypes.sizeof(c_double))
    )
    _fill(matrices, _matrix, text_page, numbers, _pointers(_MATRIX_BYTES))
    return origins, matrices, np.fromiter(map(_size, repeat(_as_argument(text_page)), numbers), np.float64, count)


def unmapped(text_page: Any) -> NDArray[np.integer]:
    """Return the indices of the characters whose font fails to say what letter they are."""
    count = max(0, pdfium.FPDFText_CountChars(text_page))
    if library := compiled.library:
        indices = np.empty(count, np.int32)
        return indices[: library.unmapped(_map_error, text_page, count, address(indices))]
    errors = np.fromiter(map(_map_error, repeat(_as_argument(text_page)), range(count)), np.int32, count)
    return (errors > 0).nonzero()[0]


def owners(text_page: Any, indices: NDArray[np.integer]) -> Addresses:
    """Return the address of each character's text object, or 0 if it has none."""
    if library := compiled.library:
        addresses = np.empty(len(indices), np.uintp)
        which = indices.astype(np.int32)
        library.owners(_text_object, text_page, len(indices), address(which), address(addresses))
        return addresses
    found = map(_text_object, repeat(_as_argument(text_page)), indices.tolist())
    return np.array([pointer or 0 for pointer in found], np.uintp)


def fonts(text_page: Any, indices: NDArray[np.integer]) -> Addresses:
    """Return the address of each character's font."""
    distinct, inverse = np.unique(owners(text_page, indices), return_inverse=True)
    return np.array([_font(c_void_p(owner)) or 0 for owner in distinct.tolist()], np.uintp)[inverse]


def ink_boxes(text_page: Any, indices: Ints) -> Floats:
    """Return the tight box around each character's shape. The rows are left, bottom, right and top."""
    boxes = np.zeros((len(indices), 4))
    if library := compiled.library:
        which = indices.astype(np.int32)
        library.ink_boxes(_ink_box, text_page, len(indices), address(which), address(boxes))
        return boxes.T
    size = ctypes.sizeof(c_double)
    left, bottom, right, top = (_pointers(_INK_BOX_BYTES, side * size) for side in range(4))
    _fill(boxes, _ink_box, text_page, indices.tolist(), left, right, bottom, top)
    return boxes.T


def objects(parent: Any, *, is_form: bool) -> tuple[Addresses, NDArray[np.float32]]:
    """Return the address of each object of a page or a form, and a row of the columns from TYPE to CLIP."""
    count = max(0, (pdfium.FPDFFormObj_CountObjects if is_form else pdfium.FPDFPage_CountObjects)(parent))
    child = _form_object if is_form else _page_object
    if library := compiled.library:
        addresses = np.empty(count, np.uintp)
        rows = np.empty((count, CLIP.stop), np.float32)
        outputs = (address(addresses), address(rows))
        library.objects(_OBJECT_FUNCTIONS, child, parent, count, is_form, _MAX_CLIP_SEGMENTS, *outputs)
        return addresses, rows
    found = list(map(child, repeat(_as_argument(parent)), range(count)))
    rows = np.array([_describe(as_object(pointer), is_form) for pointer in found], np.float32)
    return np.array(found, np.uintp), rows.reshape(count, CLIP.stop)


def as_object(pointer: int) -> Any:
    """Return the handle of the page object at that address."""
    return ctypes.cast(int(pointer), pdfium.FPDF_PAGEOBJECT)


def _describe(drawn: Any, in_form: bool) -> NDArray[np.float32]:
    row = np.zeros(CLIP.stop, np.float32)
    kind = pdfium.FPDFPageObj_GetType(drawn)
    is_text = kind == pdfium.FPDF_PAGEOBJ_TEXT
    mode = c_int()
    is_stroked = c_int()
    font_bytes = ctypes.c_size_t()
    if is_text:
        mode.value = pdfium.FPDFTextObj_GetTextRenderMode(drawn)
        pdfium.FPDFFont_GetFontData(pdfium.FPDFTextObj_GetFont(drawn), None, 0, font_bytes)
    else:
        pdfium.FPDFPath_GetDrawMode(drawn, mode, is_stroked)
    is_outlined = is_text and mode.value == pdfium.FPDF_TEXTRENDERMODE_STROKE
    *color, alpha = (c_uint() for _ in range(4))
    get_color = pdfium.FPDFPageObj_GetStrokeColor if is_outlined else pdfium.FPDFPageObj_GetFillColor
    has_color = get_color(drawn, *color, alpha)
    bounds = [c_float() for _ in range(4)]
    pdfium.FPDFPageObj_GetBounds(drawn, *bounds)
    row[TYPE] = kind
    row[SEGMENTS] = pdfium.FPDFPath_CountSegments(drawn)
    row[MODE] = mode.value
    row[CLIP_SHARE] = 1
    row[FONT_BYTES] = font_bytes.value
    row[STROKE_WIDTH] = _stroke_width(drawn) if is_stroked else 0
    row[COLOR] = [part.value for part in color]
    row[ALPHA] = alpha.value if has_color else -1
    row[BLENDED] = is_text and row[ALPHA] in (-1, MAX_LEVEL) and pdfium.FPDFPageObj_HasTransparency(drawn)
    row[BOUNDS] = [side.value for side in bounds]
    row[CLIP] = _NO_CLIP
    if is_text or kind == pdfium.FPDF_PAGEOBJ_FORM:
        _read_marks(drawn, in_form, row)
        _read_clip(drawn, row)
    return row


def _stroke_width(path: Any) -> float:
    width = c_float()
    matrix = pdfium.FS_MATRIX()
    pdfium.FPDFPageObj_GetStrokeWidth(path, width)
    pdfium.FPDFPageObj_GetMatrix(path, matrix)
    return width.value * math.sqrt(abs(matrix.a * matrix.d - matrix.b * matrix.c))


def _read_marks(drawn: Any, in_form: bool, row: NDArray[np.float32]) -> None:
    for index in range(pdfium.FPDFPageObj_CountMarks(drawn)):
        name = (ctypes.c_ushort * len(_LAYER_TAG))()
        mark = pdfium.FPDFPageObj_GetMark(drawn, index)
        pdfium.FPDFPageObjMark_GetName(mark, name, ctypes.sizeof(name), ctypes.c_ulong())
        if list(name) == list(_LAYER_TAG):
            row[LAYERED] = True
        if in_form and pdfium.FPDFPageObjMark_GetParamValueType(mark, b"ActualText"):
            row[HAS_ACTUAL_TEXT] = True


def _read_clip(drawn: Any, row: NDArray[np.float32]) -> None:
    clip = pdfium.FPDFPageObj_GetClipPath(drawn)
    left, bottom, right, top = _NO_CLIP
    for path in range(pdfium.FPDFClipPath_CountPaths(clip)):
        segments = pdfium.FPDFClipPath_CountPathSegments(clip, path)
        row[CLIP_SEGMENTS] = max(row[CLIP_SEGMENTS], segments)
        if not 0 < segments <= _MAX_CLIP_SEGMENTS:
            continue
        points = [(c_float(), c_float()) for _ in range(segments)]
        for index, point in enumerate(points):
            pdfium.FPDFPathSegment_GetPoint(pdfium.FPDFClipPath_GetPathSegment(clip, path, index), *point)
        xs = [x.value for x, _ in points]
        ys = [y.value for _, y in points]
        area = abs(sum((xs[i - 1] - xs[i]) * (ys[i - 1] + ys[i]) for i in range(segments))) / 2
        box_area = (max(xs) - min(xs)) * (max(ys) - min(ys))
        if area < float(row[CLIP_SHARE]) * box_area:
            row[CLIP_SHARE] = area / box_area
        left = max(left, min(xs))
        bottom = max(bottom, min(ys))
        right = min(right, max(xs))
        top = min(top, max(ys))
    row[CLIP] = left, bottom, right, top


def _as_argument(handle: Any) -> Any:
    """Return the handle in the form that ctypes passes on with the least work."""
    return byref(handle.contents)


@cache
def _pointers(stride: int, offset: int = 0) -> list[Any]:
    return [byref(_scratch, offset + stride * i) for i in range(_CHUNK)]


def _fill(out: NDArray[Any], function: Any, handle: Any, indices: range | list[int], *pointers: list[Any]) -> None:
    """Call the function for each index. It writes into the scratch buffer, which is copied to `out` by chunks."""
    for start in range(0, len(indices), _CHUNK):
        deque(map(function, repeat(_as_argument(handle)), indices[start : start + _CHUNK], *pointers), maxlen=0)
        part = out[start : start + _CHUNK]
        part[:] = np.frombuffer(memoryview(_scratch), out.dtype, part.size).reshape(part.shape)
