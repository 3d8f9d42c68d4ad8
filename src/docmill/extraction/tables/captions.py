"""Recognizes the caption above a table or a figure, and the notes below it. Neither is a part of the table."""

import re

_CAPTION = re.compile(
    r"(?:tab(?:le|ell?e?|leau|ela|ulka|la|ella)?|taulukko|exhibit|fig(?:ure?|ura)?|chart|graph|abbildung)\.? ?"
    r"(?:[A-Z]{1,4}[-. ]?)?\d|(?:table|figure|exhibit) [A-Z]{1,4}\b[.:]",
    re.IGNORECASE,
)
_NOTE = re.compile(r"(?:sources?|notes?|quelle|källa|bron|abbreviations?) ?[:.]", re.IGNORECASE)


def is_caption(text: str) -> bool:
    return _CAPTION.match(text) is not None


def is_table_caption(text: str) -> bool:
    return text[:2].lower() == "ta" and is_caption(text)


def is_note(text: str) -> bool:
    return _NOTE.match(text) is not None
