"""Read many notes at once, in child processes.

They use the other cores, leave the daemon's interpreter free for searches, and take their garbage with
them. They are only a help: a note that a child doesn't deliver is read in the daemon.
"""

import contextlib
import gc
import logging
import os
import subprocess
from collections.abc import Generator, Iterator, Sequence
from multiprocessing.connection import Connection

from memoryd import __version__
from memoryd.index.extract import Order, read_entry
from memoryd.index.schema import FORMAT, ExtractedNote
from memoryd.system.child import Child
from memoryd.system.cores import cores
from memoryd.text.terms import remember_more

log = logging.getLogger(__name__)

_WORTH_BYTES = 2_000_000  # less is read in the time that a child takes to start
_MAX_CHILDREN = 4  # Tantivy's one thread keeps up with no more
_STALL_SECONDS = 20  # saves queue behind a child that has stalled
_CODE = __version__, FORMAT  # an upgrade may replace the package under a running daemon


def read_ahead(orders: Sequence[Order]) -> Generator[ExtractedNote | None]:
    """For each order its entry, or None if the caller must read it."""
    worth_it = sum(order.fingerprint[0] for order in orders) >= _WORTH_BYTES
    count = min(_MAX_CHILDREN, cores(), len(orders)) if worth_it else 0
    children: list[Child] = []
    try:
        with contextlib.suppress(OSError):
            while len(children) < count:
                children.append(Child(_serve, _CODE, timeout=_STALL_SECONDS, stderr=subprocess.DEVNULL))
        # A long send waits for its child to start, so all of them are started first.
        for n, child in enumerate(children):
            with _giving_up_on_failure(child):
                child.connections[0].send(orders[n :: len(children)])
        for n in range(len(orders)):
            yield _receive(children[n % len(children)]) if children else None
    finally:
        for child in children:
            child.end()


def _receive(child: Child) -> ExtractedNote | None:
    entry: ExtractedNote | None = None
    if not child.connections[0].closed:
        with _giving_up_on_failure(child):
            entry = child.connections[0].recv()
    return entry


@contextlib.contextmanager
def _giving_up_on_failure(child: Child) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # unpickling can raise anything
        log.warning("a reader failed; reading its notes in the daemon", extra={"error": repr(error)})
        child.connections[0].close()
        child.end()


def _serve(daemon: Connection, code: tuple[str, str]) -> None:
    """Run in the child. A send waits while the socket is full, which bounds the memory of reading ahead."""
    if code != _CODE:
        return
    gc.set_threshold(100_000)  # parsing makes many objects, and no cycles
    remember_more()
    os.nice(5)  # searches come first
    for order in daemon.recv():
        entry = None
        with contextlib.suppress(OSError):
            entry = read_entry(order)
        # What went wrong is left for the daemon to meet, which has the log.
        daemon.send(entry if entry and entry.record.digest else None)
