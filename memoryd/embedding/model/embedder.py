"""Send requests from a daemon to the model's process."""

import contextlib
import os
import socket
import threading
import time
from collections.abc import Sequence
from multiprocessing.connection import Connection

import numpy as np
from numpy.typing import NDArray

from memoryd.api.errors import MemorydError
from memoryd.embedding.model.files import Model
from memoryd.embedding.model.process import ProcessGoneError, SharedProcess
from memoryd.embedding.model.server import Kind, Reply

Rows = NDArray[np.float32]

_START_SECONDS = 30
_NOTES_TIMEOUT_SECONDS = 900  # This is long because notes are embedded at the lowest priority.
_RETRY_ADVICE = "It will be tried again; `memoryd index` does so now."


class _Channel:
    """Sends requests over one socket, one request at a time."""

    def __init__(self, end: socket.socket, kind: Kind) -> None:
        # This copy closes with its last reference, as a thread may be using it when the embedder stops.
        self._connection = Connection(os.dup(end.fileno()))
        self._kind = kind
        self._lock = threading.Lock()
        self._reply_overdue = False  # The last caller timed out, and its reply has not been read.

    @property
    def busy(self) -> bool:
        return self._lock.locked()

    def request(self, texts: Sequence[str], timeout: float) -> Reply:
        """Return the vectors, or an error's message. Raise TimeoutError after `timeout` seconds."""
        deadline = time.monotonic() + timeout
        if not self._lock.acquire(timeout=timeout):
            raise TimeoutError
        try:
            if self._reply_overdue:
                # Late vectors are dropped, but a late error applies to this request too.
                late_reply = self._receive(deadline)
                if isinstance(late_reply, str):
                    return late_reply
            # If the process failed to start, it has exited, but its error message can still be read.
            with contextlib.suppress(ConnectionError):
                self._connection.send((self._kind, texts))
            return self._receive(deadline)
        finally:
            self._lock.release()

    def _receive(self, deadline: float) -> Reply:
        seconds_left = max(0, deadline - time.monotonic())
        self._reply_overdue = not self._connection.poll(seconds_left)
        if self._reply_overdue:
            raise TimeoutError
        reply: Reply = self._connection.recv()
        return reply


class Embedder:
    """Gets vectors from a model's process, which it starts if none is running. Any thread may call it."""

    def __init__(self, model: Model) -> None:
        self._process = SharedProcess(model)
        queries, notes = self._process.sockets
        self._queries = _Channel(queries, "query")
        self._notes = _Channel(notes, "note")
        self.pid = self._process.pid
        self.warm = False  # This becomes true once the process has answered.
        self.used_at = time.monotonic()

    @property
    def running(self) -> bool:
        return self._process.is_running

    @property
    def idle_seconds(self) -> float:
        """The time since the last use. A process that has not answered yet gets extra time to start."""
        idle = 0.0
        if not self._queries.busy:
            idle = time.monotonic() - self.used_at
        if not self.warm:
            idle -= _START_SECONDS
        return idle

    def embed_query(self, text: str, timeout: float) -> Rows:
        """Return the vector of a query. Raise TimeoutError after `timeout` seconds."""
        vector: Rows = self._request(self._queries, [text], timeout)[0]
        return vector

    def embed_notes(self, texts: Sequence[str]) -> Rows:
        """Return a vector for each of these texts from notes."""
        try:
            return self._request(self._notes, texts, _NOTES_TIMEOUT_SECONDS)
        except TimeoutError:
            self.end_process()  # Or the next try would join the same process.
            message = f"The model's process stopped answering. {_RETRY_ADVICE}"
            raise MemorydError(message, fix="memoryd index") from None

    def _request(self, channel: _Channel, texts: Sequence[str], timeout: float) -> Rows:
        self.used_at = time.monotonic()
        try:
            reply = channel.request(texts, timeout)
        except TimeoutError:
            raise
        except (EOFError, OSError):
            raise self._describe_exit() from None
        if isinstance(reply, str):
            raise MemorydError(reply)
        self.warm = True
        self.used_at = time.monotonic()
        return np.array(reply, np.float32)

    def exit_error(self) -> MemorydError:
        """Return an error that says why the process ended. Call this only when it is no longer running."""
        try:
            self.embed_notes([""])  # This reads the error message that the process left, if there is one.
        except MemorydError as error:
            return error
        return self._describe_exit()

    def _describe_exit(self) -> MemorydError:
        status = self._process.crash_status()
        if status is None:
            return ProcessGoneError(f"The model's process has ended. {_RETRY_ADVICE}", fix="memoryd index")
        how = f"ended with status {status}"
        if status < 0:
            how = f"was killed by signal {-status}"
        return MemorydError(f"The model's process {how}. {_RETRY_ADVICE}", fix="memoryd index")

    def end_process(self) -> None:
        """End the process at once, for all its users. It holds nothing that could be lost."""
        self._process.end()

    def stop(self) -> None:
        """Leave the process, and end it if nobody else uses it."""
        self._process.leave()
