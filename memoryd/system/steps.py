"""Long work as a generator, so that the daemon's one worker can serve others in between."""

import threading
import time
from collections.abc import Callable, Generator
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")
_POLL_SECONDS = 0.02

# It yields None where others may have a turn, or the seconds that it has to wait.
Steps = Generator[float | None, None, T]


def finish(steps: Steps[T]) -> T:
    """Run to the end, for a caller with nothing else to do."""
    while True:
        try:
            if seconds := next(steps):
                time.sleep(seconds)
        except StopIteration as done:
            result: T = done.value
            return result


def in_thread(work: Callable[[], T]) -> Steps[T]:
    """Wait for something slow, such as a commit's hooks, while others have their turns."""
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()  # a daemon thread, so that a stop doesn't wait for it
    while not outcome.done():
        yield _POLL_SECONDS
    return outcome.result()
