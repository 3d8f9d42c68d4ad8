"""`docmill compare`"""

import difflib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from docmill.app.comparison import Agreement, Comparison, DocumentResult, PatternResult
from docmill.app.java_patterns import Match, read_patterns
from docmill.cli.options import ConfigOption
from docmill.cli.output import print_lines, print_warnings
from docmill.core.errors import ConfigError, DocmillError
from docmill.core.escaping import escape_controls
from docmill.runtime import logs
from docmill.settings.extractor import ExtractorSettings
from docmill.settings.loading import load

# These limits keep the report on one document to about a screen.
_MAX_DIFFERENCES = 5
_MAX_MATCHES = 5
_MAX_MATCH_CHARACTERS = 200


def command(
    locations: Annotated[
        list[str] | None, typer.Argument(metavar="[BUCKET[/PREFIX]...]", help="By default, every allowed bucket.")
    ] = None,
    pattern: Annotated[
        list[str] | None, typer.Option(metavar="REGEX", help="A pattern in Java's syntax. May be repeated.")
    ] = None,
    patterns: Annotated[Path | None, typer.Option(metavar="FILE", help="A file with one pattern a line.")] = None,
    limit: Annotated[int | None, typer.Option(metavar="N", min=1, help="Stop after this many documents.")] = None,
    config: ConfigOption = None,
) -> None:
    """Show where your patterns match docmill's text and the Java service's stored text differently. Writes nothing."""
    from_file = read_patterns(patterns) if patterns else []
    for source in from_file:
        if source != source.strip():  # It is invisible in an editor, so it may be there by accident.
            print_warnings([f"The pattern {source!r} begins or ends with a space, which must match too."])
    sources = [*(pattern or ()), *from_file]
    if not sources:
        raise ConfigError("There is nothing to compare with. Give --pattern REGEX, or --patterns FILE.")
    loaded = load(config)
    print_warnings(loaded.warnings)
    logs.configure_for_command("warning")
    comparison = Comparison(loaded.parse(ExtractorSettings), sources)
    for document in comparison.run(locations, limit):
        if lines := list(_describe_document(document)):
            print_lines([document.name, *lines, ""])
    _print_summary(comparison)
    raise typer.Exit(0 if comparison.passed else 1)


def _describe_document(document: DocumentResult) -> Iterator[str]:
    if document.error:
        yield f"  not read: {document.error}"
    for result in document.patterns:
        if result.java != result.docmill:
            note = "  (spacing alone)" if result.agreement is Agreement.SPACING else ""
            yield f"  {result.pattern}{note}"
            yield from _describe_differences(result)


def _describe_differences(result: PatternResult) -> Iterator[str]:
    edits = difflib.SequenceMatcher(None, result.java, result.docmill).get_opcodes()
    differences = [bounds for operation, *bounds in edits if operation != "equal"]
    for java_start, java_stop, our_start, our_stop in differences[:_MAX_DIFFERENCES]:
        yield f"    Java:    {_describe_matches(result.java[java_start:java_stop])}"
        yield f"    docmill: {_describe_matches(result.docmill[our_start:our_stop])}"
    if len(differences) > _MAX_DIFFERENCES:
        yield "    ..."


def _describe_matches(matches: list[Match]) -> str:
    parts = [repr(match[0] if len(match) == 1 else match)[:_MAX_MATCH_CHARACTERS] for match in matches[:_MAX_MATCHES]]
    if len(matches) > _MAX_MATCHES:
        parts.append("...")
    return ", ".join(parts) or "nothing"


def _print_summary(comparison: Comparison) -> None:
    if not (comparison.compared or comparison.unread or comparison.skipped):
        raise DocmillError("No text from the Java service was found. Check the bucket, the prefix and s3_endpoint.")
    print(*(f"{agreement:>8}" for agreement in Agreement), " pattern")
    for source, counts in comparison.totals.items():
        print(*(f"{counts[agreement]:8}" for agreement in Agreement), f" {escape_controls(source)}")
    print(
        f"\nDocuments: {comparison.compared} compared, {comparison.unread} not read, {comparison.skipped} "
        "skipped (newer than their text, or sharing it with another file)."
    )
