"""`docmill compare`"""

import difflib
import itertools
from collections import Counter, deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from docmill.cli.options import ConfigOption
from docmill.cli.output import print_warnings
from docmill.cli.patterns import Pattern, compile_java, matches
from docmill.core.errors import ConfigError, DocmillError, ExtractionError, OutageError, TransientError
from docmill.core.escaping import escape_controls
from docmill.runtime import logs
from docmill.settings.bucket_rules import BucketRules
from docmill.settings.extractor import ExtractorSettings
from docmill.settings.loading import load
from docmill.stores.base import ObjectInfo, Store
from docmill.stores.factory import open_store
from docmill.text_extractor.metered_pool import MeteredPool
from docmill.text_extractor.text_keys import TEXT_FOLDER, usual_text_key
from docmill.text_extractor.text_lookup import has_sibling, is_newer
from docmill.text_extractor.text_metadata import written_by_docmill

_SHOWN_MATCHES = 5
_VERDICTS = ("same", "spacing", "differ", "no match")


class Pair(NamedTuple):
    bucket: str
    source: ObjectInfo
    text: ObjectInfo


def command(
    places: Annotated[
        list[str] | None, typer.Argument(metavar="[BUCKET[/PREFIX]...]", help="By default, every allowed bucket.")
    ] = None,
    pattern: Annotated[
        list[str] | None, typer.Option(metavar="REGEX", help="A pattern in Java's syntax. May be repeated.")
    ] = None,
    patterns: Annotated[Path | None, typer.Option(metavar="FILE", help="A file with one pattern a line.")] = None,
    limit: Annotated[int | None, typer.Option(metavar="N", min=1, help="Stop after so many documents.")] = None,
    config: ConfigOption = None,
) -> None:
    """Show where your patterns match docmill's text and the Java service's stored text differently. Writes nothing."""
    compiled = {source: compile_java(source) for source in [*(pattern or ()), *_read_patterns(patterns)]}
    if not compiled:
        raise ConfigError("There is nothing to compare with. Give --pattern REGEX, or --patterns FILE.")
    loaded = load(config)
    print_warnings(loaded.warnings)
    logs.configure("warning", json=False, file=None, stream=2)
    settings = loaded.parse(ExtractorSettings)
    store = open_store(settings)
    places = places or list(filter(BucketRules(settings.allowed_buckets, None).allows, store.buckets()))
    tally: dict[str, Counter[str]] = {source: Counter() for source in compiled}
    documents: Counter[str] = Counter()
    pairs = itertools.islice(_pairs(store, places, documents), limit)
    for pair, texts in _read_all(store, settings, pairs, 2 * loaded.settings.processes):
        lines = []
        try:
            java, ours = texts.result()
        except OutageError:
            raise
        except (ExtractionError, TransientError) as error:
            documents["unread"] += 1
            lines.append(f"  not read: {error}")
        else:
            documents["compared"] += 1
            for source, each in compiled.items():
                verdict, differences = _judge(each, java, ours)
                tally[source][verdict] += 1
                lines += [f"  {source}{'  (spacing alone)' * (verdict == 'spacing')}", *differences] * bool(differences)
        if lines:
            print(*map(escape_controls, [f"{pair.bucket}/{pair.source.key}", *lines, ""]), sep="\n", flush=True)
    _summarise(tally, documents)
    differ = any(counts["differ"] for counts in tally.values())
    raise typer.Exit(1 if differ or documents["unread"] or not documents["compared"] else 0)


def _read_patterns(file: Path | None) -> list[str]:
    try:
        lines = file.read_text("utf-8-sig").split("\n") if file else []
    except (OSError, UnicodeError) as error:
        raise ConfigError(f"Cannot read {file} as UTF-8 text: {error}") from None
    return [line.strip() for line in lines if line.strip()]


def _pairs(store: Store, places: list[str], documents: Counter[str]) -> Iterator[Pair]:
    """The sources whose stored text is the Java service's, and surely theirs."""
    for place in places:
        bucket, _, prefix = place.partition("/")
        named = store.stat(bucket, prefix) if prefix and not prefix.endswith("/") else None
        for source in [named] if named else store.scan(bucket, prefix):
            if f"/{source.key}".split("/")[-2] == TEXT_FOLDER:
                continue
            try:
                text = store.stat(bucket, usual_text_key(source.key))
                if text is None or written_by_docmill(text):
                    continue
            except ExtractionError:
                continue
            if is_newer(store, bucket, source, text) or has_sibling(store, bucket, source.key):
                documents["doubtful"] += 1
            else:
                yield Pair(bucket, source, text)


def _read_all(
    store: Store, settings: ExtractorSettings, pairs: Iterator[Pair], width: int
) -> Iterator[tuple[Pair, Future[tuple[str, str]]]]:
    """In order, with a few documents in work ahead."""

    def both_texts(pair: Pair) -> tuple[str, str]:
        reading.check_size(pair.source.size)
        java = store.get(pair.bucket, pair.text.key).decode(errors="replace")
        with reading.room_for(pair.source.size):
            data = store.get(pair.bucket, pair.source.key)
            return java, reading.read(data, "", "", f"{pair.bucket}/{pair.source.key}").text

    ahead: deque[tuple[Pair, Future[tuple[str, str]]]] = deque()
    with ThreadPoolExecutor(width) as threads, closing(MeteredPool(settings)) as reading:
        for pair in pairs:
            ahead.append((pair, threads.submit(both_texts, pair)))
            if len(ahead) > width:
                yield ahead.popleft()
        yield from ahead


def _judge(pattern: Pattern, java: str, ours: str) -> tuple[str, list[str]]:
    """One of _VERDICTS, and the lines that show the difference."""
    before, after = matches(pattern, java), matches(pattern, ours)
    if before == after:
        return "same" if before else "no match", []
    squeezed = [[[" ".join((group or "").split()) for group in match] for match in side] for side in (before, after)]
    lines = []
    for change, start, stop, our_start, our_stop in difflib.SequenceMatcher(None, before, after).get_opcodes():
        if change != "equal":
            lines += [f"    Java:    {_shown(before[start:stop])}", f"    docmill: {_shown(after[our_start:our_stop])}"]
    lines[2 * _SHOWN_MATCHES :] = ["    ..."] * (len(lines) > 2 * _SHOWN_MATCHES)
    return "spacing" if squeezed[0] == squeezed[1] else "differ", lines


def _shown(found: list[tuple[str | None, ...]]) -> str:
    shown = [repr(match[0] if len(match) == 1 else match)[:200] for match in found[:_SHOWN_MATCHES]]
    return ", ".join(shown + ["..."] * (len(found) > _SHOWN_MATCHES)) or "nothing"


def _summarise(tally: dict[str, Counter[str]], documents: Counter[str]) -> None:
    if not documents:
        raise DocmillError("No text of the Java service's was found. Check the bucket, the prefix and s3_endpoint.")
    print(*(f"{verdict:>8}" for verdict in _VERDICTS), " pattern")
    for source, counts in tally.items():
        print(*(f"{counts[verdict]:8}" for verdict in _VERDICTS), f" {escape_controls(source)}")
    print(
        f"\nDocuments: {documents['compared']} compared, {documents['unread']} not read, {documents['doubtful']} "
        "passed over (newer than their text, or sharing it with a sibling)."
    )
