"""The layout engine turns words with boxes into aligned text, or into blocks. Text layers and OCR share it.

Each function takes the words of an upright page as `texts` and `boxes`. A text is not empty and has no white space.
`boxes` has the rows left, top, right and bottom, and a column for each word.
"""

from docmill.extraction.layout.analysis import Analysis, analyze
from docmill.extraction.layout.spans import add_side_bearings
from docmill.extraction.layout.text import lay_out, lay_out_with_order

__all__ = ["Analysis", "add_side_bearings", "analyze", "lay_out", "lay_out_with_order"]
