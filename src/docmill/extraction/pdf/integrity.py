"""Tells a damaged page from a blank one. PDFium draws nothing for either, and does not say which it met."""

import base64
import ctypes
import re
import zlib
from typing import Any

import pypdfium2_raw as pdfium

_DECODERS = {
    b"ASCII85Decode": lambda data: base64.a85decode(data.strip().removesuffix(b"~>")),
    b"FlateDecode": lambda data: zlib.decompressobj().decompress(data),
}


def has_damaged_content(document: Any, index: int) -> bool:
    copy = _page_alone(document, index)
    contents = re.search(rb"/Contents\s*(\[[^\]]*|\d+ 0 R)", copy)
    for number in re.findall(rb"(\d+) 0 R", contents[1]) if contents else ():
        if stream := re.search(rb"\n%s 0 obj\s*<<(.{,500}?)>>stream\r\n(.*?)\r\nendstream" % number, copy, re.DOTALL):
            data = stream[2]
            for name in re.findall(rb"/(\w+Decode)\b", stream[1]):
                if name not in _DECODERS:
                    break
                try:
                    data = _DECODERS[name](data)
                except (zlib.error, ValueError):
                    return True
    return False


def _page_alone(document: Any, index: int) -> bytes:
    """As PDFium writes it: not encrypted, with each object in plain sight, and the streams' bytes as they were."""
    chunks = []

    def write(_: Any, data: int, size: int) -> int:
        chunks.append(ctypes.string_at(data, size))
        return 1

    writer = pdfium.FPDF_FILEWRITE(version=1, WriteBlock=dict(pdfium.FPDF_FILEWRITE._fields_)["WriteBlock"](write))
    copy = pdfium.FPDF_CreateNewDocument()
    pdfium.FPDF_ImportPagesByIndex(copy, document, ctypes.c_int(index), 1, 0)
    pdfium.FPDF_SaveAsCopy(copy, writer, 0)
    pdfium.FPDF_CloseDocument(copy)
    return b"".join(chunks)
