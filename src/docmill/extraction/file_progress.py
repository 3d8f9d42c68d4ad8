"""What is known of one file while it is being read: the input itself, or one of its attachments."""

from collections.abc import Sequence
from dataclasses import replace

from docmill.core.errors import CrashError, ExtractionError
from docmill.extraction.formats.base import existing_pages
from docmill.extraction.formats.detect import failed_download, matching_types, unsupported_type
from docmill.extraction.formats.registry import FileType
from docmill.extraction.jobs import FileInfo
from docmill.extraction.model import NO_PROPERTIES, SKIPPED_ATTACHMENTS_WARNING, Extraction, Page
from docmill.extraction.sources import Source, empty_file
from docmill.settings.extraction import Options

FileError = ExtractionError | CrashError

_UNKNOWN_MEDIA_TYPE = "application/octet-stream"
_MAX_NAMES_IN_WARNING = 10


class FileProgress:
    """Collects a file's pages and attachments as its jobs finish, and then builds its Extraction."""

    def __init__(self, options: Options, name: str = "", depth: int = 0) -> None:
        self.options = options
        self.name = name
        self.depth = depth
        self.source: Source | None = None
        self.file_types: tuple[FileType, ...] = ()
        self.info: FileInfo | None = None
        self.page_count = 0  # It counts only the pages that are asked for.
        self.pages: dict[int, Page] = {}
        self.page_errors: list[FileError] = []
        self.crashed_pages: set[int | None] = set()
        self.error: FileError | None = None
        # Jobs finish in any order, so each attachment is kept with the first page of the job that found it.
        self.children: list[tuple[int, FileProgress]] = []
        self.skipped_names: list[tuple[int, str]] = []

    def open(self, source: Source, file_types: Sequence[FileType]) -> None:
        """Raise ExtractionError if the file is empty, or has the signature of none of these types."""
        self.source = source
        if not source.size:
            raise empty_file()
        self.file_types = matching_types(source.read_chunk(0), file_types)
        if not self.file_types:
            raise unsupported_type(file_types)

    def plan_ranges(self, info: FileInfo) -> tuple[range, list[range]]:
        """Return the pages that the file's first job had, and those of each further job."""
        self.info = info
        self.file_types = (info.file_type,)
        if error := failed_download(self.name, info.file_type.media_type):
            raise error
        all_pages = range(1, info.page_count + 1)
        selected = [existing_pages(pages, info.page_count) for pages in self.options.page_ranges] or [all_pages]
        self.page_count = sum(map(len, selected))
        if all_pages and not self.page_count:
            raise ExtractionError("NO_SUCH_PAGE", f"The file's last page is {info.page_count}. Ask for earlier pages.")
        step = info.pages_per_job
        ranges = [pages[start : start + step] for pages in selected for start in range(0, len(pages), step)]
        if ranges and not self.options.page_ranges:
            return ranges[0], ranges[1:]
        return range(0), ranges

    def add_missing_page(self, number: int, error: FileError) -> None:
        """Leave a page that says what is missing. Raise the first error if that leaves nothing of the file."""
        assert self.info is not None
        self.page_errors.append(error)
        self.pages[number] = Page(number, "", "missing", 0.0, "none", 0, 0, self.info.unit, (_describe(error),))
        if len(self.page_errors) == self.page_count and not self.children:
            raise self.page_errors[0]

    def ordered_children(self) -> list["FileProgress"]:
        return [child for _, child in sorted(self.children, key=lambda item: item[0])]

    def result(self, path: str = "") -> Extraction:
        media_type = self.file_types[0].media_type if self.info or len(self.file_types) == 1 else _UNKNOWN_MEDIA_TYPE
        empty = Extraction((), media_type, self.options.languages, name=self.name, path=path)
        if self.error:
            return replace(empty, error=_describe(self.error))
        pages = [self.pages[number] for number in sorted(self.pages)]
        skipped = tuple(name for _, name in sorted(self.skipped_names, key=lambda item: item[0]))
        if skipped and pages:
            pages[0] = replace(pages[0], warnings=(*pages[0].warnings, _skipped_warning(skipped)))
        children = self.ordered_children()
        paths = _unique_paths(path, [child.name for child in children])
        results = tuple(map(FileProgress.result, children, paths))
        properties = self.info.properties if self.info else NO_PROPERTIES
        return replace(
            empty,
            pages=tuple(pages),
            children=results,
            skipped_attachments=skipped,
            e_invoices=self.info.e_invoices if self.info else (),
            _properties=properties,
        )


def _unique_paths(parent: str, names: Sequence[str]) -> list[str]:
    """Mail often has several attachments of one name. The second gets " (2)" after its path."""
    paths: dict[str, None] = {}
    copies: dict[str, int] = {}
    for name in names:
        plain = f"{parent}/{name}" if parent else name
        path = plain
        while path in paths:
            copies[name] = copies.get(name, 1) + 1
            path = f"{plain} ({copies[name]})"
        paths[path] = None
    return list(paths)


def _skipped_warning(names: Sequence[str]) -> str:
    count = "1 attachment that was" if len(names) == 1 else f"{len(names)} attachments that were"
    listed = ", ".join(map(repr, names[:_MAX_NAMES_IN_WARNING])) + (", ..." * (len(names) > _MAX_NAMES_IN_WARNING))
    return f"{SKIPPED_ATTACHMENTS_WARNING}{count} not read: {listed}. Set attachments (--attachments) to read them."


def _describe(error: FileError) -> str:
    return f"{error.code}: {error}"
