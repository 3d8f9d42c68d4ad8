"""Find the text of a script: in its entry, in the data store, or in the local copy of its URL."""

import time
from functools import lru_cache
from pathlib import Path

from docmill.core.document import Data, StorageRef
from docmill.core.worker import DataStore
from docmill.scripts.errors import ScriptError
from docmill.scripts.options import ScriptOptions

# Stored scripts are cached about as in a Java worker.
_CACHED_SCRIPTS = 50
_CACHE_SECONDS = 30 * 60
MAX_STORED_BYTES = 4 << 20  # A task may name any key. This keeps the cache small, and is far above any real script.


def text_of(source: Data, store: DataStore, options: ScriptOptions) -> str:
    """`source` has one of `script`, `storageRef` and `url`. A missing stored script is a TransientError."""
    if "script" in source:
        return str(source["script"])
    if "storageRef" in source:
        return _stored_text(store, source["storageRef"], time.monotonic() // _CACHE_SECONDS)  # type: ignore[arg-type]
    if source["url"] not in options.file_by_url:
        raise ScriptError("docmill never opens a script's URL. Map it to a local file in caf_script_urls.")
    return Path(options.file_by_url[source["url"]]).read_text(encoding="utf-8-sig")


@lru_cache(_CACHED_SCRIPTS)
def _stored_text(store: DataStore, key: str, _period: float) -> str:
    content = store.read(StorageRef(key))
    if len(content) > MAX_STORED_BYTES:
        raise ScriptError(f"The stored script {key!r} is larger than {MAX_STORED_BYTES >> 20} MB. Check its key.")
    return content.decode("utf-8-sig", "replace")
