"""Image files to grey pages."""

import io
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from PIL import Image, ImageOps

from docmill.core.errors import ExtractionError

_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "GIF")
_DAMAGE = OSError, SyntaxError, ValueError, TypeError, LookupError, EOFError, struct.error, UserWarning

Image.MAX_IMAGE_PIXELS = None  # max_pixels stands in its place


def count_frames(source: bytes | IO[bytes]) -> int:
    """A photograph's further frames are its previews and depth maps."""
    with _opened(source) as image, warnings.catch_warnings():
        # Where a TIFF's chain of pages is broken, Pillow warns and takes that for its end.
        warnings.filterwarnings("error", "(Possibly c|C)orrupt EXIF|Truncated File Read")
        return 1 if image.format == "MPO" else int(getattr(image, "n_frames", 1))


def read_frame(source: bytes | IO[bytes], index: int, *, max_pixels: int) -> Image.Image:
    """As a viewer shows it."""
    with _opened(source) as image:
        _check_size(image, max_pixels if image.format != "TIFF" else None)  # the others decode as they seek
        image.seek(index)
        _check_size(image, max_pixels)
        image.draft("L", None)
        ImageOps.exif_transpose(image, in_place=True)
        return grey(image)


def grey(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        wide = image.convert("F")
        brightest = wide.getextrema()[1]
        assert isinstance(brightest, float)
        return wide.point(lambda value: value * (255 / (brightest or 1))).convert("L")
    if image.has_transparency_data:
        shades, alpha = image.convert("RGBA").convert("LA").split()
        for paper in (255, 0):  # white print on a clear ground needs dark paper
            page = Image.composite(shades, shades.point([paper] * 256), alpha)
            if any(page.histogram()[:200]):
                break
        page.info = image.info
        return page
    return image.getchannel("L") if image.mode == "LAB" else image.convert("L")


def _check_size(image: Image.Image, max_pixels: int | None) -> None:
    if max_pixels and image.width * image.height > max_pixels:
        raise ExtractionError(
            "TOO_MANY_PIXELS",
            f"its {image.width} by {image.height} pixels are more than {max_pixels}. "
            "Scan it at a lower resolution, or raise max_pixels.",
        )


@contextmanager
def _opened(source: bytes | IO[bytes]) -> Iterator[Image.Image]:
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            Image.open(io.BytesIO(source) if isinstance(source, bytes) else source, formats=_FORMATS) as image,
        ):
            yield image
    except _DAMAGE as error:
        raise ExtractionError("CORRUPT_FILE", "The image is damaged or cut off. Get a new copy of it.") from error
