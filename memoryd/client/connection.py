"""One connection to a daemon."""

import _socket as socket  # importing `socket` itself would make every command a tenth slower
import json
import os
import time

from memoryd.api import protocol
from memoryd.api.errors import MemorydError, StoppingError, UsageError
from memoryd.api.protocol import Json
from memoryd.system.paths import State, require_own_folder

_BACKLOG_SECONDS = 60
_BACKLOG_POLL_SECONDS = 0.01


class NoSuchMethodError(MemorydError):
    """The daemon does not have the method that was called."""


_ERRORS_BY_CODE = {
    UsageError.code: UsageError,
    StoppingError.code: StoppingError,
    protocol.METHOD_NOT_FOUND: NoSuchMethodError,
}


class DaemonGoneError(MemorydError):
    """The connection ended before the reply came."""


class Connection:
    """An open socket to a daemon. It carries one JSON-RPC request at a time."""

    def __init__(self, connected: socket.socket, state: State) -> None:
        self._socket = connected
        self._unread = bytearray()
        self._state = state

    @classmethod
    def open(cls, state: State, timeout: float | None = None) -> "Connection | None":
        """Connect to the daemon's socket. Return None if no daemon is listening."""
        deadline = time.monotonic() + (timeout or _BACKLOG_SECONDS)
        while True:
            try:
                return cls._attempt(state, timeout)
            except (FileNotFoundError, NotADirectoryError):
                return None
            except ConnectionRefusedError:
                from memoryd.system.locks import is_locked  # its imports would slow every command

                # macOS also refuses a connection when the backlog is full. Only a living daemon has the lock.
                if not is_locked(state.lock):
                    return None
            if time.monotonic() < deadline:
                time.sleep(_BACKLOG_POLL_SECONDS)
            elif timeout:
                raise TimeoutError
            else:
                raise MemorydError(
                    f"The daemon takes no connections. Its pid is in {state.lock}: end it with `kill -9`."
                )

    @classmethod
    def _attempt(cls, state: State, timeout: float | None) -> "Connection":
        attempt = socket.socket(socket.AF_UNIX)
        attempt.settimeout(timeout)
        try:
            require_own_folder(os.path.dirname(state.socket))
            attempt.connect(state.socket)
        except BaseException as error:
            attempt.close()
            if isinstance(error, BlockingIOError):  # this is how Linux reports a full backlog
                raise TimeoutError from None
            raise
        return cls(attempt, state)

    def __enter__(self) -> "Connection":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._socket.close()

    def call(self, method: str, params: Json | None = None) -> Json:
        self.send(method, params)
        return self.receive()

    def send(self, method: str, params: Json | None = None, utc_offset: int | None = None) -> None:
        """Send a request, with the caller's offset from UTC. By default that is this process's."""
        if utc_offset is None:
            time.tzset()  # a laptop can change its time zone while a client is running
            utc_offset = time.localtime().tm_gmtoff
        request = {
            "jsonrpc": "2.0",
            "id": 1,
            "method": method,
            "params": params or {},
            "utcOffset": utc_offset,
        }
        try:
            self._socket.sendall(protocol.encode(request))
        except ConnectionError:
            raise self._gone_error() from None

    def answers_within(self, seconds: float) -> bool:
        """Return whether the reply begins, or the daemon goes away, within this time."""
        usual_timeout = self._socket.gettimeout()
        self._socket.settimeout(seconds)
        try:
            self._socket.recv(1, socket.MSG_PEEK)
        except TimeoutError:
            return False
        except ConnectionError:
            pass
        finally:
            self._socket.settimeout(usual_timeout)
        return True

    def receive(self) -> Json:
        """Wait for the reply, and return its result or raise its error."""
        reply = json.loads(self._read_line())
        if failure := reply.get("error"):
            error_class = _ERRORS_BY_CODE.get(failure["code"], MemorydError)
            details = failure.get("data", {})
            raise error_class(failure["message"], fix=details.get("fix"), param=details.get("param"))
        result: Json = reply["result"]
        return result

    def _read_line(self) -> bytearray:
        end = self._unread.find(b"\n")
        while end < 0:
            try:
                chunk = self._socket.recv(65536)
            except ConnectionError:
                raise self._gone_error() from None
            if not chunk:
                raise self._gone_error()
            chunk_start = len(self._unread)
            self._unread += chunk
            end = self._unread.find(b"\n", chunk_start)
        line = self._unread[:end]
        self._unread = self._unread[end + 1 :]
        return line

    def _gone_error(self) -> DaemonGoneError:
        return DaemonGoneError(
            f"The daemon went away before it answered. Try again, and see {self._state.log}."
        )
