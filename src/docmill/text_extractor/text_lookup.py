"""Finds which of the texts in a folder belongs to a source, or else a free key for its text."""

from typing import NamedTuple

from docmill.core.errors import ExtractionError
from docmill.stores.base import ObjectInfo, Store
from docmill.text_extractor.text_keys import stem_of, text_keys, usual_text_key
from docmill.text_extractor.text_metadata import is_text_of, written_by_docmill


class TextLocation(NamedTuple):
    """The key where a source's text is, or should be written."""

    key: str
    text: ObjectInfo | None
    """The existing text, from docmill or from the Java service. The source may have changed since it was made."""


def find_text(store: Store, bucket: str, key: str, preferred: ObjectInfo | None) -> TextLocation:
    """Locate the text of the source `key`. `preferred` is the object at the first of its `text_keys`, if any."""
    candidates = text_keys(key)
    if preferred is None or is_text_of(preferred, key):
        return TextLocation(candidates[0], preferred)
    free_key = None
    for candidate in candidates[1:]:
        text = store.stat(bucket, candidate)
        if text is None:
            free_key = free_key or candidate
        elif is_text_of(text, key):
            return TextLocation(candidate, text)
    # The Java service's text is considered last. We may have avoided it earlier for a sibling that is now deleted.
    is_java_text = not written_by_docmill(preferred) and preferred.key == usual_text_key(key)
    if is_java_text and not has_sibling(store, bucket, key):
        return TextLocation(preferred.key, preferred)
    if free_key is None:
        raise ExtractionError(
            "TEXT_KEY_TAKEN", f"Every key for this file's text is taken, up to {candidates[-1]!r}. Rename the file."
        )
    return TextLocation(free_key, None)


def has_sibling(store: Store, bucket: str, key: str) -> bool:
    """Whether another source has the same stem, so that the Java service would store both texts under one key."""
    stem = stem_of(key)
    try:
        if any(other.key != key and stem_of(other.key) == stem for other in store.scan(bucket, f"{stem}.")):
            return True
    except ExtractionError:
        return True  # The folder cannot be listed, so there may be a sibling.
    # A sibling may also have no extension.
    bare_name = stem.rpartition("/")[2]
    return stem != key and bare_name != "" and "." not in bare_name and store.stat(bucket, stem) is not None


def is_newer(store: Store, bucket: str, source: ObjectInfo, text: ObjectInfo) -> bool:
    """Whether a source was replaced after the Java service stored its text."""
    if int(source.modified) != int(text.modified):
        return source.modified > text.modified
    return _precise_time(store, bucket, source) > _precise_time(store, bucket, text)


def _precise_time(store: Store, bucket: str, info: ObjectInfo) -> float:
    """Return the time of the last change from a listing, which has milliseconds where headers have seconds."""
    listed = (other.modified for other in store.scan(bucket, info.key[:-1]) if other.key == info.key)
    return next(listed, info.modified)
