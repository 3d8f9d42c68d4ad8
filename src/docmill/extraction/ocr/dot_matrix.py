"""Join the dots of a needle printer into strokes. Left apart, each dot would pass for a tiny letter."""

import cv2
import numpy as np

from docmill.extraction.ocr.ink import InkAnalysis
from docmill.extraction.ocr.pixels import Array, kernel, resize

_MIN_DOTS = 40
_MIN_DOT_SHARE = 0.2  # Of all components. Full stops and accents make up less.
_MAX_DOT_ASPECT = 1.5
_MIN_DOT_SOLIDITY = 0.7  # A disc fills 0.79 of its box, and a letter seldom more than 0.6.
_MAX_DOT_SIZE = 1.3  # Relative to the page's small letters, which on such a page are the dots themselves.
_MIN_DOT_SIZE = 3  # In the pixels of the ink's mask. A page of smaller dots seems to have no letters at all.
_SAMPLE_DOTS = 32
_MAX_ALIGNMENT = 0.6  # It is 1 if all neighbours lie in one direction, and 0 if they lie evenly in all.
_MAX_PITCH = 2.6  # In dot sizes. Specks of dirt and the dots of a leader are farther apart.

# These are in pitches.
_NEIGHBOUR_DISTANCE = 1.3
_THICKENING = 0.6
_BLUR = 0.3
_REACH = 4  # Only the pixels this near a dot are changed, which spares the solid print of a form.

# The dots were letters only if joining them gives far fewer and far larger components.
_MIN_SIZE_GAIN = 2
_MAX_COMPONENT_SHARE = 0.5


def join_dots(pixels: Array, ink: InkAnalysis) -> tuple[Array, InkAnalysis]:
    """Return the image and its ink, unchanged unless it has dot-matrix print."""
    sizes = ink.components[:, 2:]
    longer = sizes.max(axis=1, initial=0)
    small_size = max(ink.small_letter_size, _MIN_DOT_SIZE / ink.scale)
    is_dot = (longer <= _MAX_DOT_ASPECT * sizes.min(axis=1)) & (longer <= _MAX_DOT_SIZE * small_size)
    is_dot &= ink.solidity > _MIN_DOT_SOLIDITY
    if is_dot.sum() < max(_MIN_DOTS, _MIN_DOT_SHARE * len(is_dot)) or not ink.dark_on_light:
        return pixels, ink
    dots = ink.centres[is_dot]
    pitch = _grid_pitch(dots)
    if not 0 < pitch <= _MAX_PITCH * np.median(longer[is_dot]):
        return pixels, ink
    side = max(round(_THICKENING * pitch), 2)
    thick = cv2.erode(pixels, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side)))
    joined = cv2.GaussianBlur(thick, (0, 0), _BLUR * pitch, dst=thick)
    np.copyto(joined, pixels, where=_near(dots, _REACH * pitch, pixels.shape) == 0)
    joined_ink = InkAnalysis(joined)
    is_larger = joined_ink.small_letter_size >= _MIN_SIZE_GAIN * small_size
    is_fewer = len(joined_ink.components) <= _MAX_COMPONENT_SHARE * len(ink.components)
    return (joined, joined_ink) if is_larger and is_fewer else (pixels, ink)


def _grid_pitch(dots: Array) -> float:
    """Return the distance between neighbouring dots, or 0 if they have neighbours in one direction, as letters do."""
    places = (dots @ (1, 1j)).astype(np.complex64)
    steps = places - places[:: len(places) // _SAMPLE_DOTS, None]
    distances = np.where(steps == 0, np.inf, abs(steps))
    pitch = float(np.sort(distances.min(axis=1))[len(steps) // 4])
    near = distances <= _NEIGHBOUR_DISTANCE * pitch
    # Squaring makes opposite directions equal, and makes perpendicular ones cancel out.
    alignment = abs(np.mean((steps[near] / distances[near]) ** 2))
    return pitch if alignment < _MAX_ALIGNMENT else 0.0


def _near(points: Array, distance: float, shape: tuple[int, ...]) -> Array:
    """Return a mask of the pixels within about a distance of any of the points."""
    cells = np.zeros(np.ceil(np.divide(shape, distance)).astype(int) + 1, np.uint8)
    columns, rows = (points / distance).astype(int).T
    cells[rows, columns] = 255
    return resize(cv2.dilate(cells, kernel(3, 3))[:-1, :-1], shape[1], shape[0])
