"""Calls one PDFium function for every character or object of a page.

These calls are most of what layout costs. If the install had a C compiler, batch_calls.c makes them. Otherwise `map`
does, through functions that skip ctypes' argument checks and keep the GIL. The results are the same.
"""

import ctypes
from collections import deque
from ctypes import byref, c_double, c_int, c_void_p
from functools import cache
from itertools import repeat
from typing import Any

import numpy as np
import pypdfium2_raw as pdfium
from numpy.typing import NDArray

from docmill.extraction import compiled
from docmill.extraction.compiled import address
from docmill.extraction.layout.arrays import Flags, Floats, Ints

_CHUNK = 2048  # Pointers are prepared once for this many results, and reused.
_BOX_BYTES = 16
_POINT_BYTES = 16
_MATRIX_BYTES = 24
_SURROGATES = range(0xD800, 0xE000)
_scratch = ctypes.create_string_buffer(_CHUNK * _MATRIX_BYTES)


def _unchecked(function: Any, result: Any = c_int) -> Any:
    class Function(ctypes._CFuncPtr):  # type: ignore[name-defined, misc]
        """A C function with no argument types, which keeps the GIL."""

        _flags_ = ctypes._FUNCFLAG_CDECL | ctypes._FUNCFLAG_PYTHONAPI  # type: ignore[attr-defined]
        _restype_ = result

    return ctypes.cast(function, Function)


class _Handle(c_void_p):
    """As a result type, a subclass stays a pointer, where c_void_p would become an int."""


_unicode = _unchecked(pdfium.FPDFText_GetUnicode)
_box = _unchecked(pdfium.FPDFText_GetLooseCharBox)
_origin = _unchecked(pdfium.FPDFText_GetCharOrigin)
_matrix = _unchecked(pdfium.FPDFText_GetMatrix)
_size = _unchecked(pdfium.FPDFText_GetFontSize, c_double)
_map_error = _unchecked(pdfium.FPDFText_HasUnicodeMapError)
_page_object = _unchecked(pdfium.FPDFPage_GetObject, _Handle)
_form_object = _unchecked(pdfium.FPDFFormObj_GetObject, _Handle)
_type = _unchecked(pdfium.FPDFPageObj_GetType)
_segments = _unchecked(pdfium.FPDFPath_CountSegments)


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


def unmapped(text_page: Any, indices: NDArray[np.integer]) -> Flags:
    """Tell whether the font fails to say what letter each of those characters is."""
    if library := compiled.library:
        errors = np.empty(len(indices), np.int32)
        which = indices.astype(np.int32)
        library.unmapped(_map_error, text_page, len(indices), address(which), address(errors))
    else:
        errors = np.fromiter(map(_map_error, repeat(_as_argument(text_page)), indices.tolist()), np.int32, len(indices))
    return errors > 0


def objects(parent: Any, *, is_form: bool) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Return the type of each object of a page or a form, and its number of segments if it is a path."""
    count = max(0, (pdfium.FPDFFormObj_CountObjects if is_form else pdfium.FPDFPage_CountObjects)(parent))
    get = _form_object if is_form else _page_object
    if library := compiled.library:
        types = np.empty(count, np.int32)
        segments = np.empty(count, np.int32)
        library.objects(get, _type, _segments, parent, count, address(types), address(segments))
        return types, segments
    found = list(map(get, repeat(_as_argument(parent)), range(count)))
    return np.fromiter(map(_type, found), np.int32, count), np.fromiter(map(_segments, found), np.int32, count)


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
