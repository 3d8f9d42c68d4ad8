"""Finds the labels of all languages in a text."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property, lru_cache
from itertools import accumulate
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from docmill.invoices.folding import fold
from docmill.invoices.label_files import read_label_file, spellings
from docmill.invoices.misread_labels import Corrector, with_letters_for_digits

_LANGUAGES = Path(__file__).with_name("languages")
_CACHED_KEYS = 20_000
_MIN_COMPOUND_END = 6  # A title that has this many letters may end a longer word, as in "Mietrechnung".
_WORD = re.compile(r"([^\W\d_]+|#)")
# What may stand between two words of a label: punctuation or a tax rate, but never the two spaces that end a cell.
_JOINT = re.compile(r"[./'°&(),_-]{0,2} ?(?:[/&(-] ?)?(?:\d\d?(?:[.,]\d\d?)? ?% ?)?")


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
            for kind, labels in read_label_file(file).items():
                self._add(file, kind, labels)
        self._keys = sorted(self._terms)
        titles = (key for key, term in self._terms.items() if not term.kinds.isdisjoint(("invoice", "credit_note")))
        self._compound_ends = tuple(key for key in titles if len(key) >= _MIN_COMPOUND_END)
        self._last_letters_of_titles = {key[-_MIN_COMPOUND_END:] for key in self._compound_ends}
        self._credit_note_titles = [key for key, term in self._terms.items() if "credit_note" in term.kinds]
        self._begins_label = lru_cache(_CACHED_KEYS)(self._is_prefix)

    def find(self, folded: str, *, from_ocr: bool) -> Iterator[tuple[int, int, Term]]:
        """Yield the start, the end and the meaning of each label in a folded text. The longest match wins."""
        if from_ocr:
            folded = with_letters_for_digits(folded)
        parts = _WORD.split(folded)  # The words have the odd indices.
        ends = list(accumulate(map(len, parts)))
        if from_ocr:
            parts[1::2] = map(self._corrector.corrected, parts[1::2], parts[2::2])
        begins_label = self._begins_label
        terms = self._terms
        taken = 0
        for first in range(1, len(parts), 2):
            key = parts[first]
            if first <= taken:
                continue
            if not begins_label(key):
                if key[-_MIN_COMPOUND_END:] in self._last_letters_of_titles and (title := self._title_at_end(key)):
                    yield ends[first - 1], ends[first], title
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

    def names_credit_note(self, folded: str) -> bool:
        """Tell whether a credit note's title is a part of this text, as it is of "Kreditnotanr"."""
        letters = "".join(_WORD.findall(folded))
        return any(title in letters for title in self._credit_note_titles)

    def _add(self, file: Path, kind: str, labels: list[str]) -> None:
        folded = [fold(unicodedata.normalize("NFC", label)) for label in labels]
        if kind == "months":
            for number, names in enumerate(folded, 1):
                self.months.update((name.strip(), number) for name in names.split("|"))
            return
        self._texts += folded
        kinds = [kind, "not_total"] if kind == "previous_balance" else [kind]
        term = Term(frozenset(kinds), frozenset([file.stem]))
        added = dict.fromkeys([key for label in folded for key in spellings(label, file)], term)
        for key in self._terms.keys() & added:
            known = self._terms[key]
            added[key] = Term(known.kinds | term.kinds, known.languages | term.languages)
        self._terms.update(added)

    def _title_at_end(self, word: str) -> Term | None:
        return next((self._terms[title] for title in self._compound_ends if word.endswith(title)), None)

    def _is_prefix(self, key: str) -> bool:
        index = bisect_left(self._keys, key)
        return index < len(self._keys) and self._keys[index].startswith(key)

    @cached_property
    def _corrector(self) -> Corrector:
        dates = (key for key, term in self._terms.items() if not term.kinds.isdisjoint(("issue_date", "due_date")))
        return Corrector({*_WORD.findall(" ".join(self._texts)), *self._terms}, dates)


def load_labels(files: Sequence[str | PathLike[str]] = ()) -> Labels:
    """Return the built-in labels together with those in these TOML files. Raise ConfigError if a file is wrong."""
    return Labels([*sorted(_LANGUAGES.glob("*.toml")), *map(Path, files)]) if files else _built_in_labels()


@cache
def _built_in_labels() -> Labels:
    return Labels(sorted(_LANGUAGES.glob("*.toml")))
