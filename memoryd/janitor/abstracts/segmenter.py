"""Split Chinese text into words with their parts of speech, in a child process.

The dictionary takes 40 MB and is needed once a night. That memory is freed when the child ends.
"""

import contextlib
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection

from memoryd.api.errors import MemorydError
from memoryd.system.child import Child

TaggedWords = list[tuple[str, str]]  # Each word comes with the tag of its part of speech.
Segment = Callable[[list[str]], list[TaggedWords]]


@contextlib.contextmanager
def segmenter() -> Iterator[Segment]:
    """Provide a function that splits runs of Chinese into words. The child starts on its first use."""
    child: Child | None = None

    def segment(runs: list[str]) -> list[TaggedWords]:
        nonlocal child
        if not runs:
            return []
        if child is None:
            child = Child(_serve)
        try:
            child.connection.send(runs)
            tagged: list[TaggedWords] = child.connection.recv()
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
    """Answer the daemon's requests. This runs in the child process."""
    import rjieba

    while True:
        runs = daemon.recv()
        daemon.send([rjieba.tag(run) for run in runs])
