"""Keeps raised digits apart from the number beside them: cents, an exponent or a note's mark must not lengthen it.

Other raised text stays as it was typed, since people also use superscript for small print.
"""

import re

# Unicode reserves these two characters for a program's own use.
_START = "\ufdd0"
_END = "\ufdd1"
_RAISED_DIGITS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_BESIDE_A_NUMBER = re.compile(f"(?<=[0-9]{_START})[0-9]++|(?<![0-9])[0-9]++(?={_END}[0-9])")


def mark_superscript(text: str) -> str:
    """Mark a run of raised text, for `resolve_superscripts`."""
    return f"{_START}{text}{_END}" if text else ""


def resolve_superscripts(text: str) -> str:
    """Remove the marks from a paragraph, and write the raised digits that touch a number as in 12⁹⁹."""
    if _START not in text:
        return text
    text = _BESIDE_A_NUMBER.sub(lambda digits: digits[0].translate(_RAISED_DIGITS), text.replace(_END + _START, ""))
    return text.replace(_START, "").replace(_END, "")
