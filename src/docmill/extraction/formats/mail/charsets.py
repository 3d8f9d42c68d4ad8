"""Turns the bytes of a mail into text. Senders often declare the wrong character set."""

import codecs
from contextlib import suppress

from docmill.extraction.formats.text import decode_text

# Mail programs write the larger character set under the name of the smaller one, as browsers do.
_SUPERSETS = {"iso8859-1": "cp1252", "gb2312": "gb18030", "gbk": "gb18030", "shift_jis": "cp932", "euc_kr": "cp949"}
_CODE_PAGES = {
    **{28590 + part: f"iso8859-{part}" for part in range(1, 16)},
    **dict.fromkeys((50220, 50221, 50222), "iso2022-jp-ext"),
    1200: "utf-16-le",
    20127: "ascii",
    20866: "koi8-r",
    21866: "koi8-u",
    51932: "euc-jp",
    51949: "euc-kr",
    54936: "gb18030",
    65000: "utf-7",
}


def decode(data: bytes, charset: str | None) -> str:
    """Use the declared character set, unless the bytes show that it is wrong."""
    if not data.isascii():
        with suppress(UnicodeDecodeError):  # Other text is almost never valid UTF-8.
            return data.decode("utf-8-sig")
    with suppress(LookupError, ValueError):
        name = codecs.lookup(charset or "ascii").name
        return data.decode(_SUPERSETS.get(name, name)).encode(errors="replace").decode()
    return decode_text(data) or data.decode(errors="replace")


def charset_of(code_page: int) -> str:
    """Return Python's name for a Windows code page."""
    return _CODE_PAGES.get(code_page, f"cp{code_page}")
