"""Read many notes at once, in child processes.

They use the other cores, leave the daemon's interpreter free for searches, and take their garbage with
them. They are only a help: a note that a child doesn't deliver is read in the daemon.
"""

import contextlib
import gc
import os
import pickle
import subprocess
import sys
from collections.abc import Generator, Sequence

from memoryd import __version__
from memoryd.index.entry import Order, read_entry
from memoryd.index.schema import FORMAT, Entry
from memoryd.notes.terms import remember_more

_WORTH_BYTES = 2_000_000  # less is read in the time that a child takes to start
_MAX_CHILDREN = 4  # Tantivy's one thread keeps up with no more
_PIPE_BYTES = 1 << 20
_CODE = __version__, FORMAT  # an upgrade may replace the package under a running daemon


def read_ahead(orders: Sequence[Order]) -> Generator[Entry | None]:
    """For each order its entry, or None if the caller must read it."""
    worth_it = sum(order.fingerprint[0] for order in orders) >= _WORTH_BYTES
    count = min(_MAX_CHILDREN, os.cpu_count() or 1, len(orders)) if worth_it else 0
    children: list[subprocess.Popen[bytes]] = []
    try:
        with contextlib.suppress(OSError):
            while len(children) < count:
                children.append(_start())
        for n, child in enumerate(children):
            assert child.stdin
            with contextlib.suppress(OSError), child.stdin:
                pickle.dump((_CODE, orders[n :: len(children)]), child.stdin)
        for n in range(len(orders)):
            yield _receive(children[n % len(children)]) if children else None
    finally:
        for child in children:
            with contextlib.suppress(OSError), child:
                child.kill()


def _start() -> subprocess.Popen[bytes]:
    command = [sys.executable, "-P", "-m", __name__]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, pipesize=_PIPE_BYTES)


def _receive(child: subprocess.Popen[bytes]) -> Entry | None:
    assert child.stdout
    try:
        entry: Entry | None = pickle.load(child.stdout)
    except (EOFError, pickle.UnpicklingError):
        return None
    return entry


def main() -> None:
    """A write to a daemon that has gone fails, so no child outlives it."""
    gc.set_threshold(100_000)  # parsing makes many objects, and no cycles
    remember_more()
    os.nice(5)  # searches come first
    code, orders = pickle.load(sys.stdin.buffer)
    for order in orders if code == _CODE else ():
        entry = None
        with contextlib.suppress(OSError):
            entry = read_entry(order)
        # What went wrong is left for the daemon to meet, which has the log.
        pickle.dump(entry if entry and entry.record.digest else None, sys.stdout.buffer)
    sys.stdout.flush()


if __name__ == "__main__":
    main()
