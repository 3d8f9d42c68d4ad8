"""Finds the files that `docmill extract` reads, and names their outputs."""

import itertools
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

STDIN = Path("-")


class InputFile(NamedTuple):
    """A file to read. `subfolder` is its place inside the folder that was named, which the output repeats."""

    path: Path
    subfolder: Path = Path()

    @property
    def stem(self) -> str:
        return "stdin" if self.path == STDIN else self.path.stem


def find_files(
    paths: Sequence[Path], out: Path | None, suffix: str, on_error: Callable[[OSError], object]
) -> list[InputFile]:
    """Replace each folder by the files in it, at any depth and in order. Hidden files and our outputs are left out."""
    files: list[InputFile] = []
    for path in paths:
        if path != STDIN and os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises for a name that is too long.)
            files += _files_in(path, out and out.resolve(), suffix, on_error)
        else:
            files.append(InputFile(path))
    return files


def output_paths(files: Sequence[InputFile], folder: Path, suffix: str, *, repeatable: bool) -> list[Path]:
    """Name each output after its file's stem, unless it would replace an earlier output or an input.

    With `repeatable`, none of the files that share a stem gets it. A file's output then keeps its meaning from one
    run to the next, whichever files are added.
    """
    resolved = folder.resolve()
    inputs = (file.path for file in files if file.path.name.casefold().endswith(suffix))
    taken = {os.path.realpath(path).casefold() for path in inputs}
    stems = Counter((file.subfolder, file.stem.casefold()) for file in files)
    paths = []
    for file in files:
        shares_stem = stems[file.subfolder, file.stem.casefold()] > 1
        names = _candidate_names(file, suffix, with_stem=not (repeatable and shares_stem))
        prefix = os.path.join(resolved, *file.subfolder.parts, "")  # noqa: PTH118 (It is ten times as quick.)
        name = next(name for name in names if (prefix + name).casefold() not in taken)
        taken.add((prefix + name).casefold())
        paths.append(folder.joinpath(file.subfolder, name))
    return paths


def is_done(file: InputFile, output: Path) -> bool:
    """Tell whether the output is newer than the file. A file that was moved here counts as new, though it is old."""
    try:
        source = file.path.stat()
        return file.path != STDIN and output.stat().st_mtime_ns > max(source.st_mtime_ns, source.st_ctime_ns)
    except OSError:
        return False


def _files_in(root: Path, out: Path | None, suffix: str, on_error: Callable[[OSError], object]) -> Iterator[InputFile]:
    outputs_are_beside_inputs = root.resolve() == out
    for folder_name, subfolders, names in os.walk(root, onerror=on_error):
        folder = Path(folder_name)
        subfolders[:] = sorted(name for name in subfolders if name[0] != "." and (folder / name).resolve() != out)
        for name in sorted(names):
            is_output = outputs_are_beside_inputs and name.endswith(suffix)
            path = folder / name
            is_special = path.exists() and not path.is_file()  # Reading a pipe could wait for ever.
            if not (name.startswith(".") or is_output or is_special):
                yield InputFile(path, folder.relative_to(root))


def _candidate_names(file: InputFile, suffix: str, *, with_stem: bool) -> Iterator[str]:
    if with_stem:
        yield file.stem + suffix
    yield file.path.name + suffix
    yield from (f"{file.path.name}.{number}{suffix}" for number in itertools.count(2))
