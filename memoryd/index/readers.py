"""Read many notes at once, in child processes.

The children use the other cores and leave the daemon's interpreter free for searches. The memory that
parsing takes is freed when they exit. They are optional: the daemon reads any note that they don't deliver.
"""

import contextlib
import gc
import logging
import os
import subprocess
from collections.abc import Generator, Iterator, Sequence
from multiprocessing.connection import Connection

from memoryd import __version__
from memoryd.index.extract import ReadTask, extract_notes
from memoryd.index.schema import FORMAT, ExtractedNote
from memoryd.system.child import Child
from memoryd.system.cores import cores
from memoryd.text.terms import enlarge_term_cache

log = logging.getLogger(__name__)

_MIN_TOTAL_BYTES = 2_000_000  # The daemon reads less than this in the time that a child takes to start.
_MAX_CHILDREN = 4  # Tantivy's one writer thread can't keep up with more.
_BATCH_BYTES = 600_000  # The size of one batch. `extract_notes` says why notes are read in batches.
_MIN_TASK_BYTES = 2000  # Even an empty note costs as much as one of this size.
_STALL_SECONDS = 20  # Give up on a silent child after this long, because saves queue behind it.
_CODE_VERSION = (__version__, FORMAT)  # An upgrade may replace the package while a daemon is running.


def read_ahead(tasks: Sequence[ReadTask]) -> Generator[ExtractedNote | None]:
    """Yield the extracted note for each task in order, or None if the caller must read that note itself."""
    batches = list(_batches(tasks))
    wanted = min(_children_needed(tasks), len(batches))
    children: list[Child] = []
    try:
        with contextlib.suppress(OSError):
            while len(children) < wanted:
                child = Child(_serve, _CODE_VERSION, timeout=_STALL_SECONDS, stderr=subprocess.DEVNULL)
                children.append(child)
        # A long send waits for its child to start, so all of them are started first.
        for position, child in enumerate(children):
            with _giving_up_on_failure(child):
                child.connection.send(batches[position :: len(children)])
        for position, batch in enumerate(batches):
            for _ in batch:
                if children:
                    yield _receive(children[position % len(children)])
                else:
                    yield None
    finally:
        for child in children:
            child.end()


def _batches(tasks: Sequence[ReadTask]) -> Iterator[list[ReadTask]]:
    """Cut the tasks into batches of about the same size in bytes, so that the children keep in step."""
    batch: list[ReadTask] = []
    size = 0
    for task in tasks:
        batch.append(task)
        size += max(task.fingerprint[0], _MIN_TASK_BYTES)
        if size >= _BATCH_BYTES:
            yield batch
            batch = []
            size = 0
    if batch:
        yield batch


def _children_needed(tasks: Sequence[ReadTask]) -> int:
    total_bytes = sum(task.fingerprint[0] for task in tasks)
    if total_bytes < _MIN_TOTAL_BYTES:
        return 0
    return min(_MAX_CHILDREN, cores())


def _receive(child: Child) -> ExtractedNote | None:
    """Return the child's next note, or None if the child has failed or could not read the note."""
    extracted: ExtractedNote | None = None
    if not child.connection.closed:
        with _giving_up_on_failure(child):
            extracted = child.connection.recv()
    return extracted


@contextlib.contextmanager
def _giving_up_on_failure(child: Child) -> Iterator[None]:
    """If the block raises an error, log it and end the child."""
    try:
        yield
    except Exception as error:  # Unpickling can raise anything.
        log.warning("a reader failed; reading its notes in the daemon", extra={"error": repr(error)})
        child.connection.close()
        child.end()


def _serve(daemon: Connection, daemon_version: tuple[str, str]) -> None:
    """Read the notes that the daemon asks for, and send back each one. This runs in the child.

    A send waits while the socket is full, which limits the memory that reading ahead can take.
    """
    if daemon_version != _CODE_VERSION:
        return
    gc.set_threshold(100_000)  # Parsing makes many objects, but no reference cycles.
    enlarge_term_cache()
    os.nice(5)  # Searches have priority.
    for batch in daemon.recv():
        for extracted in extract_notes(batch):
            if extracted and extracted.record.digest:
                daemon.send(extracted)
            else:
                # The daemon will read the note again and meet the same failure. Only it can log the cause.
                daemon.send(None)
