"""Chinese text to words with their parts of speech, in a process of its own.

The dictionary takes 40 MB and is needed once a night. A child process gives that back.
"""

import contextlib
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection

from memoryd.api.errors import MemorydError
from memoryd.system.child import Child

Segment = Callable[[list[str]], list[list[tuple[str, str]]]]


@contextlib.contextmanager
def segmenter() -> Iterator[Segment]:
    """A function from runs of Chinese to their (word, tag) pairs. The child starts at its first use."""
    child: Child | None = None

    def segment(runs: list[str]) -> list[list[tuple[str, str]]]:
        nonlocal child
        if not runs:
            return []
        child = child or Child(_serve)
        try:
            child.connections[0].send(runs)
            tagged: list[list[tuple[str, str]]] = child.connections[0].recv()
        except (EOFError, OSError) as error:
            raise MemorydError(
                "The Chinese segmenter stopped. Run the janitor again, or reinstall memoryd."
            ) from error
        return tagged

    try:
        yield segment
    finally:
        if child:
            child.end()


def _serve(daemon: Connection) -> None:
    import rjieba

    while True:
        daemon.send([rjieba.tag(run) for run in daemon.recv()])
