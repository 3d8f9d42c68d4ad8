import random
import tracemalloc

import pytest

from docmill.core.errors import TransientError
from tests.extraction.formats.embedded import outline
from tests.support.containers import zipped
from tests.support.files import text_pdf

MEGABYTE = 1 << 20


def test_attachments_past_the_first_megabytes_do_not_stay_in_memory(read, tmp_path):
    padding = {f"{number}.bin": bytes(2 * MEGABYTE) for number in range(40)}
    large = zipped({"noise": random.Random(0).randbytes(300_000), "b.pdf": text_pdf("two")})
    data = zipped(padding | {"filler": bytes(MEGABYTE), "a.pdf": text_pdf("one"), "b.zip": large})
    tracemalloc.start()
    try:
        texts = outline(read(data, temp_dir=tmp_path))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()

    assert (texts["a.pdf"], texts["b.zip/b.pdf"]) == ("one\n", "two\n")
    assert peak < 30 * MEGABYTE
    assert list(tmp_path.iterdir()) == []


def test_a_folder_that_cannot_be_written_leads_to_a_retry(read, tmp_path):
    data = zipped({"a.pdf": text_pdf("one"), "b.bin": bytes(9 * MEGABYTE)})

    with pytest.raises(TransientError, match="temp_dir"):
        read(data, temp_dir=tmp_path / "missing")
