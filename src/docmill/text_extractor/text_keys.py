"""The keys under which a source's text, details and invoice fields are stored."""

import hashlib

from docmill.stores.base import MAX_KEY_BYTES, MAX_NAME_BYTES, bad_key

TEXT_FOLDER = "extracted-text"
TEXT_CONTENT_TYPE = "text/plain; charset=utf-8"
_INVOICE_FOLDER = "invoices"
_HASHED_NAME_BYTES = 100  # Enough to recognise a name, and short enough that the hash always fits after it.
_HASH_DIGITS = 16


def stem_of(key: str) -> str:
    """Return the key without its name's last extension."""
    folder, slash, name = key.rpartition("/")
    return folder + slash + name.rsplit(".", 1)[0]


def usual_text_key(key: str) -> str:
    """Return the key that the Java service uses. It is the same for all sources with one stem."""
    folder, slash, stem = stem_of(key).rpartition("/")
    return f"{folder}{slash}{TEXT_FOLDER}/{stem}.txt"


def text_keys(key: str) -> list[str]:
    """Return the keys that a source's text may have, in order of preference. The last is unique to the source."""
    folder, slash, name = key.rpartition("/")
    digest = hashlib.sha256(key.encode()).hexdigest()[:_HASH_DIGITS]
    short_name = name.encode()[:_HASHED_NAME_BYTES].decode(errors="ignore")
    alternatives = [f"{folder}{slash}{TEXT_FOLDER}/{stem}.txt" for stem in (name, f"{short_name}.{digest}")]
    # If the source's own name is longer than MAX_NAME_BYTES, this store does not have that limit.
    max_name_bytes = MAX_NAME_BYTES if len(name.encode()) <= MAX_NAME_BYTES else MAX_KEY_BYTES
    fitting = [
        candidate
        for candidate in dict.fromkeys([usual_text_key(key), *alternatives])
        if len(candidate.encode()) <= MAX_KEY_BYTES and len(candidate.rpartition("/")[2].encode()) <= max_name_bytes
    ]
    if not fitting:
        raise bad_key(key, f"the key of its text would be longer than {MAX_KEY_BYTES} bytes")
    return fitting


def details_key(text_key: str) -> str:
    return f"{text_key.removesuffix('.txt')}.json"


def invoice_key(text_key: str) -> str:
    """It is in a folder of its own, since a suffix such as .invoice.json could be another source's details."""
    folder, _, name = details_key(text_key).rpartition("/")
    return f"{folder}/{_INVOICE_FOLDER}/{name}"
