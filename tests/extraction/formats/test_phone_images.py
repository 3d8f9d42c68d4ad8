"""WebP, AVIF and HEIC."""

import io
import sys

import pytest
from PIL import Image

from docmill.core.errors import ExtractionError
from docmill.extraction.formats.heic import HeicFormat
from tests.support.files import image_file

HEIC_START = b"\0\0\0\x18ftypheic\0\0\0\0mif1heic"


@pytest.mark.parametrize("kind", ["WEBP", "AVIF"])
def test_an_image_is_read_and_one_that_is_cut_off_is_refused(read, kind):
    file = io.BytesIO()
    Image.open(io.BytesIO(image_file("Total due"))).convert("RGB").save(file, kind)
    result = read(file.getvalue())

    assert (result.media_type, result.text) == (f"image/{kind.lower()}", "Total due\n")
    with pytest.raises(ExtractionError) as caught:
        read(file.getvalue()[:-200])
    assert caught.value.code == "CORRUPT_FILE"


def test_heic_without_its_extra_is_refused_with_the_extras_name(monkeypatch):
    monkeypatch.setitem(sys.modules, "pi_heif", None)

    with pytest.raises(ExtractionError, match=r"docmill\[heic\]"):
        HeicFormat().accepts(io.BytesIO(HEIC_START))


def test_a_damaged_heic_image_is_refused(read):
    with pytest.raises(ExtractionError) as caught:
        read(HEIC_START + bytes(100))

    assert caught.value.code == "CORRUPT_FILE"
