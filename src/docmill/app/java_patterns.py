"""Regular expressions as Java reads them, since they were written for the Java service's text."""

import re
from pathlib import Path

import regex

from docmill.core.errors import ConfigError

Pattern = regex.Pattern[str]
Match = tuple[str | None, ...]

# Java keeps these to ASCII unless a pattern starts with (?U). A set may stand inside a set, as in Java.
_ASCII = {"d": "0-9", "w": "a-zA-Z0-9_", "s": r" \t\n\x0b\f\r"}
_POSIX = {"Lower": "a-z", "Upper": "A-Z", "Alpha": "a-zA-Z", "Digit": "0-9", "Alnum": "a-zA-Z0-9"}
# This finds a quotation, a named backreference, a named class, or any other escape.
_ESCAPE = re.compile(r"\\Q(.*?)(?:\\E|\Z)|\\k<(\w+)>|\\([pP])\{(\w+)\}|\\(.)", re.DOTALL)
_RESPELLED = {"z": r"\Z", "Z": r"(?=\n?\Z)", "e": r"\x1b"}
_MATCH_TIMEOUT_SECONDS = 10  # Only runaway backtracking takes this long on one text.


def read_patterns(file: Path) -> list[str]:
    """Return the lines that are not blank. Spaces at either end are part of a pattern, as they are in Java."""
    try:
        lines = file.read_text("utf-8-sig").split("\n")
    except (OSError, UnicodeError) as error:
        raise ConfigError(f"Cannot read {file} as UTF-8 text: {error}") from None
    return [line for line in lines if line.strip()]


def compile_java(source: str) -> Pattern:
    unicode = source.startswith("(?U)")

    def translate(escape: re.Match[str]) -> str:
        quoted, name, sign, posix, letter = escape.groups()
        if quoted is not None:
            return re.escape(quoted)
        if name:
            return f"(?P={name})"
        members = _POSIX.get(posix) if sign else _ASCII.get(letter.lower())
        if members and not unicode:
            negated = (sign or letter).isupper()
            return f"[^{members}]" if negated else f"[{members}]"
        return _RESPELLED.get(letter, escape[0])

    try:
        return regex.compile(_ESCAPE.sub(translate, source.removeprefix("(?U)")), regex.VERSION1)
    except regex.error as error:
        raise ConfigError(f"The pattern {source!r} cannot be read: {error}. Fix it, or leave it out.") from None


def find_matches(pattern: Pattern, text: str) -> list[Match]:
    """Return the groups of each match, or the whole match if the pattern has no groups."""
    try:
        return [match.groups() or (match[0],) for match in pattern.finditer(text, timeout=_MATCH_TIMEOUT_SECONDS)]
    except TimeoutError:
        raise ConfigError(
            f"The pattern {pattern.pattern!r} ran for {_MATCH_TIMEOUT_SECONDS} seconds on one text. "
            "Make it backtrack less."
        ) from None
