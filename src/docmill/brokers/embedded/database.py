"""The queue file's format. Statements that write run inside `transaction`."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from docmill.brokers.base import Message, clamp_priority
from docmill.brokers.names import is_reply
from docmill.core.errors import BrokerError, ConfigError, MessageTooLargeError

FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"dmlq")
_DEFAULT_PRIORITY = 4  # As in JMS.
_BUSY_SECONDS = 10  # How long to wait for another process's transaction.
_MAX_MESSAGE_BYTES = 999_000_000  # SQLite's default limit for a row is 1,000,000,000.
_KEPT_JOURNAL_BYTES = 16 << 20  # A burst of large messages must not leave a large journal behind.
# `can_store` writes a row that no message refers to, with room for a few pages of bookkeeping.
_PROBE_ID = -1
_PROBE_MARGIN_BYTES = 64 << 10

# Contents have a table of their own, so that taking a message does not write its body again.
# AUTOINCREMENT keeps a late acknowledgement from meeting a new message with the same id.
_SCHEMA = (
    """CREATE TABLE messages (
        id INTEGER PRIMARY KEY AUTOINCREMENT, queue TEXT NOT NULL, priority INTEGER NOT NULL,
        holder TEXT, deliveries INTEGER NOT NULL DEFAULT 0)""",
    "CREATE INDEX waiting ON messages (queue, priority DESC, id) WHERE holder IS NULL",
    "CREATE INDEX held ON messages (holder) WHERE holder IS NOT NULL",
    "CREATE TABLE contents (id INTEGER PRIMARY KEY, envelope TEXT NOT NULL, body BLOB NOT NULL)",
    "CREATE TRIGGER forget AFTER DELETE ON messages BEGIN DELETE FROM contents WHERE id = old.id; END",
    "CREATE TABLE consumers (id TEXT PRIMARY KEY, queue TEXT NOT NULL)",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)


def encode_envelope(message: Message) -> str:
    """Return all of a message but its body, as JSON. Raises BrokerError if the message cannot be stored."""
    fields = {
        "properties": dict(message.properties),
        "text": message.text,
        "correlation_id": message.correlation_id,
        "reply_to": message.reply_to,
        "content_type": message.content_type,
        "priority": message.priority,
    }
    try:
        envelope = json.dumps(fields)
    except (TypeError, ValueError) as error:
        raise BrokerError(f"The message cannot be stored: {error}. Use text, numbers and booleans.") from error
    if (size := len(envelope) + len(message.body)) > _MAX_MESSAGE_BYTES:
        raise MessageTooLargeError(f"The message has {size} bytes, and the embedded queue takes {_MAX_MESSAGE_BYTES}.")
    return envelope


class Database:
    """One connection, for one thread. Raises sqlite3.Error and OSError for faults that may be temporary."""

    def __init__(self, path: Path) -> None:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            # Closing a file drops the locks that SQLite has on it in this process, so it is never opened here.
            self._db = sqlite3.connect(path, timeout=_BUSY_SECONDS, isolation_level=None)
        except (PermissionError, NotADirectoryError, FileExistsError, sqlite3.OperationalError) as error:
            raise ConfigError(f"Cannot open the queue file {path}: {error}. Name a file that may be written.") from None
        try:
            self._prepare(path)
        except BaseException as error:
            self._db.close()
            if isinstance(error, sqlite3.Error) and error.sqlite_errorcode == sqlite3.SQLITE_NOTADB:
                raise ConfigError(f"{path} is not a docmill queue. Name another file.") from None
            raise

    def _prepare(self, path: Path) -> None:
        is_new = self._check_format(path)
        self._db.execute("PRAGMA journal_mode = WAL")
        self._db.execute("PRAGMA synchronous = FULL")
        self._db.execute(f"PRAGMA journal_size_limit = {_KEPT_JOURNAL_BYTES}")
        if is_new:
            with self.transaction():
                if self._check_format(path):  # Another process may have come first.
                    for statement in _SCHEMA:
                        self._db.execute(statement)

    def _check_format(self, path: Path) -> bool:
        """Refuse a file that is not ours to use, and tell whether it is still empty."""
        application, version, tables = self._db.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if tables and application != _APPLICATION_ID:
            raise ConfigError(f"{path} is another program's database, not a docmill queue. Name another file.")
        if version > FORMAT_VERSION:
            raise ConfigError(
                f"{path} has queue format {version}, and this docmill reads up to {FORMAT_VERSION}. Upgrade docmill."
            )
        return not tables

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self._db.execute("BEGIN IMMEDIATE")
        with self._db:
            yield

    def add(self, queue: str, message: Message, envelope: str) -> bool:
        """Store a message, unless it is for a reply queue that nobody waits on."""
        if is_reply(queue) and not self._has_consumer(queue):
            return False
        priority = _DEFAULT_PRIORITY if message.priority is None else clamp_priority(message.priority)
        row = self._db.execute("INSERT INTO messages (queue, priority) VALUES (?, ?)", (queue, priority)).lastrowid
        self._db.execute("INSERT INTO contents VALUES (?, ?, ?)", (row, envelope, message.body))
        return True

    def take(self, queue: str, holder: str, count: int, free_bytes: float) -> list[tuple[int, Message, bool]]:
        """Assign up to `count` messages to a consumer, stopping after the one that exceeds `free_bytes`.

        Return each one's id, the message, and whether it was delivered before.
        """
        query = (
            "SELECT id, deliveries, envelope, body FROM messages JOIN contents USING (id) "
            "WHERE queue = ? AND holder IS NULL ORDER BY priority DESC, id LIMIT ?"
        )
        taken = []
        with closing(self._db.execute(query, (queue, count))) as rows:
            for row, deliveries, envelope, body in rows:
                taken.append((row, Message(body, **json.loads(envelope)), deliveries > 0))
                free_bytes -= len(body)
                if free_bytes < 0:
                    break
        self._db.executemany(
            "UPDATE messages SET holder = ?, deliveries = deliveries + 1 WHERE id = ?",
            [(holder, row) for row, _, _ in taken],
        )
        return taken

    def can_store(self, size: int) -> bool:
        """Find out by writing whether a body of that size fits on the disk. Call it outside a transaction."""
        try:
            probe = "INSERT OR REPLACE INTO contents VALUES (?, '', zeroblob(?))"
            self._db.execute(probe, (_PROBE_ID, size + _PROBE_MARGIN_BYTES))
            self._db.execute("DELETE FROM contents WHERE id = ?", (_PROBE_ID,))
        except sqlite3.Error:
            return False
        return True

    def remove(self, ids: Iterable[int]) -> None:
        self._db.executemany("DELETE FROM messages WHERE id = ?", [(each,) for each in ids])

    def has_waiting(self, queue: str) -> bool:
        query = "SELECT 1 FROM messages WHERE queue = ? AND holder IS NULL LIMIT 1"
        return bool(self._db.execute(query, (queue,)).fetchall())

    def depth(self, queue: str) -> int:
        query = "SELECT count(*) FROM messages WHERE queue = ? AND holder IS NULL"
        return int(self._db.execute(query, (queue,)).fetchall()[0][0])

    def consumers(self) -> dict[str, str]:
        """Return each consumer's id and queue."""
        return dict(self._db.execute("SELECT id, queue FROM consumers"))

    def add_consumer(self, holder: str, queue: str) -> None:
        self._db.execute("INSERT INTO consumers VALUES (?, ?)", (holder, queue))

    def remove_consumer(self, holder: str, queue: str) -> None:
        """Requeue a consumer's messages. A reply queue is deleted with its last consumer."""
        self._db.execute("UPDATE messages SET holder = NULL WHERE holder = ?", (holder,))
        self._db.execute("DELETE FROM consumers WHERE id = ?", (holder,))
        if is_reply(queue) and not self._has_consumer(queue):
            self._db.execute("DELETE FROM messages WHERE queue = ? AND holder IS NULL", (queue,))

    def _has_consumer(self, queue: str) -> bool:
        return bool(self._db.execute("SELECT 1 FROM consumers WHERE queue = ? LIMIT 1", (queue,)).fetchall())
