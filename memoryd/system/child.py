"""Run a function in a child process, and exchange Python objects with it over a socket.

The child ends when it reads from, or writes to, a parent that has gone, so it never outlives the daemon.

The messages are those of `multiprocessing.connection`, but `subprocess` starts the child. Process pools
don't fit: a fork is unsafe beside threads, and a spawn runs the parent's main module again and keeps a
resource tracker running. A pool also can't read ahead by a number of bytes.
"""

import contextlib
import socket
import struct
import subprocess
import sys
from collections.abc import Callable
from multiprocessing.connection import Connection

_BUFFER_BYTES = 1 << 21  # how far a child may write ahead of its parent


class Child:
    """A process that calls `function(connection, *arguments)` with its own end of the socket.

    With a `timeout`, a send or a receive that makes no progress for that many seconds raises OSError.
    """

    def __init__(
        self,
        function: Callable[..., None],
        *arguments: object,
        timeout: int = 0,
        stderr: int | None = None,
    ) -> None:
        self.connection, child_end = _connect(timeout)
        self.process = subprocess.Popen(
            # -P keeps the working folder off the import path. The function's module is there for `ps`.
            [sys.executable, "-P", "-m", __name__, function.__module__, str(child_end.fileno())],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=stderr,
            pass_fds=[child_end.fileno()],
            process_group=0,  # Ctrl-C is for the parent, which then ends the child
        )
        child_end.close()
        with contextlib.suppress(ConnectionError):  # the first receive reports a child that has died
            self.connection.send((function, arguments))

    def end(self) -> None:
        """Kill the process. Its socket closes with its last reference, as a thread may be using it."""
        self.process.kill()
        self.process.wait()


def _connect(timeout: int) -> tuple[Connection, Connection]:
    """Return the parent's end and the child's end of a new socket."""
    ours, theirs = socket.socketpair()
    # Connection.poll is not enough: a child can stall in the middle of a message.
    for option in (socket.SO_RCVTIMEO, socket.SO_SNDTIMEO):
        ours.setsockopt(socket.SOL_SOCKET, option, struct.pack("ll", timeout, 0))
    with contextlib.suppress(OSError):  # the system may not allow so much
        theirs.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _BUFFER_BYTES)
    return Connection(ours.detach()), Connection(theirs.detach())


def _main() -> None:
    connection = Connection(int(sys.argv[2]))
    with contextlib.suppress(EOFError, ConnectionError):  # the parent has gone
        function, arguments = connection.recv()
        function(connection, *arguments)


if __name__ == "__main__":
    _main()
