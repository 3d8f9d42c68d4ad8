"""Usage: pdf_text.py PEER OUT_DIR FILE... Writes a peer's text of each PDF, with a form feed between pages.

Each peer imports its library when it is called, so that no peer pays for loading another's.
"""

import functools
import subprocess
import sys
from pathlib import Path


def pdfium(path):
    import pypdfium2

    with pypdfium2.PdfDocument(path) as document:
        for page in document:
            yield page.get_textpage().get_text_range().replace("\r\n", "\n")


def pdftotext(path):
    output = subprocess.check_output(["pdftotext", "-q", "-layout", "-enc", "UTF-8", path, "-"])
    yield output.decode().removesuffix("\f")


@functools.cache
def _liteparse_parser():
    from liteparse import LiteParse

    return LiteParse(ocr_enabled=False, num_workers=1, quiet=True)


def liteparse(path):
    for page in _liteparse_parser().parse(path).pages:
        yield page.text


def pdfplumber(path):
    import pdfplumber

    with pdfplumber.open(path) as document:
        for page in document.pages:
            yield page.extract_text(layout=True)


def main():
    name, folder, *paths = sys.argv[1:]
    read_pages = {peer.__name__: peer for peer in (pdfium, pdftotext, liteparse, pdfplumber)}[name]
    for path in map(Path, paths):
        Path(folder, f"{path.stem}.txt").write_bytes("\f".join(read_pages(path)).encode(errors="replace"))


if __name__ == "__main__":
    main()
