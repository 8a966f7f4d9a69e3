"""Read a host's SQLite database, which the host may be using, and change nothing in its folder."""

import contextlib
import os
import sqlite3
from collections.abc import Iterator
from urllib.parse import quote

from memoryd.api.errors import MemorydError
from memoryd.writing.importing.transcript import Row


def select(file: str, query: str, *parameters: str) -> Iterator[Row]:
    """Yield the rows of a query. A database that does not exist has none."""
    if not os.path.isfile(file):
        return
    try:
        # An import goes on in a new thread after each note, but only one thread reads at a time.
        connection = sqlite3.connect(_address(file), uri=True, check_same_thread=False)
        with contextlib.closing(connection):
            connection.row_factory = sqlite3.Row
            connection.text_factory = lambda data: data.decode(errors="replace")
            yield from map(dict, connection.execute(query, parameters))
    except sqlite3.Error as error:
        raise MemorydError(
            f"{file} can't be read: {error}. If its host is running, close it and try again."
        ) from None


def _address(file: str) -> str:
    """Return the URI that opens the file for reading.

    Even a reader makes SQLite create the write-ahead log. If there is none, the file is complete without it.
    """
    address = f"file:{quote(os.fsencode(file))}?mode=ro"
    if any(os.path.exists(os.path.realpath(file) + suffix) for suffix in ("-wal", "-journal")):
        return address
    return address + "&immutable=1"
