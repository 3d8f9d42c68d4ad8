"""Decodes the kinds of barcode that carry payment details: QR codes, and Code 128 for Finnish invoices."""

import numpy as np
import zxingcpp
from numpy.typing import NDArray

from docmill.extraction.invoice_data import Barcode
from docmill.extraction.words import rounded_box

_FORMATS = zxingcpp.barcode_formats_from_str("QRCode,Code128")


def read_barcodes(image: NDArray[np.uint8], scale: float = 1, left: float = 0, top: float = 0) -> list[Barcode]:
    """The image shows the page from `left` and `top`, at `scale` pixels for each of the page's units."""
    barcodes = []
    for found in zxingcpp.read_barcodes(image, _FORMATS, try_invert=False, text_mode=zxingcpp.TextMode.Plain):
        position = found.position
        corners = (position.top_left, position.top_right, position.bottom_left, position.bottom_right)
        xs = [left + corner.x / scale for corner in corners]
        ys = [top + corner.y / scale for corner in corners]
        barcodes.append(Barcode(found.text, rounded_box((min(xs), min(ys), max(xs), max(ys)))))
    return barcodes
