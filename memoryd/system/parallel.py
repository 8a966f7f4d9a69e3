"""Spread the calls of a function over the cores, in child processes."""

import contextlib
import gc
import subprocess
from collections.abc import Callable, Iterator, Sequence
from multiprocessing.connection import Connection
from typing import TypeVar

from memoryd.system.child import Child
from memoryd.system.cores import cores

Task = TypeVar("Task")
Result = TypeVar("Result")

_MAX_CHILDREN = 8
_BATCH = 16  # So many results travel in one message.
_STALL_SECONDS = 60


def map_in_children(
    function: Callable[[Task], Result], tasks: Sequence[Task], in_parallel: bool
) -> Iterator[Result]:
    """Yield `function(task)` for each task in order. The function must change nothing.

    This process does the work that no child delivers, so an error in the function is raised here.
    """
    batches = [tasks[start : start + _BATCH] for start in range(0, len(tasks), _BATCH)]
    wanted = min(_MAX_CHILDREN, cores(), len(batches))
    children: list[Child] = []
    try:
        with contextlib.suppress(OSError):
            while in_parallel and wanted > 1 and len(children) < wanted:
                children.append(Child(_serve, function, timeout=_STALL_SECONDS, stderr=subprocess.DEVNULL))
        # A long send waits for its child to start, so all of them are started first.
        for position, child in enumerate(children):
            with _closing_on_failure(child):
                child.connection.send(batches[position :: len(children)])
        for position, batch in enumerate(batches):
            results = None
            if children:
                child = children[position % len(children)]
                with _closing_on_failure(child):
                    results = child.connection.recv()
            yield from results or map(function, batch)
    finally:
        for child in children:
            child.end()


@contextlib.contextmanager
def _closing_on_failure(child: Child) -> Iterator[None]:
    """If the child has died or stalled, close its socket, so that each later use fails at once."""
    try:
        yield
    except (OSError, EOFError):
        child.connection.close()


def _serve(parent: Connection, function: Callable[[Task], Result]) -> None:
    """Send back the results of each batch. This runs in the child."""
    gc.set_threshold(100_000)  # The process is short-lived, and reference counting frees most objects.
    for batch in parent.recv():
        parent.send([function(task) for task in batch])
