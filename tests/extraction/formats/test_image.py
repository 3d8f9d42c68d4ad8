"""Counting an image's pages."""

import io
import struct

import pytest
from PIL import Image
from PIL.TiffImagePlugin import AppendingTiffWriter

from docmill.extraction import Options
from docmill.extraction.formats.base import PageCount
from docmill.extraction.formats.image import ImageFormat
from tests.support.files import saved

TIFF_TAGS = {256: 8, 257: 8, 258: 1, 259: 1, 262: 1, 273: 8, 278: 8, 279: 8}  # a white square of 8 by 8 bits


def long_tiff(count):
    data = bytearray(b"II*\0" + struct.pack("<I", 16) + b"\xff" * 8)
    for number in range(1, count + 1):
        data += struct.pack("<H", len(TIFF_TAGS))
        data += b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in TIFF_TAGS.items())
        data += struct.pack("<I", len(data) + 4 if number < count else 0)
    return bytes(data)


def long_gif(count):
    data = saved(Image.new("1", (8, 8)), "GIF")
    start = data.index(b",\0\0\0\0")
    return data[:start] + data[start:-1] * count + b";"


@pytest.mark.parametrize("make", [long_tiff, long_gif])
@pytest.mark.parametrize("count", [1, 2, 10])
def test_frames_are_counted(make, count):
    assert next(ImageFormat().parse(io.BytesIO(make(count)), range(0), Options(max_pages=10))) == PageCount(count)


@pytest.mark.parametrize("make", [long_tiff, long_gif])
def test_counting_stops_just_past_the_limit(make):
    data = make(2000)
    file = io.BytesIO(data)

    assert next(ImageFormat().parse(file, range(0), Options(max_pages=10))) == PageCount(11)
    assert file.tell() < len(data) / 20


def tiff_with(*frames):
    """Each frame is a width and a NewSubfileType."""
    file = io.BytesIO()
    with AppendingTiffWriter(file) as writer:
        for width, kind in frames:
            Image.new("L", (width, 8)).save(writer, "TIFF", tiffinfo={254: kind})
            writer.newFrame()
    return file.getvalue()


@pytest.mark.parametrize(
    ("frames", "widths"),
    [
        ([(90, 0), (9, 1)], [90]),
        ([(9, 1), (90, 0)], [90]),
        ([(90, 2), (9, 3), (80, 2), (8, 3)], [90, 80]),
        ([(90, 1), (80, 1)], [90, 80]),
    ],
)
def test_a_tiffs_thumbnails_are_not_pages(frames, widths):
    data = tiff_with(*frames)
    assert next(ImageFormat().parse(io.BytesIO(data), range(0), Options())) == PageCount(len(widths))
    pages = [ImageFormat().rasterize(io.BytesIO(data), number + 1, Options()) for number in range(len(widths))]
    assert [page.width for page in pages] == widths
