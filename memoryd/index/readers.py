"""Read many notes at once, in child processes.

They use the other cores, leave the daemon's interpreter free for searches, and take their garbage with
them. They are only a help: a note that a child doesn't deliver is read in the daemon.
"""

import contextlib
import gc
import logging
import os
import pickle
import socket
import subprocess
import sys
from collections.abc import Generator, Sequence

from memoryd import __version__
from memoryd.index.cores import cores
from memoryd.index.entry import Order, read_entry
from memoryd.index.schema import FORMAT, Entry
from memoryd.notes.terms import remember_more

log = logging.getLogger(__name__)

_WORTH_BYTES = 2_000_000  # less is read in the time that a child takes to start
_MAX_CHILDREN = 4  # Tantivy's one thread keeps up with no more
_BUFFER_BYTES = 1 << 20
_PATIENCE = 20.0  # seconds; saves queue behind a child that has stalled
_CODE = __version__, FORMAT  # an upgrade may replace the package under a running daemon


def read_ahead(orders: Sequence[Order]) -> Generator[Entry | None]:
    """For each order its entry, or None if the caller must read it."""
    worth_it = sum(order.fingerprint[0] for order in orders) >= _WORTH_BYTES
    count = min(_MAX_CHILDREN, cores(), len(orders)) if worth_it else 0
    children: list[_Child] = []
    try:
        with contextlib.suppress(OSError):
            while len(children) < count:
                children.append(_Child())
        for n, child in enumerate(children):
            child.give(orders[n :: len(children)])
        for n in range(len(orders)):
            yield children[n % len(children)].receive() if children else None
    finally:
        for child in children:
            child.end()


class _Child:
    """It talks over its stdin, a socket: that can time out, and nothing that Python prints gets into it."""

    def __init__(self) -> None:
        ours, theirs = socket.socketpair()
        with ours, theirs:  # ours stays open for as long as its file does
            with contextlib.suppress(OSError):
                theirs.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _BUFFER_BYTES)
            command, nowhere = [sys.executable, "-P", "-m", __name__], subprocess.DEVNULL
            self.process = subprocess.Popen(command, stdin=theirs.fileno(), stdout=nowhere, stderr=nowhere)
            ours.settimeout(_PATIENCE)
            self._socket, self._entries = ours, ours.makefile("rb", _BUFFER_BYTES)

    def give(self, orders: Sequence[Order]) -> None:
        try:
            self._socket.sendall(pickle.dumps((_CODE, orders)))
        except OSError as error:
            self._give_up(error)

    def receive(self) -> Entry | None:
        entry: Entry | None = None
        if not self._entries.closed:
            try:
                entry = pickle.load(self._entries)
            except Exception as error:  # half a pickle can raise anything
                self._give_up(error)
        return entry

    def end(self) -> None:
        self._entries.close()
        self.process.kill()
        self.process.wait()

    def _give_up(self, error: Exception) -> None:
        log.warning("a reader failed; reading its notes in the daemon", extra={"error": repr(error)})
        self.end()


def main() -> None:
    """A write to a daemon that has gone fails, so no child outlives it."""
    gc.set_threshold(100_000)  # parsing makes many objects, and no cycles
    remember_more()
    os.nice(5)  # searches come first
    code, orders = pickle.load(sys.stdin.buffer)
    with open(sys.stdin.fileno(), "wb", closefd=False) as daemon:
        for order in orders if code == _CODE else ():
            entry = None
            with contextlib.suppress(OSError):
                entry = read_entry(order)
            # What went wrong is left for the daemon to meet, which has the log.
            pickle.dump(entry if entry and entry.record.digest else None, daemon)


if __name__ == "__main__":
    main()
