"""Image files to grey pages."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from PIL import Image, ImageOps, TiffImagePlugin

from docmill.errors import ExtractionError

_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "GIF")


def count_frames(source: bytes | str | Path) -> int:
    with _opened(source) as image:
        return len(_pages(image))


def read_frame(source: bytes | str | Path, index: int, *, max_pixels: int) -> Image.Image:
    with _opened(source) as image:
        image.seek(_pages(image)[index])
        if image.width * image.height > max_pixels:
            raise ExtractionError("TOO_MANY_PIXELS", "Too many pixels")
        return grey(ImageOps.exif_transpose(image))


def grey(image: Image.Image) -> Image.Image:
    import numpy as np

    if image.mode.startswith(("I", "F")):
        a = np.asarray(image, np.float32)
        return Image.fromarray((a * (255 / max(a.max(), 1))).astype(np.uint8))
    if image.has_transparency_data:
        return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")).convert("L")
    return image if image.mode == "L" else image.convert("L")


def _pages(image: Image.Image) -> list[int]:
    return list(range(image.n_frames)) if isinstance(image, TiffImagePlugin.TiffImageFile) else [0]


@contextmanager
def _opened(source: bytes | str | Path) -> Iterator[Image.Image]:
    try:
        with Image.open(io.BytesIO(source) if isinstance(source, bytes) else source, formats=_FORMATS) as image:
            yield image
    except (OSError, SyntaxError, ValueError) as error:
        raise ExtractionError("CORRUPT_FILE", f"The image is damaged ({error}).") from error
