"""Turns a scanned page so that its print is upright and level. Only the way that its images are drawn changes."""

import cmath
import math
from collections.abc import Sequence

import pikepdf
from pikepdf import Matrix, Rectangle

from docmill.extraction.searchable.placement import print_direction
from docmill.extraction.words import Word

_MIN_SKEW_DEGREES = 0.5  # With less, lines stay whole as they are, and viewers draw an unturned image more sharply.


def straighten(page: pikepdf.Page, words: Sequence[Word], to_page: Matrix) -> Matrix:
    """`to_page` maps the words' corners to the page's coordinates. Return the matrix that does so afterwards."""
    direction, skew_degrees = print_direction(words, to_page)
    page.Rotate = round(math.degrees(cmath.phase(direction))) % 360
    if abs(skew_degrees) < _MIN_SKEW_DEGREES:
        return to_page
    shown = Rectangle(page.cropbox) & Rectangle(page.mediabox)
    turn = _turn_within(shown, -skew_degrees)
    # Without the clipping path, what the crop box cuts off would turn into view.
    clip = f"{shown.llx:.2f} {shown.lly:.2f} {shown.width:.2f} {shown.height:.2f} re W n"
    page.contents_add(b"q %s cm %s\n" % (turn.encode(), clip.encode()), prepend=True)
    page.contents_add(b"\nQ\n")
    return to_page @ turn


def _turn_within(box: Rectangle, degrees: float) -> Matrix:
    """Turn the box anticlockwise about its centre, and shrink it so that its corners stay within its old outline."""
    turned = Matrix().rotated(degrees).transform(box)
    scale = min(box.width / turned.width, box.height / turned.height)
    x = box.llx + box.width / 2
    y = box.lly + box.height / 2
    return Matrix().translated(x, y).rotated(degrees).scaled(scale, scale).translated(-x, -y)
