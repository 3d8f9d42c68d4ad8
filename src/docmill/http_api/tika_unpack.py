"""The reply of Tika's `/unpack`: a file's attachments, in a ZIP or tar archive."""

import io
import re
import tarfile
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import IO

from starlette.responses import Response, StreamingResponse

TEXT_MEMBER = "__TEXT__"
METADATA_MEMBER = "__METADATA__"
TAR = "application/x-tar"

_MEMORY_BYTES = 8 << 20  # A larger reply waits in a temporary file.
_CHUNK_BYTES = 1 << 20
_MAX_NAME_CHARACTERS = 200


def archive_response(
    attachments: Iterable[tuple[str, bytes | None]], extras: dict[str, bytes], *, as_tar: bool, temp_dir: Path | None
) -> Response:
    """Pack the attachments and `extras`. An attachment that has no bytes is counted in a header."""
    names = {TEXT_MEMBER, METADATA_MEMBER}
    unread_count = 0

    def members() -> Iterator[tuple[str, bytes]]:
        nonlocal unread_count
        for name, data in attachments:
            if data is None:
                unread_count += 1
            else:
                yield _safe_name(name, names), data
        yield from extras.items()

    file = tempfile.SpooledTemporaryFile(_MEMORY_BYTES, dir=str(temp_dir) if temp_dir else None)  # noqa: SIM115
    try:
        member_count = (_write_tar if as_tar else _write_zip)(file, members())
    except BaseException:
        file.close()
        raise
    headers = {"X-Docmill-Unread-Attachments": str(unread_count)}
    if not member_count:
        file.close()
        return Response(status_code=HTTPStatus.NO_CONTENT, headers=headers)
    return StreamingResponse(_chunks(file), headers=headers, media_type=TAR if as_tar else "application/zip")


def _safe_name(name: str, taken: set[str]) -> str:
    """The client will write the file under this name, so it has no folder, and no other member has it."""
    plain = re.sub(r"[\x00-\x1f:]", "_", re.split(r"[/\\]", name)[-1])[-_MAX_NAME_CHARACTERS:].lstrip(".") or "file"
    unique = plain
    number = len(taken)
    while unique in taken:
        unique = f"{number}-{plain}"
        number += 1
    taken.add(unique)
    return unique


def _write_zip(file: IO[bytes], members: Iterable[tuple[str, bytes]]) -> int:
    with zipfile.ZipFile(file, "w") as archive:
        for name, data in members:
            archive.writestr(name, data)
        return len(archive.infolist())


def _write_tar(file: IO[bytes], members: Iterable[tuple[str, bytes]]) -> int:
    with tarfile.open(fileobj=file, mode="w", encoding="utf-8") as archive:
        for name, data in members:
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
        return len(archive.getmembers())


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        yield from iter(partial(file.read, _CHUNK_BYTES), b"")
