"""Loads the label files, and finds their labels in a text."""

import re
import tomllib
import unicodedata
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property, lru_cache
from itertools import accumulate, islice, product
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from docmill.core.errors import ConfigError

KINDS = frozenset(
    """invoice credit_note receipt number invoice_number possible_invoice_number issue_date possible_issue_date due_date
    possible_due_date payment_terms until date_prefix early_discount filler total amount_due sum subtotal net vat
    including excluding rounding payment change not_total carried_forward iban bank_account bankgiro plusgiro
    payment_reference possible_payment_reference ocr_reference kid_reference finnish_reference vat_number buyer seller
    direct_debit description quantity unit_price amount other""".split()  # noqa: SIM905
)

_LANGUAGES = Path(__file__).with_name("languages")
_MONTHS_IN_YEAR = 12
_MAX_SPELLINGS = 1000  # Of one label with braces. Each pair of braces multiplies them.
_CACHED_KEYS = 20_000
_MIN_COMPOUND_END = 6  # A title that has this many letters may end a longer word, as in "Mietrechnung".
_MIN_CORRECTED_LETTERS = 5  # A shorter word is one letter away from too many others.
_LETTERS_WITHOUT_BASE = {"ø": "o", "æ": "a", "œ": "o", "ł": "l", "đ": "d", "ß": "s", "ı": "i", "º": "°", "№": "#"}
_PUNCTUATION = {"’": "'", "–": "-", "—": "-", "−": "-", "‑": "-", "\xa0": " ", "\u202f": " ", "\t": " ", "：": ":"}
_WORD = re.compile(r"([^\W\d_]+|#)")
_NOT_IN_KEY = re.compile(r"[^\w#{|}]|[\d_]")
_BRACE_OR_BAR = re.compile(r"[{|}]")
_DIGIT_IN_WORD = re.compile(r"(?<![\w.,])[01](?=[a-z]{2})|(?<=[a-z])[01](?=[a-z])")
_JOINED_CURRENCY = re.compile(r"(?:rm|kr|sek|nok|dkk|eur|pln|czk)$")
_BRACES = re.compile(r"\{([^{}]*)\}")
# What may stand between two words of a label: punctuation or a tax rate, but never the two spaces that end a cell.
_JOINT = re.compile(r"[./'°&(),_-]{0,2} ?(?:[/&(-] ?)?(?:\d\d?(?:[.,]\d\d?)? ?% ?)?")


class _FoldedCharacters(dict[int, str]):
    """A table for `str.translate` that gives each character in lower case and without its accent."""

    def __missing__(self, code: int) -> str:
        lower = chr(code).lower()[0]
        self[code] = (
            _LETTERS_WITHOUT_BASE.get(lower) or _PUNCTUATION.get(lower) or unicodedata.normalize("NFD", lower)[0]
        )
        return self[code]


_FOLDED = _FoldedCharacters()


def fold(text: str) -> str:
    """Drop case and accents. The length stays, so a place in the result is the same place in the text."""
    return text.lower() if text.isascii() else text.translate(_FOLDED)


class Term(NamedTuple):
    """What a label can mean, and the files that have it."""

    kinds: frozenset[str]
    languages: frozenset[str]


