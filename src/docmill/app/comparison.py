"""Compares what patterns match in docmill's text and in the text that the Java service stored."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from enum import StrEnum
from functools import partial
from typing import NamedTuple

from docmill.app.java_patterns import Match, Pattern, compile_java, find_matches
from docmill.app.read_ahead import read_ahead
from docmill.core.errors import ExtractionError, OutageError, TransientError
from docmill.settings.bucket_rules import BucketRules
from docmill.settings.extractor import ExtractorSettings
from docmill.stores.base import ObjectInfo
from docmill.stores.factory import open_store
from docmill.text_extractor.metered_pool import MeteredPool
from docmill.text_extractor.text_keys import TEXT_FOLDER, usual_text_key
from docmill.text_extractor.text_lookup import has_sibling, is_newer
from docmill.text_extractor.text_metadata import written_by_docmill

_THREADS_PER_PROCESS = 2  # One thread downloads while the other's document is extracted.


class Agreement(StrEnum):
    """How a pattern's matches in the two texts relate."""

    SAME = "same"
    SPACING = "spacing"
    DIFFER = "differ"
    NO_MATCH = "no match"


class PatternResult(NamedTuple):
    """The matches of one pattern in both texts of a document."""

    pattern: str
    agreement: Agreement
    java: list[Match]
    docmill: list[Match]


class DocumentResult(NamedTuple):
    """The results for one document, or the error that kept it from being read."""

    name: str
    patterns: Sequence[PatternResult] = ()
    error: Exception | None = None


class _StoredPair(NamedTuple):
    """A source file and the Java service's text for it."""

    bucket: str
    source: ObjectInfo
    text: ObjectInfo

    @property
    def name(self) -> str:
        return f"{self.bucket}/{self.source.key}"


class Comparison:
    """One run over a store, which it only reads. The totals grow as the results are consumed."""

    def __init__(self, settings: ExtractorSettings, patterns: Sequence[str]) -> None:
        self._settings = settings
        self._patterns = {source: compile_java(source) for source in patterns}
        self._store = open_store(settings)
        self.totals: dict[str, Counter[Agreement]] = {source: Counter() for source in patterns}
        self.compared = 0
        self.unread = 0
        self.skipped = 0

    @property
    def passed(self) -> bool:
        differs = any(counts[Agreement.DIFFER] for counts in self.totals.values())
        return self.compared > 0 and not self.unread and not differs

    def run(self, locations: Sequence[str] | None, limit: int | None) -> Iterator[DocumentResult]:
        """Compare the documents under each `BUCKET[/PREFIX]`, or else those in every allowed bucket."""
        rules = BucketRules(self._settings.allowed_buckets, None)
        locations = locations or [bucket for bucket in self._store.buckets() if rules.allows(bucket)]
        pairs = itertools.islice((pair for location in locations for pair in self._find_pairs(location)), limit)
        threads = _THREADS_PER_PROCESS * self._settings.processes
        with closing(MeteredPool(self._settings)) as pool:
            for pair, texts in read_ahead(partial(self._read_texts, pool), pairs, threads=threads, ahead=threads):
                try:
                    java_text, our_text = texts()
                except OutageError:
                    raise
                except (ExtractionError, TransientError) as error:
                    self.unread += 1
                    yield DocumentResult(pair.name, error=error)
                    continue
                self.compared += 1
                results = [_compare(source, pattern, java_text, our_text) for source, pattern in self._patterns.items()]
                for result in results:
                    self.totals[result.pattern][result.agreement] += 1
                yield DocumentResult(pair.name, results)

    def _find_pairs(self, location: str) -> Iterator[_StoredPair]:
        """Find the sources that have a text from the Java service which surely belongs to them."""
        store = self._store
        bucket, _, prefix = location.partition("/")
        named_file = store.stat(bucket, prefix) if prefix and not prefix.endswith("/") else None
        for source in [named_file] if named_file else store.scan(bucket, prefix):
            parent_folder = f"/{source.key}".split("/")[-2]
            if parent_folder == TEXT_FOLDER:
                continue
            try:
                text = store.stat(bucket, usual_text_key(source.key))
                if text is None or written_by_docmill(text):
                    continue
            except ExtractionError:
                continue
            if is_newer(store, bucket, source, text) or has_sibling(store, bucket, source.key):
                self.skipped += 1
            else:
                yield _StoredPair(bucket, source, text)

    def _read_texts(self, pool: MeteredPool, pair: _StoredPair) -> tuple[str, str]:
        pool.check_size(pair.source.size)
        java_text = self._store.get(pair.bucket, pair.text.key).decode(errors="replace")
        with pool.memory.reserve(pair.bucket, pair.source.size):
            data = self._store.get(pair.bucket, pair.source.key)
            return java_text, pool.read(data, "", "", pair.name).text


def _compare(source: str, pattern: Pattern, java_text: str, our_text: str) -> PatternResult:
    java = find_matches(pattern, java_text)
    ours = find_matches(pattern, our_text)
    if java == ours:
        agreement = Agreement.SAME if java else Agreement.NO_MATCH
    else:
        agreement = Agreement.SPACING if _words(java) == _words(ours) else Agreement.DIFFER
    return PatternResult(source, agreement, java, ours)


def _words(matches: list[Match]) -> list[list[list[str]]]:
    return [[(group or "").split() for group in match] for match in matches]
