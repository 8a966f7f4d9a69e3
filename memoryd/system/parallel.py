"""Spread the calls of a function over the cores: this process takes one, and child processes the others."""

import contextlib
import gc
import subprocess
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from multiprocessing.connection import Connection
from typing import TypeVar

from memoryd.system.child import Child
from memoryd.system.cores import cores

Task = TypeVar("Task")
Result = TypeVar("Result")
BatchFunction = Callable[[Sequence[Task]], list[Result]]  # It returns one result for each task.

_MAX_PROCESSES = 8
_BATCH = 32  # So many tasks, or their results, travel in one message.
_BATCHES_AHEAD = 3  # A child is given so many, so that it has work while this process is busy.
_STALL_SECONDS = 60
_GC_THRESHOLD = 100_000  # Reference counting frees most objects, so frequent collections would find nothing.


def map_in_children(
    function: BatchFunction[Task, Result], tasks: Sequence[Task], in_parallel: bool
) -> Iterator[Result]:
    """Call `function` with batches of the tasks, and yield the results in order. It must change nothing.

    This process does the work that no child delivers, so an error in the function is raised here.
    """
    batches = deque(tasks[start : start + _BATCH] for start in range(0, len(tasks), _BATCH))
    wanted = min(_MAX_PROCESSES, cores(), len(batches)) - 1
    children: list[Child] = []
    usual_threshold = gc.get_threshold()
    gc.set_threshold(_GC_THRESHOLD)
    try:
        with contextlib.suppress(OSError):
            while in_parallel and len(children) < wanted:
                children.append(Child(_serve, function, timeout=_STALL_SECONDS, stderr=subprocess.DEVNULL))
        yield from _share(function, batches, children)
    finally:
        gc.set_threshold(*usual_threshold)
        for child in children:
            child.end()


def _share(
    function: BatchFunction[Task, Result], batches: deque[Sequence[Task]], children: list[Child]
) -> Iterator[Result]:
    """Yield the results of all batches. Rather than wait for a child, do the next batch here."""
    # Each batch that has been begun, in order, with the child that has it or else with its results.
    begun: deque[tuple[Sequence[Task], Child | list[Result]]] = deque()

    def give_batch(child: Child) -> None:
        if batches and not child.connection.closed:
            batch = batches.popleft()
            begun.append((batch, child))
            with _closing_on_failure(child):
                child.connection.send(batch)

    for child in children * _BATCHES_AHEAD:
        give_batch(child)
    while begun or batches:
        if batches and (not begun or _is_at_work(begun[0][1])):
            batch = batches.popleft()
            begun.append((batch, function(batch)))
            continue
        batch, source = begun.popleft()
        if isinstance(source, Child):
            results = None
            with _closing_on_failure(source):
                results = source.connection.recv()
            give_batch(source)
            yield from results or function(batch)
        else:
            yield from source


def _is_at_work(source: object) -> bool:
    """Return whether this is a child that has not begun to send its next results."""
    return isinstance(source, Child) and not source.connection.closed and not source.connection.poll()


@contextlib.contextmanager
def _closing_on_failure(child: Child) -> Iterator[None]:
    """If the child has died or stalled, close its socket, so that each later use fails at once."""
    try:
        yield
    except (OSError, EOFError):
        child.connection.close()


def _serve(parent: Connection, function: BatchFunction[Task, Result]) -> None:
    """Send back the results of each batch. This runs in the child."""
    gc.set_threshold(_GC_THRESHOLD)
    while True:
        parent.send(function(parent.recv()))
