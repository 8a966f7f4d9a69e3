"""Store vectors on disk under a hash of their text, so they survive renames, rebuilds and branch switches."""

import contextlib
import hashlib
import os
import sqlite3
import time
import zlib
from collections.abc import Collection, Iterator, Mapping
from datetime import date
from pathlib import Path

from memoryd.api.errors import MemorydError
from memoryd.system import writes

_KEPT_DAYS = 90  # A vector is deleted this long after its last use.
_TOUCH_DAYS = 7  # A read updates the date of last use only when that date is older than this.
_MAX_PARAMETERS = 500  # in one SQL statement


def key_of(text: str) -> bytes:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=12).digest()


def _checksum(key: bytes, vector: bytes) -> int:
    return zlib.crc32(key + vector)


class VectorCache:
    """Stores one model's vectors for one workspace in SQLite. Only one thread may use it.

    The column `seal` holds a checksum of the row, and `used` holds the ordinal of the day of its last use.
    """

    def __init__(self, file: str) -> None:
        self._file = file
        self._database: sqlite3.Connection | None = None

    def get(self, keys: Collection[bytes]) -> dict[bytes, bytes]:
        """Return the vectors that are stored under these keys. A damaged vector counts as missing."""
        found: dict[bytes, bytes] = {}
        wanted = list(keys)
        today = date.today().toordinal()
        with self._transaction() as database:
            for start in range(0, len(wanted), _MAX_PARAMETERS):
                batch = wanted[start : start + _MAX_PARAMETERS]
                placeholders = ",".join("?" * len(batch))
                query = f"SELECT key, vector, seal, used FROM vectors WHERE key IN ({placeholders})"
                updates = []
                for key, vector, checksum, used in database.execute(query, batch).fetchall():
                    if isinstance(vector, bytes) and checksum == _checksum(key, vector):
                        found[key] = vector
                    if used < today - _TOUCH_DAYS:
                        updates.append((today, key))
                if updates:
                    database.executemany("UPDATE vectors SET used = ? WHERE key = ?", updates)
        return found

    def put(self, vectors: Mapping[bytes, bytes]) -> None:
        today = date.today().toordinal()
        rows = [(key, vector, _checksum(key, vector), today) for key, vector in vectors.items()]
        with self._transaction() as database:
            database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?, ?)", rows)

    def prune(self) -> None:
        """Delete the vectors that have long been unused. Call this only after reading all that are in use.

        The caches of other models that have not been used for as long are deleted too.
        """
        with self._transaction() as database:
            database.execute("DELETE FROM vectors WHERE used < ?", [date.today().toordinal() - _KEPT_DAYS])
        with contextlib.suppress(OSError):
            for file in Path(self._file).parent.glob("*.sqlite"):
                if str(file) != self._file and file.stat().st_mtime < time.time() - _KEPT_DAYS * 86_400:
                    VectorCache(str(file)).remove()

    def keep_only(self, keys: Collection[bytes]) -> None:
        """Delete all other vectors, leave no byte of them in the file, and close it."""
        with self._transaction() as database:
            unused = [row for row in database.execute("SELECT key FROM vectors") if row[0] not in keys]
            database.executemany("DELETE FROM vectors WHERE key = ?", unused)
        with self._transaction() as database:
            database.execute("VACUUM")  # A deleted row stays in a free page.
            database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        self.close()

    def close(self) -> None:
        if self._database:
            self._database.close()
            self._database = None

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        """Run the block in a transaction. A failure raises MemorydError, and removes a damaged database."""
        try:
            database = self._database or self._open()
            with database:
                yield database
        except (sqlite3.Error, OSError) as error:
            self.close()
            if _is_damage(error):
                self.remove()
            raise MemorydError(
                f"Can't use the vectors in {self._file}: {error}. "
                "Check the disk's free space and permissions, then run `memoryd index`.",
                fix="memoryd index",
            ) from error

    def _open(self) -> sqlite3.Connection:
        """Open the database. If it is damaged, start again with an empty one."""
        folder = os.path.dirname(self._file)
        writes.remove_if_file(folder)
        os.makedirs(folder, exist_ok=True)
        try:
            return self._connect()
        except sqlite3.Error as error:
            if not _is_damage(error):
                raise
            self.remove()
            return self._connect()

    def _connect(self) -> sqlite3.Connection:
        self._database = sqlite3.connect(self._file)
        self._database.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
            "CREATE TABLE IF NOT EXISTS vectors "
            "(key BLOB PRIMARY KEY, vector BLOB, seal INT, used INT NOT NULL)"
        )
        return self._database

    def remove(self) -> None:
        self.close()
        for suffix in ("", "-wal", "-shm"):
            with contextlib.suppress(OSError):
                os.remove(self._file + suffix)


def _is_damage(error: Exception) -> bool:
    extended_code = getattr(error, "sqlite_errorcode", 0)
    primary_code = extended_code & 0xFF
    return primary_code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
