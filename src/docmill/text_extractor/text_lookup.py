"""Which of the texts in a folder is a source's own, if any, and where else its text may go."""

from typing import NamedTuple

from docmill.core.errors import ExtractionError
from docmill.stores.base import ObjectInfo, Store
from docmill.text_extractor.text_keys import stem_of, text_keys, usual_text_key
from docmill.text_extractor.text_metadata import is_text_of, written_by_docmill


class Place(NamedTuple):
    key: str
    text: ObjectInfo | None
    """The text that is there, made from this key's source as it was then, by docmill or by the Java service."""


def find_place(store: Store, bucket: str, key: str, first: ObjectInfo | None) -> Place:
    """`first` is what lies at the first of `text_keys`, which the caller looks up beside the source."""
    choices = text_keys(key)
    if first is None or is_text_of(first, key):
        return Place(choices[0], first)
    free = None
    for choice in choices[1:]:
        text = store.stat(bucket, choice)
        if text is None:
            free = free or choice
        elif is_text_of(text, key):
            return Place(choice, text)
    # Only now: a sibling that made us step aside from the Java service's text may have been deleted since.
    if not written_by_docmill(first) and first.key == usual_text_key(key) and not has_sibling(store, bucket, key):
        return Place(first.key, first)
    if free is None:
        raise ExtractionError(
            "TEXT_KEY_TAKEN", f"Every key for this file's text is taken, up to {choices[-1]!r}. Rename the file."
        )
    return Place(free, None)


def has_sibling(store: Store, bucket: str, key: str) -> bool:
    """Whether the Java service would have stored another source's text under the same key."""
    stem = stem_of(key)
    try:
        if any(other.key != key and stem_of(other.key) == stem for other in store.scan(bucket, f"{stem}.")):
            return True
    except ExtractionError:
        return True  # the folder cannot be listed, so there may be one
    bare_name = stem.rpartition("/")[2]
    return stem != key and bare_name != "" and "." not in bare_name and store.stat(bucket, stem) is not None


def is_newer(store: Store, bucket: str, source: ObjectInfo, text: ObjectInfo) -> bool:
    """Whether a source was replaced after the Java service stored its text."""
    if int(source.modified) != int(text.modified):
        return source.modified > text.modified
    return _listed_time(store, bucket, source) > _listed_time(store, bucket, text)


def _listed_time(store: Store, bucket: str, info: ObjectInfo) -> float:
    """Listings have milliseconds where headers have seconds."""
    listed = (other.modified for other in store.scan(bucket, info.key[:-1]) if other.key == info.key)
    return next(listed, info.modified)
