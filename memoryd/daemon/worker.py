"""The one thread that changes the index and the notes."""

import heapq
import itertools
import logging
import threading
import time
from collections.abc import Callable, Generator
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, TypeVar, overload

from memoryd.api.errors import MemorydError, StoppingError, describe
from memoryd.system.steps import Steps

log = logging.getLogger(__name__)

T = TypeVar("T")


@dataclass(eq=False)
class _Job:
    name: str
    start: Callable[[], Any]
    steps: Steps[Any] | None = None
    future: Future[Any] = field(default_factory=Future)


class Worker:
    """Runs jobs one step at a time. A job is a plain function, or one that returns `Steps`."""

    def __init__(self, may_work: Callable[[], bool] = lambda: True) -> None:
        """Once `may_work` is false, jobs end as they do at a stop, so that clients ask the next daemon."""
        self._may_work = may_work
        self.stopping = threading.Event()
        self.step: int | None = None  # which step is running, if any
        self._queue: list[tuple[float, int, _Job]] = []
        self._order = itertools.count()
        self._unstarted: dict[str, _Job] = {}
        self._parked: set[_Job] = set()  # those that wait for a future
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._run, name="worker", daemon=True)
        self._thread.start()

    @overload
    def submit(
        self, name: str, start: Callable[[], Steps[T]], merge: bool = ..., delay: float = ...
    ) -> Future[T]: ...

    @overload
    def submit(
        self, name: str, start: Callable[[], T], merge: bool = ..., delay: float = ...
    ) -> Future[T]: ...

    def submit(
        self, name: str, start: Callable[[], Any], merge: bool = False, delay: float = 0
    ) -> Future[Any]:
        """Queue a job. With `merge`, one of the same name that hasn't started yet serves instead."""
        with self._changed:
            if merge and name in self._unstarted:
                return self._unstarted[name].future
            job = _Job(name, start)
            if self.stopping.is_set():
                job.future.set_exception(StoppingError())
                return job.future
            if merge:
                self._unstarted[name] = job
            self._push(job, delay)
            return job.future

    def stop(self) -> None:
        """Let the running step end, and fail the rest."""
        with self._changed:
            self.stopping.set()
            self._changed.notify()
        self._thread.join()

    def _push(self, job: _Job, delay: float) -> None:
        with self._changed:
            heapq.heappush(self._queue, (time.monotonic() + delay, next(self._order), job))
            self._changed.notify()

    def _park(self, job: _Job, awaited: Future[Any]) -> None:
        with self._changed:
            self._parked.add(job)
        awaited.add_done_callback(lambda _: self._resume(job))

    def _resume(self, job: _Job) -> None:
        with self._changed:
            if job in self._parked:  # it is not, if the worker has stopped
                self._parked.remove(job)
                self._push(job, 0)

    def _next(self) -> _Job | None:
        with self._changed:
            while not self.stopping.is_set():
                wait = self._queue[0][0] - time.monotonic() if self._queue else None
                if wait is not None and wait <= 0:
                    job = heapq.heappop(self._queue)[2]
                    if self._unstarted.get(job.name) is job:
                        del self._unstarted[job.name]
                    return job
                self._changed.wait(wait)
            return None

    def _run(self) -> None:
        for number, job in enumerate(iter(self._next, None)):
            self.step = number
            self._step(job)
            self.step = None
        with self._changed:
            unfinished = [*(job for _, _, job in self._queue), *self._parked]
            self._parked.clear()
        for job in unfinished:
            if job.steps:
                job.steps.close()
            job.future.set_exception(StoppingError())

    def _step(self, job: _Job) -> None:
        try:
            if not self._may_work():
                raise StoppingError
            if job.steps is None:
                outcome = job.start()
                if not isinstance(outcome, Generator):
                    raise StopIteration(outcome)
                job.steps = outcome
            pause = next(job.steps)
            if isinstance(pause, Future):
                self._park(job, pause)
            else:
                self._push(job, pause or 0)
        except StopIteration as done:
            job.future.set_result(done.value)
        except BaseException as raised:  # the worker outlives any job, and Tantivy's panics are no Exceptions
            error = raised if self._may_work() else StoppingError()
            if not isinstance(error, StoppingError):
                expected = isinstance(error, MemorydError | OSError)
                log.error(
                    "job failed", extra={"job": job.name, "error": describe(error)}, exc_info=not expected
                )
            job.future.set_exception(error)
