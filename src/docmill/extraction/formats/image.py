"""Image files, through Pillow. Each frame but a thumbnail is a page, and every page needs OCR."""

import itertools
import struct
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from PIL import Image, ImageOps
from PIL.TiffImagePlugin import TiffImageFile

from docmill.core.errors import ExtractionError
from docmill.extraction.formats.base import Format, NeedsOcr, PageCount, Parsed, existing_pages
from docmill.extraction.greyscale import to_greyscale
from docmill.settings.extraction import Options

# Pillow has many more decoders, and an untrusted file must not reach them.
_PILLOW_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "GIF", "WEBP", "AVIF", "HEIF")
_DECODING_ERRORS = (
    OSError,
    SyntaxError,
    ValueError,
    TypeError,
    LookupError,
    EOFError,
    struct.error,
    UserWarning,
    RuntimeError,
)

_NEW_SUBFILE_TYPE = 254  # This TIFF tag has a bit that marks a frame as a smaller copy of another.
_REDUCED_RESOLUTION = 1
_MAX_THUMBNAILS = 16  # For one page. The limit keeps a file of nothing but thumbnails from being followed to its end.

Image.MAX_IMAGE_PIXELS = None  # The setting max_pixels replaces Pillow's own limit.


class ImageFormat(Format):
    """Scans, faxes and photographs."""

    unit = "px"

    def parse(self, file: IO[bytes], pages: range, options: Options) -> Iterator[Parsed]:
        with _open(file) as image:
            pixels = image.width * image.height  # The first frame stands for all.
            count = _count_pages(image, stop_at=options.max_pages + 1)
        yield PageCount(count)
        yield from (NeedsOcr(number, pixels) for number in existing_pages(pages, count))

    def rasterize(self, file: IO[bytes], number: int, options: Options, longest_side: int | None = None) -> Image.Image:
        with _open(file) as image:
            if image.format != "TIFF":  # The other formats decode every frame that they seek past.
                _check_size(image, options.max_pixels)
            _seek_page(image, number)
            _check_size(image, options.max_pixels)
            image.draft("L", None)
            image.load()  # The page must not need the file once that is closed.
            ImageOps.exif_transpose(image, in_place=True)
            page = to_greyscale(image)
        if longest_side:
            page.thumbnail((longest_side, longest_side))
        return page


def open_pages(file: IO[bytes], max_pixels: int) -> Iterator[Image.Image]:
    """Yield each page with its own colours, not yet decoded. It is valid until the next one is asked for."""
    with _open(file) as image:
        indices = _tiff_pages(image) if image.format == "TIFF" else range(_count_pages(image, stop_at=sys.maxsize))
        for index in list(indices):
            image.seek(index)
            _check_size(image, max_pixels)
            yield image


def _count_pages(image: Image.Image, stop_at: int) -> int:
    """Count without decoding. Pillow's `n_frames` goes through a whole TIFF or GIF, however long that takes."""
    if image.format == "MPO":  # A photograph's further frames are its previews and depth maps.
        return 1
    if image.format not in ("TIFF", "GIF"):
        return int(getattr(image, "n_frames", 1))
    if image.format == "TIFF":
        return sum(1 for _ in itertools.islice(_tiff_pages(image), stop_at))
    for index in range(1, stop_at):
        try:
            image._seek(index, update_image=False)  # type: ignore[attr-defined]  # `seek` would decode it.
        except EOFError:
            return index
    return stop_at


def _seek_page(image: Image.Image, number: int) -> None:
    image.seek(list(itertools.islice(_tiff_pages(image), number))[number - 1] if image.format == "TIFF" else number - 1)


def _tiff_pages(image: Image.Image) -> Iterator[int]:
    """Yield the index of each frame that is a page, and not a thumbnail. If all are thumbnails, all are pages."""
    assert isinstance(image, TiffImageFile)
    # Where a TIFF's chain of pages is broken, Pillow only warns, and takes that for its end.
    warnings.filterwarnings("error", "(Possibly c|C)orrupt EXIF|Truncated File Read")
    has_page = False
    skipped = 0
    for index in itertools.count():
        try:
            image.seek(index)
        except EOFError:
            break
        is_reduced = image.tag_v2.get(_NEW_SUBFILE_TYPE, 0) & _REDUCED_RESOLUTION
        if is_reduced and skipped < _MAX_THUMBNAILS:
            skipped += 1
        else:
            has_page = True
            skipped = 0
            yield index
    if not has_page:
        yield from range(skipped)


def _check_size(image: Image.Image, max_pixels: int) -> None:
    if image.width * image.height > max_pixels:
        raise ExtractionError(
            "TOO_MANY_PIXELS",
            f"its {image.width} by {image.height} pixels are more than {max_pixels}. "
            "Scan it at a lower resolution, or raise max_pixels.",
        )


@contextmanager
def _open(file: IO[bytes]) -> Iterator[Image.Image]:
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(file, formats=_PILLOW_FORMATS) as image:
            yield image
    except _DECODING_ERRORS as error:
        raise ExtractionError("CORRUPT_FILE", "The image is damaged or cut off. Get a new copy of it.") from error
