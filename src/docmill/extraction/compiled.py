"""The C library, if the install had a compiler. It only speeds up rules that the NumPy code defines."""

import ctypes
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

try:
    library: ctypes.PyDLL | None = ctypes.PyDLL(str(Path(__file__).with_name("libloops.so")))
except OSError:
    library = None

_view_of = (ctypes.c_char * 0).from_buffer


def address(array: NDArray[Any]) -> Any:
    """Return a pointer to a contiguous array. This costs less than `array.ctypes`."""
    return _view_of(array)  # type: ignore[arg-type, unused-ignore]
