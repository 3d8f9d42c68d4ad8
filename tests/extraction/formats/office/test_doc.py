"""DOC. The files here have the least that the specification demands; the corpus has those that Word wrote."""

import struct
from itertools import accumulate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from docmill.core.errors import ExtractionError
from docmill.extraction.formats.office import doc
from tests.extraction.formats.office.files import compound_file
from tests.extraction.formats.parsing import changed, changes, pages, read_or_refuse, words

TEXT_OFFSET = 2048
HIDDEN = struct.pack("<HB", 0x083C, 1)
DELETED = struct.pack("<HB", 0x0800, 1)
IN_TABLE = struct.pack("<HB", 0x2416, 1)
ENDS_ROW = IN_TABLE + struct.pack("<HB", 0x2417, 1)
RUNS = [
    ("Räkning \x13 DATE \x142026\x15 ", b"", b""),
    ("100", DELETED, b""),
    ("old ", HIDDEN, b""),
    ("200\x01\r", b"", b""),
    ("Copy paper\x075\x07", b"", IN_TABLE),
    ("\x07", b"", ENDS_ROW),
    ("Ink\x0712\x07", b"", IN_TABLE),
    ("\x07", b"", ENDS_ROW),
    ("End\r", b"", b""),
]


def formatting_page(offsets, groups, entry_bytes):
    """The offsets of the runs, then for each the place of its properties, and those at the page's end."""
    places = range(256, 256 + 16 * len(groups), 16)
    entries = b"".join(bytes([place // 2]).ljust(entry_bytes, b"\0") for place in places)
    start = (struct.pack(f"<{len(offsets)}I", *offsets) + entries).ljust(256, b"\0")
    return (start + b"".join(group.ljust(16, b"\0") for group in groups)).ljust(511, b"\0") + bytes([len(groups)])


def streams(runs):
    """Each run is its text, its characters' properties and its paragraph's."""
    text = "".join(run[0] for run in runs)
    offsets = list(accumulate((2 * len(run[0]) for run in runs), initial=TEXT_OFFSET))
    structures = {
        1: struct.pack("<3H", 4, 0, 10),
        12: struct.pack("<3I", offsets[0], offsets[-1], 2),
        13: struct.pack("<3I", offsets[0], offsets[-1], 3),
        33: struct.pack("<BI2IHIH", 2, 16, 0, len(text), 0, TEXT_OFFSET, 0),
    }
    header = bytearray(1024)
    struct.pack_into("<HH", header, 0, 0xA5EC, 0xC1)
    struct.pack_into("<I", header, 0x4C, len(text))
    table = b""
    for index, data in structures.items():
        struct.pack_into("<II", header, 0x9A + 8 * index, len(table), len(data))
        table += data
    characters = formatting_page(offsets, [bytes([len(run[1])]) + run[1] for run in runs], 1)
    paragraphs = formatting_page(offsets, [bytes([(len(run[2]) + 4) // 2, 0, 0]) + run[2] for run in runs], 13)
    return {"WordDocument": bytes(header) + characters + paragraphs + text.encode("utf-16-le"), "0Table": table}


def document(parts):
    """One stream holds both, and the directory names it twice: the table's offsets are moved to suit."""
    main = bytearray(parts["WordDocument"].ljust(TEXT_OFFSET, b"\0"))
    for index in (1, 12, 13, 33):
        (offset,) = struct.unpack_from("<I", main, 0x9A + 8 * index)
        struct.pack_into("<I", main, 0x9A + 8 * index, (offset + len(main)) % 2**32)
    data = bytearray(compound_file("WordDocument", bytes(main) + parts["0Table"]))
    entry = data.index("WordDocument".encode("utf-16-le"))
    name = "0Table\0".encode("utf-16-le")
    data[entry + 128 : entry + 256] = (
        name.ljust(64, b"\0") + struct.pack("<H", len(name)) + data[entry + 66 : entry + 128]
    )
    struct.pack_into("<I", data, entry + 68, 2)  # The first entry's left neighbour is the new one.
    return bytes(data)


def test_a_document_is_read_without_field_codes_or_deleted_and_hidden_text(read):
    result = read(document(streams(RUNS)))

    assert result.media_type == "application/msword"
    assert result.text == "Räkning 2026 200\n\nCopy paper  5\nInk         12\n\nEnd\n"
    assert [warning[:11] for warning in result.pages[0].warnings] == ["The documen", "Hidden text", "Images were"]


@pytest.mark.parametrize(
    ("version", "flags", "code"), [(0xC1, 0x100, "PASSWORD_PROTECTED"), (104, 0, "UNSUPPORTED_TYPE")]
)
def test_a_locked_or_very_old_document_is_refused(read, version, flags, code):
    with pytest.raises(ExtractionError) as caught:
        read(compound_file("WordDocument", struct.pack("<HH6xH", 0xA5EC, version, flags)))

    assert caught.value.code == code


@given(st.lists(words, min_size=1, max_size=9))
def test_runs_are_joined_in_order(texts):
    data = document(streams([(f"{text} ", b"", b"") for text in texts]))

    assert pages(doc.DocFormat(), data)[0].text.split() == texts


@given(changes, st.sampled_from(["WordDocument", "0Table"]))
def test_a_damaged_file_is_read_or_refused(edits, name):
    parts = streams(RUNS)
    read_or_refuse(doc.DocFormat(), changed(document(parts), edits))
    read_or_refuse(doc.DocFormat(), document(parts | {name: changed(parts[name], edits)}))
