"""Where a source's text goes."""

import hashlib

from docmill.stores.base import MAX_KEY_BYTES, MAX_NAME_BYTES, bad_key

TEXT_FOLDER = "extracted-text"
_HASHED_NAME_BYTES = 100


def stem_of(key: str) -> str:
    """The key without its name's last extension."""
    folder, slash, name = key.rpartition("/")
    return folder + slash + name.rsplit(".", 1)[0]


def usual_text_key(key: str) -> str:
    """The Java service's choice, which sources with one stem share."""
    folder, slash, stem = stem_of(key).rpartition("/")
    return f"{folder}{slash}{TEXT_FOLDER}/{stem}.txt"


def text_keys(key: str) -> list[str]:
    """The keys that a source's text may have, best first. No other source wants the last."""
    folder, slash, name = key.rpartition("/")
    digest = hashlib.sha256(key.encode()).hexdigest()[:16]
    short = name.encode()[:_HASHED_NAME_BYTES].decode(errors="ignore")
    others = [f"{folder}{slash}{TEXT_FOLDER}/{stem}.txt" for stem in (name, f"{short}.{digest}")]
    # A store that holds a name past MAX_NAME_BYTES has no such limit.
    longest = MAX_NAME_BYTES if len(name.encode()) <= MAX_NAME_BYTES else MAX_KEY_BYTES
    fitting = [
        choice
        for choice in dict.fromkeys([usual_text_key(key), *others])
        if len(choice.encode()) <= MAX_KEY_BYTES and len(choice.rpartition("/")[2].encode()) <= longest
    ]
    if not fitting:
        raise bad_key(key, f"the key of its text would be longer than {MAX_KEY_BYTES} bytes")
    return fitting


def details_key(text_key: str) -> str:
    return f"{text_key.removesuffix('.txt')}.json"