class Labels:
    """The labels of several languages. Get one from `load_labels`.

    A label is known by its letters alone, so "Faktura nr.", "FAKTURANR" and "Faktura-Nr:" are the same.
    """

    def __init__(self, files: Iterable[Path]) -> None:
        self.months: dict[str, int] = {}
        self._terms: dict[str, Term] = {}
        self._texts: list[str] = []
        for file in files:
            for kind, labels in _read_file(file).items():
                self._add(file, kind, labels)
        self._keys = sorted(self._terms)
        titles = (key for key, term in self._terms.items() if not term.kinds.isdisjoint(("invoice", "credit_note")))
        self._compound_ends = tuple(key for key in titles if len(key) >= _MIN_COMPOUND_END)
        self._begins_label = lru_cache(_CACHED_KEYS)(self._is_prefix)

    def find(self, folded: str, *, from_ocr: bool) -> Iterator[tuple[int, int, Term]]:
        """Yield the start, the end and the meaning of each label in a folded text. The longest match wins."""
        if from_ocr:
            folded = _DIGIT_IN_WORD.sub(lambda match: "o" if match[0] == "0" else "i", folded)
        parts = _WORD.split(folded)  # The words have the odd indices.
        ends = list(accumulate(map(len, parts)))
        if from_ocr:
            parts[1::2] = map(self._corrected, parts[1::2])
        begins_label = self._begins_label
        terms = self._terms
        taken = 0
        for first in range(1, len(parts), 2):
            key = parts[first]
            if first <= taken:
                continue
            if not begins_label(key):
                if key.endswith(self._compound_ends):
                    title = next(end for end in self._compound_ends if key.endswith(end))
                    yield ends[first - 1], ends[first], terms[title]
                continue
            term = terms.get(key)
            taken = first
            for last in range(first + 2, len(parts), 2):
                key += parts[last]
                if not begins_label(key) or not _JOINT.fullmatch(parts[last - 1]):
                    break
                if key in terms:
                    term = terms[key]
                    taken = last
            if term:
                yield ends[first - 1], ends[taken], term

    def kinds_of_start(self, folded: str) -> set[str]:
        """Return the kinds of all labels that a longer one begins with: "Credit note no" begins with a title."""
        starts = accumulate(_WORD.findall(folded))
        return {kind for key in starts if key in self._terms for kind in self._terms[key].kinds}

    def _add(self, file: Path, kind: str, labels: list[str]) -> None:
        folded = [fold(unicodedata.normalize("NFC", label)) for label in labels]
        if kind == "months":
            for number, names in enumerate(folded, 1):
                self.months.update((name.strip(), number) for name in names.split("|"))
            return
        self._texts += folded
        term = Term(frozenset([kind]), frozenset([file.stem]))
        added = dict.fromkeys([key for label in folded for key in _keys(label, file)], term)
        for key in self._terms.keys() & added:
            known = self._terms[key]
            added[key] = Term(known.kinds | term.kinds, known.languages | term.languages)
        self._terms.update(added)

    def _is_prefix(self, key: str) -> bool:
        index = bisect_left(self._keys, key)
        return index < len(self._keys) and self._keys[index].startswith(key)

    def _corrected(self, word: str) -> str:
        """Return the word of a label that OCR has misread by one letter, or else the word itself."""
        known = self._words_by_shortening
        for spelling in (word, word.replace("l", "i"), word.replace("rn", "m"), _JOINED_CURRENCY.sub("", word)):
            if (spelling, -1) in known:
                return spelling
        if len(word) < _MIN_CORRECTED_LETTERS:
            return word
        for index in range(len(word)):
            shortened = word[:index] + word[index + 1 :]
            if meant := known.get((shortened, index)):
                return meant
        if len(word) > _MIN_CORRECTED_LETTERS + 2:  # In a long word, a letter may also be lost or added.
            for index in range(len(word)):
                if meant := known.get((word, index)) or known.get((word[:index] + word[index + 1 :], -1)):
                    return meant
        return word

    @cached_property
    def _words_by_shortening(self) -> dict[tuple[str, int], str]:
        """Map what is left of a word without the letter at an index to that word. -1 stands for the whole word."""
        words = sorted({*_WORD.findall(" ".join(self._texts)), *self._terms})
        known = {(word[:index] + word[index + 1 :], index): word for word in words for index in range(len(word))}
        return known | {(word, -1): word for word in words}


def load_labels(files: Sequence[str | PathLike[str]] = ()) -> Labels:
    """Return the built-in labels together with those in these TOML files. Raise ConfigError if a file is wrong."""
    return Labels([*sorted(_LANGUAGES.glob("*.toml")), *map(Path, files)]) if files else _built_in_labels()


@cache
def _built_in_labels() -> Labels:
    return Labels(sorted(_LANGUAGES.glob("*.toml")))


def _read_file(file: Path) -> dict[str, Any]:
    try:
        content = tomllib.loads(file.expanduser().read_text("utf-8-sig"))
    except OSError as error:
        raise ConfigError(f"The label file {file} cannot be read: {error.strerror}. Check its path.") from None
    except (ValueError, RuntimeError) as error:
        raise ConfigError(f"The label file {file} is not TOML in UTF-8: {error}. Correct it.") from None
    for kind, labels in content.items():
        if kind not in KINDS and kind != "months":
            raise ConfigError(f"{file}: {kind!r} is no kind of label. Choose from: months, {', '.join(sorted(KINDS))}.")
        if not isinstance(labels, list) or not all(isinstance(label, str) for label in labels):
            raise ConfigError(f'{file}: {kind} must be a list of texts. Write {kind} = ["first", "second"].')
        if kind == "months" and len(labels) != _MONTHS_IN_YEAR:
            raise ConfigError(f'{file}: months must have twelve texts. Write the names of one as "enero|ene".')
    return content


def _keys(label: str, file: Path) -> list[str]:
    """Turn "{order|part} no." into "orderno" and "partno"."""
    letters = _NOT_IN_KEY.sub("", label)
    keys = [letters]
    if "{" in letters:
        choices = [piece.split("|") for piece in _BRACES.split(letters)]
        keys = list(map("".join, islice(product(*choices), _MAX_SPELLINGS + 1)))
    if not all(keys):
        raise ConfigError(f"{file}: the label {label!r} can be without letters. Write it out.")
    if _BRACE_OR_BAR.search(keys[0]):
        raise ConfigError(f"{file}: the braces in {label!r} do not match. Write choices as {{one|other}}.")
    if len(keys) > _MAX_SPELLINGS:
        raise ConfigError(f"{file}: {label!r} has more than {_MAX_SPELLINGS} spellings. Split it.")
    return keys
