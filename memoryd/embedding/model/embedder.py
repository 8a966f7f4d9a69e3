"""The daemon's end of the model's process."""

import contextlib
import threading
import time
from collections.abc import Sequence
from multiprocessing.connection import Connection

import numpy as np
from numpy.typing import NDArray

from memoryd.api.errors import MemorydError
from memoryd.embedding.model.child import serve
from memoryd.embedding.model.files import Model
from memoryd.system.child import Child

Rows = NDArray[np.float32]

_START_SECONDS = 30
_HUNG_SECONDS = 900  # notes get only the time that nothing else wants
_RETRY = "It will be tried again; `memoryd index` does so now."
_ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1", "ORT_DISABLE_TELEMETRY": "1", "HF_HUB_OFFLINE": "1"}


class _Line:
    """One socket, for one request at a time."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._turn = threading.Lock()
        self._abandoned = False  # its last caller gave up, and that reply is still to come

    @property
    def busy(self) -> bool:
        return self._turn.locked()

    def ask(self, texts: Sequence[str], seconds: float) -> Rows | str:
        """Return the vectors, or an error's message."""
        deadline = time.monotonic() + seconds
        if not self._turn.acquire(timeout=seconds):
            raise TimeoutError
        try:
            if self._abandoned and isinstance(late := self._reply(deadline), str):
                return late
            # A process that failed to start has gone, and has left its reason to be read.
            with contextlib.suppress(ConnectionError):
                self._connection.send(texts)
            return self._reply(deadline)
        finally:
            self._turn.release()

    def _reply(self, deadline: float) -> Rows | str:
        self._abandoned = not self._connection.poll(max(0, deadline - time.monotonic()))
        if self._abandoned:
            raise TimeoutError
        reply: Rows | str = self._connection.recv()
        return reply


class Embedder:
    """One process, from its start to its end. Any thread may call it."""

    def __init__(self, model: Model) -> None:
        self._child = Child(serve, model, sockets=2, environment=_ENVIRONMENT)
        self._queries, self._notes = map(_Line, self._child.connections)
        self.pid = self._child.process.pid
        self.warm = False  # it has answered
        self.used_at = time.monotonic()

    @property
    def running(self) -> bool:
        return self._child.process.poll() is None

    @property
    def idle_seconds(self) -> float:
        """Since it was last wanted. One that has yet to answer is given time to start."""
        quiet = 0 if self._queries.busy else time.monotonic() - self.used_at
        return quiet if self.warm else quiet - _START_SECONDS

    def query(self, text: str, seconds: float) -> Rows:
        """A query's vector. TimeoutError if it takes longer."""
        vector: Rows = self._ask(self._queries, [text], seconds)[0]
        return vector

    def notes(self, texts: Sequence[str]) -> Rows:
        try:
            return self._ask(self._notes, texts, _HUNG_SECONDS)
        except TimeoutError:
            raise MemorydError(
                f"The model's process stopped answering. {_RETRY}", fix="memoryd index"
            ) from None

    def _ask(self, line: _Line, texts: Sequence[str], seconds: float) -> Rows:
        self.used_at = time.monotonic()
        try:
            reply = line.ask(texts, seconds)
        except (EOFError, ConnectionError):
            raise self._ended() from None
        if isinstance(reply, str):
            raise MemorydError(reply)
        self.warm, self.used_at = True, time.monotonic()
        return reply

    def last_words(self) -> MemorydError:
        """Why a process that is no longer running ended."""
        try:
            self.notes([""])
        except MemorydError as error:
            return error
        return self._ended()

    def _ended(self) -> MemorydError:
        self.stop()
        status = self._child.process.returncode
        how = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
        return MemorydError(f"The model's process {how}. {_RETRY}", fix="memoryd index")

    def stop(self) -> None:
        """The process holds nothing that could be lost."""
        self._child.end()
