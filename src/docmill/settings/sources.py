"""Where settings are written: a file in Java's properties format, and environment variables."""

import os
import re
from pathlib import Path
from typing import NamedTuple

import javaproperties

from docmill.core.errors import ConfigError

_ENVIRONMENT_PREFIX = "DOCMILL_"


class Entry(NamedTuple):
    """One key and its value, as a source gives them."""

    spelling: str
    """What a warning or an error calls the key."""
    key: str
    value: str


def canonical(key: str) -> str:
    """Return the key as an environment variable can spell it."""
    return re.sub(r"\W", "_", key.lower())


def read_file(path: Path) -> list[Entry]:
    try:
        # Comments in another encoding do no harm. A key or value in one is refused below.
        pairs = javaproperties.loads(path.read_text("utf-8-sig", "replace"), object_pairs_hook=list)
    except OSError as error:
        raise ConfigError(f"Cannot read the settings file {path}: {error.strerror}. Check --config.") from None
    except ValueError:
        raise ConfigError(f"{path} has a bad \\u escape. Write a backslash as \\\\.") from None
    entries = [_entry(key.strip(), value.strip()) for key, value in pairs]
    for spelling, key, value in entries:
        if "\0" in key:
            raise ConfigError(f"{path} is not UTF-8 (it looks like UTF-16). Save it as UTF-8.")
        if "\ufffd" in key + value:
            raise ConfigError(f"In {path}, {spelling!r} is not UTF-8. Save the file as UTF-8, or use \\u escapes.")
    return entries


def read_environment() -> list[Entry]:
    return [
        Entry(name, name.removeprefix(_ENVIRONMENT_PREFIX).lower(), value.strip())
        for name, value in os.environ.items()
        if name.startswith(_ENVIRONMENT_PREFIX) and not name.startswith(f"{_ENVIRONMENT_PREFIX}TEST_")
    ]


def _entry(key: str, value: str) -> Entry:
    # A line with no value may be the end of a secret that was broken over two lines, so messages hide most of it.
    is_key = value or re.fullmatch(r"[a-z]+([_.][a-z0-9]+)+", key)
    return Entry(key if is_key else f"{key[:2]}…", key, value)
