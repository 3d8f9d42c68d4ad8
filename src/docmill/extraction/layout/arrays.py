"""Array types, and helpers for arrays whose items form consecutive groups."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Flags = NDArray[np.bool_]


def group_bounds(starts: Flags) -> tuple[Ints, Ints]:
    """Return the first index of each group, and the index after its last. `starts[0]` must be set."""
    first = starts.nonzero()[0]
    after = np.empty_like(first)
    after[:-1] = first[1:]
    after[-1] = len(starts)
    return first, after


def group_starts(breaks: Flags) -> Flags:
    """Turn a flag between each two neighbours into a flag on each item that starts a group."""
    starts = np.empty(len(breaks) + 1, np.bool_)
    starts[0] = True
    starts[1:] = breaks
    return starts
