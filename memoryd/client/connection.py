"""One connection to a daemon."""

import _socket as socket  # `socket` itself would add a tenth to every command
import json
import os
import time

from memoryd.api import protocol
from memoryd.api.errors import MemorydError, StoppingError, UsageError
from memoryd.api.protocol import Json
from memoryd.system.paths import State, require_own

_ERRORS = {UsageError.code: UsageError, StoppingError.code: StoppingError}


class DaemonGoneError(MemorydError):
    """The connection ended before the reply came."""


class Connection:
    def __init__(self, connected: socket.socket, state: State) -> None:
        self._socket = connected
        self._unread = bytearray()
        self._state = state

    @classmethod
    def open(cls, state: State, timeout: float | None = None) -> "Connection | None":
        """None if no daemon is listening."""
        attempt = socket.socket(socket.AF_UNIX)
        attempt.settimeout(timeout)
        try:
            require_own(os.path.dirname(state.socket))
            attempt.connect(state.socket)
        except BaseException as error:
            attempt.close()
            if isinstance(error, FileNotFoundError | ConnectionRefusedError | NotADirectoryError):
                return None
            if isinstance(error, BlockingIOError):  # so many are waiting that it takes no more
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

    def send(self, method: str, params: Json | None = None) -> None:
        time.tzset()  # a laptop changes zone under a long-lived client
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params or {}}
        try:
            self._socket.sendall(protocol.encode(request | {"utcOffset": time.localtime().tm_gmtoff}))
        except ConnectionError:
            raise self._gone() from None

    def answers_within(self, seconds: float) -> bool:
        """Whether the reply has begun, or the daemon has gone, within this time."""
        before = self._socket.gettimeout()
        self._socket.settimeout(seconds)
        try:
            self._socket.recv(1, socket.MSG_PEEK)
        except TimeoutError:
            return False
        except ConnectionError:
            pass
        finally:
            self._socket.settimeout(before)
        return True

    def receive(self) -> Json:
        reply = json.loads(self._line())
        if refusal := reply.get("error"):
            error = _ERRORS.get(refusal["code"], MemorydError)(refusal["message"])
            error.fix = refusal.get("data", {}).get("fix")
            raise error
        result: Json = reply["result"]
        return result

    def _line(self) -> bytearray:
        searched = 0
        while (end := self._unread.find(b"\n", searched)) < 0:
            searched = len(self._unread)
            try:
                self._unread += self._socket.recv(65536)
            except ConnectionError:
                raise self._gone() from None
            if len(self._unread) == searched:
                raise self._gone()
        line, self._unread = self._unread[:end], self._unread[end + 1 :]
        return line

    def _gone(self) -> DaemonGoneError:
        return DaemonGoneError(
            f"The daemon went away before it answered. Try again, and see {self._state.log}."
        )
