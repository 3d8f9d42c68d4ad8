"""The boxes that `docmill inspect` draws on a page's image."""

from collections.abc import Sequence
from html import escape

from docmill.extraction import Page


def box_element(page: Page, item: str, classes: str, box: Sequence[float], label: str) -> str:
    """The element that shows the same thing as text must have the same `data-item`."""
    left, top, right, bottom = box
    return (
        f'<rect id="page-{page.number}-{item}" data-item="{item}" class="{classes}" x="{left}" y="{top}" '
        f'width="{right - left:.2f}" height="{bottom - top:.2f}"><title>{escape(label)}</title></rect>'
    )
