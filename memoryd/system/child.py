"""Run a function in a child process, and exchange Python objects with it over sockets.

The child ends when it reads from, or writes to, a parent that has gone, so it never outlives the daemon.

The messages are those of `multiprocessing.connection`, but `subprocess` starts the child. Process pools
don't fit: a fork is unsafe beside threads, and a spawn runs the parent's main module again and keeps a
resource tracker running. A pool also can't read ahead by a number of bytes, or serve two queues at once.
"""

import contextlib
import socket
import struct
import subprocess
import sys
from collections.abc import Callable
from multiprocessing.connection import Connection

_BUFFER_BYTES = 1 << 20  # how far a child may write ahead of its parent


class Child:
    """A process that calls `function(*connections, *arguments)` with its own ends of the sockets.

    With a `timeout`, a send or a receive that makes no progress for that many seconds raises OSError.
    """

    def __init__(
        self,
        function: Callable[..., None],
        *arguments: object,
        sockets: int = 1,
        timeout: int = 0,
        stderr: int | None = None,
    ) -> None:
        pairs = [_connect(timeout) for _ in range(sockets)]
        self.connections = tuple(parent_end for parent_end, _ in pairs)
        child_ends = [child_end for _, child_end in pairs]
        descriptors = [end.fileno() for end in child_ends]
        self.process = subprocess.Popen(
            # -P keeps the working folder off the import path. The function's module is there for `ps`.
            [sys.executable, "-P", "-m", __name__, function.__module__, *map(str, descriptors)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=stderr,
            pass_fds=descriptors,
            process_group=0,  # Ctrl-C is for the parent, which then ends the child
        )
        for end in child_ends:
            end.close()
        with contextlib.suppress(ConnectionError):  # the first receive reports a child that has died
            self.connections[0].send((function, arguments))

    def end(self) -> None:
        """Kill the process. Its sockets close with their last reference, as a thread may be using one."""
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
    connections = [Connection(int(descriptor)) for descriptor in sys.argv[2:]]
    with contextlib.suppress(EOFError, ConnectionError):  # the parent has gone
        function, arguments = connections[0].recv()
        function(*connections, *arguments)


if __name__ == "__main__":
    _main()
