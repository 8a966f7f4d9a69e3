"""Serve the Unix socket. Each connection has a thread of its own, so a slow client delays only itself."""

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
from memoryd.daemon.transport.rpc import Dispatch, error_response, reply_to

log = logging.getLogger(__name__)

_MAX_CONNECTIONS = 512
_STALLED_AFTER_SECONDS = 2
_DRAIN_SECONDS = 2

# Python's socket module lacks these names of macOS.
_SOL_LOCAL = 0
_LOCAL_PEERCRED = 1
_XUCRED_BYTES = 76


def peer_uid(connection: socket.socket) -> int:
    """Return the user id of the process at the other end of a connection."""
    if sys.platform == "darwin":
        xucred = connection.getsockopt(_SOL_LOCAL, _LOCAL_PEERCRED, _XUCRED_BYTES)
        _version, uid = struct.unpack_from("II", xucred)
    else:
        ucred = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("iII"))
        _pid, uid, _gid = struct.unpack("iII", ucred)
    return int(uid)


class Server:
    """Accepts connections from the daemon's own user, and passes their requests to `dispatch`."""

    def __init__(self, path: str, dispatch: Dispatch) -> None:
        """Bind `path`. The caller holds the workspace's lock, so a socket that is there is stale."""
        self._path = path
        self._dispatch = dispatch
        self._capacity = _capacity()
        self._open: set[socket.socket] = set()
        self._busy: set[socket.socket] = set()  # the connections whose request is being carried out
        # The connections on which we wait for the client to read or write. The longest wait comes first.
        self._waiting_since: dict[socket.socket, float] = {}
        self._replies_under_way = 0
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
    def is_reachable(self) -> bool:
        """Whether the socket's file is still ours. It may be deleted, or replaced by another daemon."""
        try:
            return os.stat(self._path).st_ino == self._inode
        except OSError:
            return False

    @property
    def idle_seconds(self) -> float:
        """The time since the last request was answered, or 0 while one is being carried out."""
        if self._busy:
            return 0
        return time.monotonic() - self._last_request

    def responds_within(self, seconds: float) -> bool:
        """Connect as a client would, and return whether a reply comes within `seconds`."""
        with socket.socket(socket.AF_UNIX) as probe:
            probe.settimeout(seconds)
            try:
                probe.connect(self._path)
                probe.sendall(b"{}\n")  # This invalid request gets an error at once, and costs no work.
                return bool(probe.recv(4096))
            except OSError:
                return False

    def start(self) -> None:
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self) -> None:
        """Take no new connections. Open ones get their replies."""
        self._closed = True
        if self.is_reachable:
            with contextlib.suppress(OSError):  # its disk may have turned read-only
                os.unlink(self._path)

    def drain(self) -> None:
        """Give replies under way a moment to be written."""
        with self._changed:
            self._changed.wait_for(lambda: not self._replies_under_way, _DRAIN_SECONDS)

    def _accept(self) -> None:
        while not self._closed:
            try:
                connection = self._listener.accept()[0]
            except OSError as error:  # The process is out of file descriptors, for now.
                _back_off(error)
                continue
            self._admit(connection)
            try:
                threading.Thread(target=self._serve, args=[connection], daemon=True).start()
            except RuntimeError as error:  # The process is out of threads, for now.
                self._release(connection)
                _back_off(error)

    def _admit(self, connection: socket.socket) -> None:
        """Wait until there is room for one more connection, and count this one as open."""
        with self._changed:
            while len(self._open) >= self._capacity:
                self._drop_stalled_client()
                self._changed.wait(0.1)
            self._open.add(connection)

    def _drop_stalled_client(self) -> None:
        """Disconnect the client that has kept us waiting longest, if it has stalled. Hold `_changed`."""
        oldest = next(iter(self._waiting_since), None)
        if oldest and time.monotonic() - self._waiting_since[oldest] > _STALLED_AFTER_SECONDS:
            del self._waiting_since[oldest]
            with contextlib.suppress(OSError):
                oldest.shutdown(socket.SHUT_RDWR)

    def _release(self, connection: socket.socket) -> None:
        with self._changed:
            self._open.remove(connection)
            self._waiting_since.pop(connection, None)
            connection.close()
            self._changed.notify_all()

    def _mark_working(self, connection: socket.socket) -> None:
        """Record that it is the daemon's turn. The connection is not dropped while the daemon works."""
        with self._changed:
            self._waiting_since.pop(connection, None)
            self._busy.add(connection)

    def _mark_waiting(self, connection: socket.socket) -> None:
        """Record that it is now the client's turn to read or to write."""
        with self._changed:
            self._busy.discard(connection)
            self._waiting_since[connection] = time.monotonic()

    def _serve(self, connection: socket.socket) -> None:
        try:
            with contextlib.suppress(OSError):  # a client may vanish at any time
                if peer_uid(connection) != os.getuid():
                    log.warning("refused another user's connection")
                else:
                    self._read_requests(connection)
        finally:
            self._release(connection)

    def _read_requests(self, connection: socket.socket) -> None:
        """Reply to each line, until the client disconnects or a reply ends the connection."""
        self._mark_waiting(connection)
        with connection.makefile("rb") as lines:
            while line := lines.readline(MAX_REQUEST_BYTES + 1):
                if len(line) > MAX_REQUEST_BYTES:
                    message = "The request is larger than 1 MB. Send less."
                    connection.sendall(encode(error_response(None, INVALID_REQUEST, message)))
                    while line and not line.endswith(b"\n"):  # Skip the rest of the line.
                        line = lines.readline(65536)
                elif line.strip():
                    keep_open = self._reply(connection, line)
                    if not keep_open:
                        return

    def _reply(self, connection: socket.socket, line: bytes) -> bool:
        """Carry out a line's requests and send the reply. Return whether to keep the connection open."""
        with self._changed:
            self._mark_working(connection)
            self._replies_under_way += 1
        try:
            reply = reply_to(line, self._dispatch)
            for chunk in reply.chunks:
                self._last_request = time.monotonic()
                self._mark_waiting(connection)
                connection.sendall(chunk)
                self._mark_working(connection)
            self._last_request = time.monotonic()
            self._mark_waiting(connection)
            return reply.keep_open
        finally:
            with self._changed:
                self._replies_under_way -= 1
                if self._closed:
                    self._changed.notify_all()


def _back_off(error: Exception) -> None:
    log.warning("accept failed", extra={"error": describe(error)})
    time.sleep(0.5)


def _capacity() -> int:
    """Return how many connections may be open, after raising the limit on open files if it is low.

    Clients may take half of the descriptors, so that the index always has some. macOS starts with 256.
    """
    wanted = 2 * _MAX_CONNECTIONS
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft < 0 or soft >= wanted:  # A negative number means that there is no limit.
        return _MAX_CONNECTIONS
    soft = wanted
    if hard >= 0:
        soft = min(wanted, hard)
    resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))
    return soft // 2
