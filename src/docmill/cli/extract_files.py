"""The work of `docmill extract`."""

import os
import re
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path

from docmill.cli.reading import open_reader, tell
from docmill.core.errors import ConfigError, DocmillError
from docmill.extraction import Extraction, ExtractionPool, details
from docmill.extraction.model import pages_by_warning

_PLAIN_FLAGS = ("--lang", "--engine", "--ocr", "--layout", "--out", "--jobs")

OnPage = Callable[[int, int, int], object]  # the file's place in the list, its pages that are done, and all of them


def shortcut(arguments: list[str]) -> None:
    """Run a plain command line and exit, for loading Typer takes longer than reading an invoice. Else return."""
    files, flags = [], {}
    rest = iter(arguments)
    for argument in rest:
        if not argument.startswith("-"):
            files.append(Path(argument))
        elif argument in _PLAIN_FLAGS and (value := next(rest, None)):
            flags[argument[2:]] = value
        else:
            return
    out, jobs = flags.pop("out", None), flags.pop("jobs", None)
    if not files or (jobs and not re.fullmatch("[1-9][0-9]*", jobs)):
        return
    try:
        with open_reader(None, int(jobs) if jobs else None, **flags) as reader:
            sys.exit(extract_files(reader, files, Path(out) if out else None, as_json=False))
    except ConfigError as error:
        print(f"docmill: {error}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)


def extract_files(reader: ExtractionPool, files: list[Path], out: Path | None, *, as_json: bool) -> int:
    """Returns the exit status: 1 if any file was refused."""
    targets = _targets(files, out, ".json" if as_json else ".txt") if out else None
    status, separator = 0, b""
    with _progress(len(files), shown=out is not None and sys.stderr.isatty()) as on_page:
        for place, (file, read) in enumerate(zip(files, _in_order(reader, files, on_page), strict=True)):
            try:
                result = read()
                data = [_as_json(file, result)] if as_json else _as_text(result)
                if targets:
                    _save(data, targets[place])
                else:
                    sys.stdout.buffer.writelines(chain([separator], data))
                    sys.stdout.buffer.flush()
                    separator = b"" if as_json else b"\f"
                _warn(file, result)
            except BrokenPipeError:  # as under `| head`
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
                return 1
            except (DocmillError, OSError) as error:
                tell(file, error if isinstance(error, DocmillError) else f"Its text cannot be written: {error}.")
                status = 1
            on_page(place, 1, 1)
    return status


def _in_order(reader: ExtractionPool, files: list[Path], on_page: OnPage) -> Iterator[Callable[[], Extraction]]:
    """A call for each file that gives its result. A few files ahead are in work meanwhile."""
    reads = (partial(reader.read, file, on_page=partial(on_page, place)) for place, file in enumerate(files))
    if len(files) == 1 or reader.options.processes == 1:
        yield from reads
        return
    from concurrent.futures import ThreadPoolExecutor

    threads = ThreadPoolExecutor(reader.options.processes)
    ahead: deque[Callable[[], Extraction]] = deque()
    try:
        for read in reads:
            ahead.append(threads.submit(read).result)
            if len(ahead) > 8 * reader.options.processes:
                yield ahead.popleft()
        while ahead:
            yield ahead.popleft()
    finally:
        threads.shutdown(wait=False, cancel_futures=True)


def _targets(files: list[Path], out: Path, suffix: str) -> list[Path]:
    """STEM.txt, unless an earlier file has that name: no text may replace another."""
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ConfigError(f"--out must be a folder that can be written to: {error}.") from error
    taken: set[str] = set()
    targets = []
    for file in files:
        name, number = file.stem, 1
        while name.casefold() in taken:
            name, number = file.name if number == 1 else f"{file.name}.{number}", number + 1
        taken.add(name.casefold())
        targets.append(out / (name + suffix))
        if number > 1:
            tell(file, f"Another file has the same stem, so its text goes to {targets[-1]}.")
    return targets


def _save(data: Iterable[bytes], target: Path) -> None:
    file = target.open("wb")
    try:
        with file:
            file.writelines(data)
    except BaseException:
        target.unlink()  # half a text would pass for a whole one
        raise


def _as_text(result: Extraction) -> Iterator[bytes]:
    """Page by page, so that a long text is not held three times."""
    return (b"\f" * (page.number > 1) + page.text.encode() for page in result.pages)


def _as_json(file: Path, result: Extraction) -> bytes:
    import json

    line = json.dumps({"file": str(file), **details(result)}, ensure_ascii=False, separators=(",", ":"))
    return line.encode(errors="replace") + b"\n"


def _warn(file: Path, result: Extraction) -> None:
    for warning, numbers in pages_by_warning(result).items():
        tell(file, f"page{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}: {warning}")


@contextmanager
def _progress(count: int, *, shown: bool) -> Iterator[OnPage]:
    if not shown:
        yield lambda *_: None
        return
    from rich.console import Console
    from rich.progress import Progress

    shares = [0.0] * count
    with Progress(console=Console(stderr=True)) as bar:
        task = bar.add_task(f"Reading {count} file{'s' * (count > 1)}", total=count)

        def on_page(place: int, done: int, pages: int) -> None:
            bar.advance(task, done / pages - shares[place])
            shares[place] = done / pages

        yield on_page
