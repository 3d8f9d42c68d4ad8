"""Counting an image's pages."""

import io
import struct

import pytest
from PIL import Image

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
