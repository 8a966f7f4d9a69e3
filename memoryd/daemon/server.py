"""The socket: a thread for each connection, so that a slow client holds up only itself."""

import contextlib
import logging
import os
import resource
import socket
import struct
import sys
import threading
import time

from memoryd.api.errors import MemorydError, describe
from memoryd.api.protocol import INVALID_REQUEST, MAX_REQUEST_BYTES, encode
from memoryd.daemon.rpc import Dispatch, answer, refusal

log = logging.getLogger(__name__)

_MAX_CONNECTIONS = 512
_STALL_SECONDS = 2
_DRAIN_SECONDS = 2


def peer_uid(connection: socket.socket) -> int:
    if sys.platform == "darwin":
        # SOL_LOCAL, LOCAL_PEERCRED: a struct xucred, which starts with its version and the uid.
        return int(struct.unpack_from("II", connection.getsockopt(0, 1, 76))[1])
    return int(struct.unpack("iII", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[1])


class Server:
    def __init__(self, path: str, dispatch: Dispatch) -> None:
        """Bind `path`. The caller holds the workspace's lock, so a socket that is there is stale."""
        self._path = path
        self._dispatch = dispatch
        self._capacity = _capacity()
        self._open: set[socket.socket] = set()
        self._working: set[socket.socket] = set()
        self._awaited: dict[socket.socket, float] = {}  # since when, the longest first
        self._unanswered = 0
        self._changed = threading.Condition()
        self._last_request = time.monotonic()
        self._closed = False
        self._listener = socket.socket(socket.AF_UNIX)
        try:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(path)
            self._listener.bind(path)
            os.chmod(path, 0o600)
            self._listener.listen(socket.SOMAXCONN)
            self._inode = os.stat(path).st_ino
        except OSError as error:
            raise MemorydError(
                f"Can't listen on {path}: {describe(error)}. Set MEMORYD_HOME to a folder on a local disk."
            ) from error

    @property
    def reachable(self) -> bool:
        """False once the socket has been deleted, or replaced by another daemon's."""
        try:
            return os.stat(self._path).st_ino == self._inode
        except OSError:
            return False

    @property
    def idle_seconds(self) -> float:
        return 0 if self._working else time.monotonic() - self._last_request

    def answers(self, seconds: float) -> bool:
        """Whether a client would get a reply now."""
        with socket.socket(socket.AF_UNIX) as probe:
            probe.settimeout(seconds)
            try:
                probe.connect(self._path)
                probe.sendall(b"{}\n")  # refused at once, with no work done
                return bool(probe.recv(4096))
            except OSError:
                return False

    def start(self) -> None:
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self) -> None:
        """Take no new connections. Open ones get their replies."""
        self._closed = True
        if self.reachable:
            with contextlib.suppress(OSError):  # its disk may have turned read-only
                os.unlink(self._path)

    def drain(self) -> None:
        """Give replies under way a moment to be written."""
        with self._changed:
            self._changed.wait_for(lambda: not self._unanswered, _DRAIN_SECONDS)

    def _accept(self) -> None:
        while not self._closed:
            try:
                connection = self._listener.accept()[0]
            except OSError as error:  # out of descriptors, for now
                _pause(error)
                continue
            self._admit(connection)
            try:
                threading.Thread(target=self._serve, args=[connection], daemon=True).start()
            except RuntimeError as error:  # or of threads
                self._release(connection)
                _pause(error)

    def _admit(self, connection: socket.socket) -> None:
        """Wait for a place. If there is none, the client that has stalled the longest gives up its own."""
        with self._changed:
            while len(self._open) >= self._capacity:
                longest = next(iter(self._awaited), None)
                if longest and time.monotonic() - self._awaited[longest] > _STALL_SECONDS:
                    del self._awaited[longest]
                    with contextlib.suppress(OSError):
                        longest.shutdown(socket.SHUT_RDWR)
                self._changed.wait(0.1)
            self._open.add(connection)

    def _release(self, connection: socket.socket) -> None:
        with self._changed:
            self._open.remove(connection)
            self._awaited.pop(connection, None)
            connection.close()
            self._changed.notify_all()

    def _work(self, connection: socket.socket) -> None:
        with self._changed:
            self._awaited.pop(connection, None)
            self._working.add(connection)

    def _await(self, connection: socket.socket) -> None:
        """From now on it is the client's turn, to read or to write."""
        with self._changed:
            self._working.discard(connection)
            self._awaited[connection] = time.monotonic()

    def _serve(self, connection: socket.socket) -> None:
        try:
            with contextlib.suppress(OSError):  # a client may vanish at any time
                if peer_uid(connection) != os.getuid():
                    log.warning("refused another user's connection")
                else:
                    self._converse(connection)
        finally:
            self._release(connection)

    def _converse(self, connection: socket.socket) -> None:
        self._await(connection)
        with connection.makefile("rb") as lines:
            while line := lines.readline(MAX_REQUEST_BYTES + 1):
                if len(line) > MAX_REQUEST_BYTES:
                    why = "The request is larger than 1 MB. Send less."
                    connection.sendall(encode(refusal(None, INVALID_REQUEST, why)))
                    while line and not line.endswith(b"\n"):
                        line = lines.readline(65536)
                elif line.strip() and not self._reply(connection, line):
                    return

    def _reply(self, connection: socket.socket, line: bytes) -> bool:
        with self._changed:
            self._work(connection)
            self._unanswered += 1
        try:
            chunks, stay = answer(line, self._dispatch)
            for chunk in chunks:
                self._last_request = time.monotonic()
                self._await(connection)
                connection.sendall(chunk)
                self._work(connection)
            self._last_request = time.monotonic()
            self._await(connection)
            return stay
        finally:
            with self._changed:
                self._unanswered -= 1
                if self._closed:
                    self._changed.notify_all()


def _pause(error: Exception) -> None:
    log.warning("accept failed", extra={"error": describe(error)})
    time.sleep(0.5)


def _capacity() -> int:
    """Clients may take half of the descriptors, so that the index always has some. macOS starts at 256."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < 2 * _MAX_CONNECTIONS:
        soft = min(2 * _MAX_CONNECTIONS, hard) if hard >= 0 else 2 * _MAX_CONNECTIONS
        resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))
        return soft // 2
    return _MAX_CONNECTIONS
