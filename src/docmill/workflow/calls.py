"""Find the functions and methods that JavaScript calls but cannot have declared, without running it."""

import re
from collections import Counter
from typing import NamedTuple

_WORD = re.compile(r"[\w$]+")
_TOKEN = re.compile(
    r"""
      /\*(?s:.*?)\*/
    | /.*  # A comment, a regular expression or a division. Only a parser can tell which, so the line is skipped.
    | "(?:\\.|[^"\\])*" | '(?:\\.|[^'\\])*' | `(?s:\\.|[^`\\])*`
    | function[\s*]+[\w$]+
    | (?P<dot>(?<!\.)\.\s*)?(?P<name>[\w$]+)(?P<bracket>\s*\()?
    """,
    re.VERBOSE,
)
_KEYWORDS_THAT_MAY_BE_NAMES = ("async", "await", "constructor", "of", "yield")


class Call(NamedTuple):
    """The first call of a name."""

    name: str
    is_method: bool
    line: int


def words_in(text: str) -> list[str]:
    return _WORD.findall(text)


def undeclared_calls(text: str) -> list[Call]:
    """Return the names that the text has only in calls of one kind. Any other mention may be a declaration."""
    calls = [
        Call(token["name"], bool(token["dot"]), text.count("\n", 0, token.start("name")) + 1)
        for token in _TOKEN.finditer(text)
        if token["bracket"] and token["name"] not in _KEYWORDS_THAT_MAY_BE_NAMES
    ]
    mentions = Counter(words_in(text))
    counts = Counter((call.name, call.is_method) for call in calls)
    first: dict[str, Call] = {}
    for call in calls:
        if counts[call.name, call.is_method] == mentions[call.name]:
            first.setdefault(call.name, call)
    return list(first.values())
