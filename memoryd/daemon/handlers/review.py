"""The socket's `review` method, and the count of its findings that `status` and `load` show."""

import logging
import math
import threading
import time
from collections.abc import Callable
from datetime import date

from memoryd.api.errors import MemorydError, StoppingError, describe
from memoryd.api.review import REVIEW, ReviewRequest, ReviewResult
from memoryd.api.search import SEARCH
from memoryd.api.writing import REMEMBER
from memoryd.daemon import clock
from memoryd.daemon.settings import Settings
from memoryd.daemon.transport.router import Router
from memoryd.index.snapshot import Snapshot
from memoryd.lint.review.dismissals import Dismissals
from memoryd.lint.review.reviewer import Reviewer

log = logging.getLogger(__name__)

# A small workspace is counted at once, and an answer waits for that. It takes some milliseconds.
_SMALL_NOTES = 100
_SMALL_BYTES = 100_000
_MAX_WAIT_SECONDS = 1  # A client that waits 2 s for `status` reports that the daemon is not answering.
# A larger one is counted after this delay, in which more saves may come, and with rests for other requests.
_DELAY_SECONDS = 2
_REST_PER_SECOND_OF_WORK = 2
_REST_AFTER_REQUEST_SECONDS = 1  # One search or `remember` is usually followed by more.
# A count takes those long rests only for this long. Otherwise a stream of requests would starve it.
_LONG_RESTS_SECONDS = 30
_MIN_WORK_SECONDS = 0.01
_POLL_SECONDS = 0.2
# A changed core file is compared with all the logs again. So that a run of saves can't keep a core busy,
# a costly count puts off the next one.
_PAUSE_PER_CPU_SECOND = 10
_MAX_PAUSE_SECONDS = 60


class ReviewHandler:
    """Answers `review` on the connection's thread, and counts the findings on a thread of its own."""

    def __init__(
        self,
        file: str,
        settings: Settings,
        snapshot: Callable[[], Snapshot | None],
        stopping: threading.Event,
        is_changing: Callable[[], bool],
    ) -> None:
        """`file` keeps the dismissed findings. `is_changing` tells whether a job is changing many notes."""
        self._is_changing = is_changing
        self._settings = settings
        self._snapshot = snapshot
        self._stopping = stopping
        self._reviewer = Reviewer(Dismissals(file), self._rest)
        self._reviewer_lock = threading.Lock()
        self._rested_at = 0.0
        self._last_request_at = -math.inf
        self._long_rests_end_at = 0.0
        self._next_count_at = 0.0

        self._changed = threading.Condition()  # guards the fields below
        self._count: int | None = None
        self._counted_on: date | None = None
        self._is_due = False
        self._is_counting = False
        self._is_small = False
        self._requests = 0  # how many requests use the reviewer, or wait for it

    def register(self, router: Router) -> None:
        router.add(REVIEW, self._review)
        router.on_handled.append(self._record_request_time)

    def _record_request_time(self, method: str) -> None:
        if method in (SEARCH.name, REMEMBER.name):
            self._last_request_at = time.monotonic()

    def recount_soon(self) -> None:
        """Have the findings counted again, since the notes may have changed."""
        snapshot = self._snapshot()
        if snapshot is None:
            return
        with self._changed:
            self._is_small = _is_small(snapshot)
            self._is_due = True
            self._counted_on = clock.wall_time().date()
            if not self._is_counting:
                self._is_counting = True
                threading.Thread(target=self._count_while_due, name="review", daemon=True).start()

    def count(self) -> int | None:
        """Return the last count, or None before the first. In a small workspace, wait for one that is due."""
        if self._counted_on != clock.wall_time().date():  # Each day, other items are about to expire.
            self.recount_soon()
        with self._changed:
            self._changed.wait_for(lambda: not (self._is_small and self._is_counting), _MAX_WAIT_SECONDS)
            return self._count

    def _review(self, request: ReviewRequest) -> ReviewResult:
        self._settings.reload()
        with self._changed:
            self._requests += 1
            self._changed.notify_all()
        try:
            with self._reviewer_lock:
                result = self._reviewer.review(request, self._settings.workspace, clock.today())
                self._count = result["total"]
                return result
        finally:
            with self._changed:
                self._requests -= 1

    def _count_while_due(self) -> None:
        while self._take_turn():
            started = time.thread_time()
            try:
                with self._reviewer_lock:
                    self._rested_at = time.monotonic()
                    self._long_rests_end_at = self._rested_at + _LONG_RESTS_SECONDS
                    self._count = self._reviewer.count(self._settings.workspace, clock.today())
            except StoppingError:
                pass
            except Exception as error:  # The count is only a hint, so the last one stays.
                is_bug = not isinstance(error, MemorydError | OSError)
                log.error("review failed", extra={"error": describe(error)}, exc_info=is_bug)
            pause = min((time.thread_time() - started) * _PAUSE_PER_CPU_SECOND, _MAX_PAUSE_SECONDS)
            self._next_count_at = time.monotonic() + pause

    def _take_turn(self) -> bool:
        """Wait until the next count should start. Return False if none is due, and the thread should end."""
        if self._is_due and not self._is_small:
            self._stopping.wait(max(_DELAY_SECONDS, self._next_count_at - time.monotonic()))
        with self._changed:
            self._is_counting = self._is_due and not self._stopping.is_set()
            self._is_due = False
            self._changed.notify_all()
            return self._is_counting

    def _rest(self) -> None:
        """Leave the interpreter to other requests for a while, unless someone is waiting for the review."""
        if self._stopping.is_set():
            raise StoppingError
        worked = time.monotonic() - self._rested_at
        if worked < _MIN_WORK_SECONDS:
            return
        rest_until = min(self._last_request_at + _REST_AFTER_REQUEST_SECONDS, self._long_rests_end_at)
        seconds = max(worked * _REST_PER_SECOND_OF_WORK, rest_until - time.monotonic())
        with self._changed:
            self._changed.wait_for(self._is_awaited, seconds)
            # Counting beside the janitor would slow it, and its changes call for a new count anyway.
            while self._is_changing() and not self._is_awaited() and not self._stopping.is_set():
                self._changed.wait(_POLL_SECONDS)
        self._rested_at = time.monotonic()

    def _is_awaited(self) -> bool:
        return bool(self._requests) or self._is_small


def _is_small(snapshot: Snapshot) -> bool:
    records = snapshot.records
    return (
        len(records) <= _SMALL_NOTES
        and sum(record.fingerprint[0] for record in records.values()) <= _SMALL_BYTES
    )
