"""Call another workspace's daemon. It is started on demand, and no call waits for it without a limit."""

import contextlib
import os
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, wait

from memoryd.api.errors import MemorydError, StoppingError, describe
from memoryd.api.linked import PENDING
from memoryd.api.protocol import Json
from memoryd.client import calls
from memoryd.client.connection import Connection, DaemonGoneError, NoSuchMethodError
from memoryd.daemon import clock
from memoryd.system.paths import State

READ_SECONDS = 5  # enough to start a daemon, and less than the time that a host gives a hook
WRITE_SECONDS = 60
_GRACE_SECONDS = 0.1  # how long a request waits for a daemon that already owes an answer
_RESTART_SECONDS = 5  # a daemon that could not start is not tried again for this long
_RETRY_SECONDS = (0.05, 0.5)  # a daemon that is exiting still accepts connections
_MAX_IDLE_CONNECTIONS = 4

Reply = Callable[[], Json]  # waits for a result, and raises MemorydError if there is none


class NoAnswerError(MemorydError):
    """The other daemon could not be reached, or did not answer in time."""


class Peer:
    """The daemon of one other workspace. Any thread may use it.

    A daemon that misses a deadline gets no more requests until its late answer has come. So a stopped
    daemon delays one request and not each one, and no work piles up in a busy one.
    """

    def __init__(self, root: str) -> None:
        self.state = State(root)
        self._idle: deque[Connection] = deque()
        self._overdue: Future[Json] | None = None
        self._failed_start: tuple[float, str] | None = None  # when, and why

    @property
    def is_running(self) -> bool:
        return os.path.exists(self.state.socket)

    def send(self, method: str, params: Json, seconds: float = READ_SECONDS) -> Reply:
        """Send a request that is safe to repeat, and return a function that waits for its result.

        The caller can do its own work in between. `seconds` count from now.
        """
        deadline = time.monotonic() + seconds
        utc_offset = clock.utc_offset()

        def on_new_connection() -> Reply:
            job = _in_background(lambda: self._connect_and_call(method, params, utc_offset))
            return lambda: self._result_of(job, deadline)

        if reason := self._why_unreachable():
            return lambda: _fail(reason)
        # An open connection needs no thread at either end, so it is the quick way.
        try:
            connection = self._idle.pop()
        except IndexError:
            return on_new_connection()
        with contextlib.suppress(DaemonGoneError):  # reading the reply finds that out again
            connection.send(method, params, utc_offset)

        def reply() -> Json:
            if not connection.answers_within(max(deadline - time.monotonic(), 0.001)):
                return self._result_of(_in_background(lambda: self._receive(connection)), deadline)
            try:
                return self._receive(connection)
            except (DaemonGoneError, StoppingError):
                return on_new_connection()()

        return reply

    def write(self, method: str, params: Json) -> Json:
        """Carry out a request that changes notes. It is sent once, and only to a daemon that answers."""
        self.send(PENDING.name, {})()
        try:
            connection = Connection.open(self.state, WRITE_SECONDS)
            if connection is None:
                raise NoAnswerError("Its daemon has just stopped. Try again.")
            with connection:
                connection.send(method, params, clock.utc_offset())
                return connection.receive()
        except TimeoutError:
            raise NoAnswerError(
                f"Its daemon did not answer in {WRITE_SECONDS} s, and may still make the change. "
                "Look there before you try again."
            ) from None

    def _why_unreachable(self) -> str | None:
        if not os.path.isdir(self.state.root):
            return f"Its folder {self.state.root} is missing. Put it back, or remove the link."
        if (overdue := self._overdue) and not wait([overdue], _GRACE_SECONDS).done:
            return self._too_slow()
        if (failure := self._failed_start) and time.monotonic() - failure[0] < _RESTART_SECONDS:
            return failure[1]
        return None

    def _too_slow(self) -> str:
        return (
            f"Its daemon is busy or does not answer. Try again, or run `memoryd -C {self.state.root} doctor`."
        )

    def _result_of(self, job: Future[Json], deadline: float) -> Json:
        if not wait([job], max(deadline - time.monotonic(), 0)).done:
            self._overdue = job
            raise NoAnswerError(self._too_slow())
        try:
            return job.result()
        except OSError as error:
            raise NoAnswerError(f"Its daemon can't be reached: {describe(error)}.") from None

    def _connect_and_call(self, method: str, params: Json, utc_offset: int | None) -> Json:
        """Make one call, however long it takes. Like any client, this replaces a daemon that is older."""

        def call() -> Json:
            try:
                connection = calls.connect(self.state)
            except MemorydError as error:
                self._failed_start = time.monotonic(), str(error)
                raise
            with contextlib.suppress(DaemonGoneError):
                connection.send(method, params, utc_offset)
            return self._receive(connection)

        for pause in _RETRY_SECONDS:
            try:
                return call()
            except (DaemonGoneError, StoppingError):
                time.sleep(pause)
        return call()

    def _receive(self, connection: Connection) -> Json:
        """Read one reply, and keep the connection for the next request if all went well."""
        try:
            result = connection.receive()
        except NoSuchMethodError:
            connection.close()
            raise NoAnswerError(
                f"Its daemon is another version of memoryd. Run `memoryd -C {self.state.root} stop`."
            ) from None
        except BaseException:
            connection.close()
            raise
        if len(self._idle) < _MAX_IDLE_CONNECTIONS:
            self._idle.append(connection)
        else:
            connection.close()
        return result


def _fail(reason: str) -> Json:
    raise NoAnswerError(reason)


def _in_background(work: Callable[[], Json]) -> Future[Json]:
    """Run `work` on a thread that, unlike an executor's, does not keep this daemon from exiting."""
    job: Future[Json] = Future()

    def run() -> None:
        try:
            job.set_result(work())
        except Exception as error:
            job.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return job
