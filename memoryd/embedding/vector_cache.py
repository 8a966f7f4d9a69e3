"""Vectors on disk, by their text. They outlast renames, rebuilds and visits to another branch."""

import contextlib
import hashlib
import os
import sqlite3
import zlib
from collections.abc import Collection, Iterator, Mapping
from datetime import date

from memoryd.api.errors import MemorydError
from memoryd.system import writes

_KEPT_DAYS = 90  # after a vector was last wanted
_TOUCH_DAYS = 7
_AT_ONCE = 500  # parameters of one statement


def key_of(text: str) -> bytes:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=12).digest()


def _seal(key: bytes, vector: bytes) -> int:
    return zlib.crc32(key + vector)


class VectorCache:
    """One model's vectors for one workspace. Only one thread uses it."""

    def __init__(self, file: str) -> None:
        self._file = file
        self._database: sqlite3.Connection | None = None

    def get(self, keys: Collection[bytes]) -> dict[bytes, bytes]:
        found: dict[bytes, bytes] = {}
        wanted, today = list(keys), date.today().toordinal()
        with self._transaction() as database:
            for start in range(0, len(wanted), _AT_ONCE):
                some = wanted[start : start + _AT_ONCE]
                rows = database.execute(
                    f"SELECT key, vector, seal, used FROM vectors WHERE key IN ({','.join('?' * len(some))})",
                    some,
                ).fetchall()
                found |= {k: v for k, v, seal, _ in rows if isinstance(v, bytes) and seal == _seal(k, v)}
                if aging := [(today, key) for key, _, _, used in rows if used < today - _TOUCH_DAYS]:
                    database.executemany("UPDATE vectors SET used = ? WHERE key = ?", aging)
        return found

    def put(self, vectors: Mapping[bytes, bytes]) -> None:
        today = date.today().toordinal()
        rows = [(key, vector, _seal(key, vector), today) for key, vector in vectors.items()]
        with self._transaction() as database:
            database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?, ?)", rows)

    def prune(self) -> None:
        """Call it only when every vector in use has just been read."""
        with self._transaction() as database:
            database.execute("DELETE FROM vectors WHERE used < ?", [date.today().toordinal() - _KEPT_DAYS])

    def close(self) -> None:
        if self._database:
            self._database.close()
            self._database = None

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            database = self._database or self._open()
            with database:
                yield database
        except (sqlite3.Error, OSError) as error:
            self.close()
            if _is_damage(error):
                self._remove()
            raise MemorydError(
                f"Can't use the vectors in {self._file}: {error}. "
                "Check the disk's free space and permissions, then run `memoryd index`.",
                fix="memoryd index",
            ) from error

    def _open(self) -> sqlite3.Connection:
        folder = os.path.dirname(self._file)
        writes.make_way(folder)
        os.makedirs(folder, exist_ok=True)
        try:
            return self._connect()
        except sqlite3.Error as error:
            if not _is_damage(error):
                raise
            self._remove()
            return self._connect()

    def _connect(self) -> sqlite3.Connection:
        self._database = database = sqlite3.connect(self._file)
        database.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
            "CREATE TABLE IF NOT EXISTS vectors "
            "(key BLOB PRIMARY KEY, vector BLOB, seal INT, used INT NOT NULL)"
        )
        return database

    def _remove(self) -> None:
        self.close()
        for suffix in ("", "-wal", "-shm"):
            with contextlib.suppress(OSError):
                os.remove(self._file + suffix)


def _is_damage(error: Exception) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
