"""The worker is the one thread that changes the index and the notes."""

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
    steps: Steps[Any] | None = None  # the generator that `start` returned, once the job has begun
    future: Future[Any] = field(default_factory=Future)


class Worker:
    """Runs jobs one step at a time. A job is a plain function, or one that returns `Steps`."""

    def __init__(self, may_work: Callable[[], bool] = lambda: True) -> None:
        """Start the thread.

        Once `may_work` returns False, jobs fail with StoppingError, so that clients ask the next daemon.
        """
        self._may_work = may_work
        self.stopping = threading.Event()
        self.step: int | None = None  # the serial number of the step that is running, if any
        self._queue: list[tuple[float, int, _Job]] = []  # a heap, ordered by due time and then by arrival
        self._order = itertools.count()
        self._mergeable: dict[str, _Job] = {}  # the jobs queued with `merge` that have not started, by name
        self._parked: set[_Job] = set()  # the jobs that wait for a future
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
        """Queue a job to start after `delay` seconds, and return the future of its result.

        With `merge`, if a job of the same name is still waiting to start, its future is returned instead.
        """
        with self._changed:
            if merge and name in self._mergeable:
                return self._mergeable[name].future
            job = _Job(name, start)
            if self.stopping.is_set():
                job.future.set_exception(StoppingError())
                return job.future
            if merge:
                self._mergeable[name] = job
            self._push(job, delay)
            return job.future

    def stop(self) -> None:
        """Let the running step end, and fail all unfinished jobs with StoppingError."""
        with self._changed:
            self.stopping.set()
            self._changed.notify()
        self._thread.join()

    def _push(self, job: _Job, delay: float) -> None:
        with self._changed:
            heapq.heappush(self._queue, (time.monotonic() + delay, next(self._order), job))
            self._changed.notify()

    def _park(self, job: _Job, awaited: Future[Any]) -> None:
        """Keep a job out of the queue until `awaited` is done."""
        with self._changed:
            self._parked.add(job)
        awaited.add_done_callback(lambda _: self._resume(job))

    def _resume(self, job: _Job) -> None:
        with self._changed:
            if job in self._parked:  # After a stop, no job is parked.
                self._parked.remove(job)
                self._push(job, 0)

    def _next_job(self) -> _Job | None:
        """Wait until a job is due, and take it from the queue. Return None once the worker is stopping."""
        with self._changed:
            while not self.stopping.is_set():
                if not self._queue:
                    self._changed.wait()
                    continue
                due, _, job = self._queue[0]
                remaining = due - time.monotonic()
                if remaining > 0:
                    self._changed.wait(remaining)
                    continue
                heapq.heappop(self._queue)
                if self._mergeable.get(job.name) is job:
                    del self._mergeable[job.name]
                return job
            return None

    def _run(self) -> None:
        step_numbers = itertools.count()
        while job := self._next_job():
            self.step = next(step_numbers)
            self._step(job)
            self.step = None
        self._fail_unfinished()

    def _fail_unfinished(self) -> None:
        with self._changed:
            unfinished = [job for _, _, job in self._queue]
            unfinished.extend(self._parked)
            self._parked.clear()
        for job in unfinished:
            if job.steps:
                job.steps.close()
            job.future.set_exception(StoppingError())

    def _step(self, job: _Job) -> None:
        """Run a job up to its next `yield`, or to its end."""
        try:
            if not self._may_work():
                raise StoppingError
            if job.steps is None:
                outcome = job.start()
                if not isinstance(outcome, Generator):
                    job.future.set_result(outcome)
                    return
                job.steps = outcome
            pause = next(job.steps)
            if isinstance(pause, Future):
                self._park(job, pause)
            else:
                self._push(job, pause or 0)
        except StopIteration as done:
            job.future.set_result(done.value)
        except BaseException as error:  # No job may end the worker, and Tantivy's panics are not Exceptions.
            self._fail(job, error)

    def _fail(self, job: _Job, error: BaseException) -> None:
        if not self._may_work():  # The loss of the state folder probably caused the error.
            error = StoppingError()
        if not isinstance(error, StoppingError):
            is_bug = not isinstance(error, MemorydError | OSError)
            log.error("job failed", extra={"job": job.name, "error": describe(error)}, exc_info=is_bug)
        job.future.set_exception(error)
