"""Regular expressions as Java reads them, since they were written for the Java service's text."""

import re

import regex

from docmill.core.errors import ConfigError

Pattern = regex.Pattern[str]

# Java keeps these to ASCII unless a pattern starts with (?U). A set may stand inside a set, as in Java.
_ASCII = {"d": "0-9", "w": "a-zA-Z0-9_", "s": r" \t\n\x0b\f\r"}
_POSIX = {"Lower": "a-z", "Upper": "A-Z", "Alpha": "a-zA-Z", "Digit": "0-9", "Alnum": "a-zA-Z0-9"}
_ESCAPE = re.compile(r"\\Q(.*?)(?:\\E|\Z)|\\k<(\w+)>|\\([pP])\{(\w+)\}|\\(.)", re.DOTALL)
_MATCH_SECONDS = 10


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
            return f"[{'^' * (sign or letter).isupper()}{members}]"
        return {"z": r"\Z", "Z": r"(?=\n?\Z)", "e": r"\x1b"}.get(letter, escape[0])

    try:
        return regex.compile(_ESCAPE.sub(translate, source.removeprefix("(?U)")), regex.VERSION1)
    except regex.error as error:
        raise ConfigError(f"The pattern {source!r} cannot be read: {error}. Mend it, or leave it out.") from None


def matches(pattern: Pattern, text: str) -> list[tuple[str | None, ...]]:
    """What each match captures, or all of it if the pattern has no groups."""
    try:
        return [match.groups() or (match[0],) for match in pattern.finditer(text, timeout=_MATCH_SECONDS)]
    except TimeoutError:
        raise ConfigError(
            f"The pattern {pattern.pattern!r} ran for {_MATCH_SECONDS} seconds on one text. Make it backtrack less."
        ) from None
