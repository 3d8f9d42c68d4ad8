"""Tells a logo from an image that is worth OCR, by its size."""

from contextlib import suppress
from typing import IO

# A logo of 400 by 150 pixels is this large. A legible receipt is several times larger.
_MAX_LOGO_PIXELS = 60_000
_LOGO_FORMATS = ("PNG", "JPEG", "GIF", "BMP")


def is_logo(file: IO[bytes]) -> bool:
    from PIL import Image  # Most files hold no image, and are read sooner without it.

    with suppress(OSError, ValueError, Image.DecompressionBombError):
        width, height = Image.open(file, formats=_LOGO_FORMATS).size
        return width * height <= _MAX_LOGO_PIXELS
    return False
