"""The C loops, if the install had a compiler. Each has a twin in NumPy that gives the same answers, more slowly."""

import ctypes
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

try:
    loops: ctypes.PyDLL | None = ctypes.PyDLL(str(Path(__file__).with_name("libloops.so")))
except OSError:
    loops = None
else:
    assert loops
    loops.typeset.restype = ctypes.c_long


def at(array: NDArray[Any]) -> Any:
    """The array's address, for less than `array.ctypes` costs."""
    return ctypes.byref((ctypes.c_char * 0).from_buffer(array.data))
