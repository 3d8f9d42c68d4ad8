"""Converts an image of any mode to 8-bit grey, keeping its print visible."""

from PIL import Image

_BLACK = 0
_WHITE = 255
_LIGHTEST_PRINT = 200  # A page with no pixel darker than this looks blank.


def to_greyscale(image: Image.Image) -> Image.Image:
    """An image that is grey already is returned itself, since a copy of a large scan is costly."""
    if image.mode.startswith(("I", "F")):
        return _scale_to_8_bits(image)
    if image.has_transparency_data:
        return _add_background(image)
    if image.mode == "L":
        return image
    return image.getchannel("L") if image.mode == "LAB" else image.convert("L")


def _scale_to_8_bits(image: Image.Image) -> Image.Image:
    """Scanners use only a part of a 16-bit or floating-point range, so the brightest pixel becomes white."""
    floats = image.convert("F")
    brightest = floats.getextrema()[1]
    assert isinstance(brightest, float)
    return floats.point(lambda value: value * (_WHITE / (brightest or 1))).convert("L")


def _add_background(image: Image.Image) -> Image.Image:
    """The background is white, unless that hides everything, as it does with white print."""
    shades, alpha = image.convert("RGBA").convert("LA").split()
    for background in (_WHITE, _BLACK):
        page = Image.composite(shades, Image.new("L", image.size, background), alpha)
        if any(page.histogram()[:_LIGHTEST_PRINT]):
            break
    page.info = image.info
    return page
