"""Write a long job as a generator of steps, so that the daemon's one worker can do other jobs in between."""

import threading
import time
from collections.abc import Callable, Generator
from concurrent.futures import Future, wait
from typing import Any, TypeVar

T = TypeVar("T")

# A job yields None to let others have a turn, a number to wait that many seconds, or a future to wait for it.
Steps = Generator[float | Future[Any] | None, None, T]


def finish(steps: Steps[T]) -> T:
    """Run a job to its end, for a caller with nothing else to do."""
    while True:
        try:
            pause = next(steps)
        except StopIteration as done:
            result: T = done.value
            return result
        if isinstance(pause, Future):
            wait([pause])
        elif pause:
            time.sleep(pause)


class StepLock:
    """A lock for jobs that take turns on one thread. A job that has to wait lets the others run."""

    def __init__(self) -> None:
        self._released: Future[None] | None = None

    @property
    def is_held(self) -> bool:
        return self._released is not None

    def wait(self) -> Steps[None]:
        """Wait until no job holds the lock."""
        while self._released is not None:
            yield self._released

    def holding(self, steps: Steps[T]) -> Steps[T]:
        """Run `steps` with the lock held."""
        yield from self.wait()
        released: Future[None] = Future()
        self._released = released
        try:
            return (yield from steps)
        finally:
            self._released = None
            released.set_result(None)


def in_thread(work: Callable[[], T]) -> Steps[T]:
    """Run slow work, such as a commit with hooks, on a new thread. Other jobs run until it is done."""
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()  # a daemon thread, so that a stop doesn't wait for it
    yield outcome
    return outcome.result()
