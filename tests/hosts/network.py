"""A network namespace that has only loopback, so that a host can reach the mock model and nothing else.

A socket stays in the namespace where it was made. So this file, run as a program in the new namespace, makes
the model's socket and passes it to the test, which serves it from outside.
"""

import fcntl
import os
import shutil
import socket
import struct
import subprocess
import sys

_SIOCSIFFLAGS = 0x8914
_IFF_UP = 0x1
_START_SECONDS = 60


class NoNamespaceError(Exception):
    """This machine can't make a network namespace."""


class Network:
    """Holds a namespace until `close`. `listener` listens in it, and `prefix` runs a command in it."""

    def __init__(self):
        if not (shutil.which("unshare") and shutil.which("nsenter")):
            raise NoNamespaceError("it needs Linux, with `unshare` and `nsenter` from util-linux")
        create = ["unshare", "--net"]
        enter = [shutil.which("nsenter"), "--net"]
        if os.geteuid() != 0:
            create += ["--map-current-user", "--keep-caps"]
            enter += ["--user", "--preserve-credentials"]
        self._channel, theirs = socket.socketpair()
        with theirs:
            self._holder = subprocess.Popen(
                [*create, sys.executable, "-I", __file__], stdin=theirs, stderr=subprocess.PIPE, text=True
            )
        self._channel.settimeout(_START_SECONDS)
        _, descriptors, _, _ = socket.recv_fds(self._channel, 1, 1)
        if not descriptors:
            raise NoNamespaceError(f"it needs root, or user namespaces ({self.close().strip()})")
        self.listener = socket.socket(fileno=descriptors[0])
        self.prefix = [*enter, f"--target={self._holder.pid}"]

    def close(self):
        """End the process that holds the namespace, and return its error output."""
        self._channel.close()
        return self._holder.communicate(timeout=_START_SECONDS)[1]


def _hold_namespace():
    channel = socket.socket(fileno=sys.stdin.fileno())
    with socket.socket() as control:  # This is `ip link set lo up`, which many containers lack.
        fcntl.ioctl(control, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        socket.send_fds(channel, [b"."], [listener.fileno()])
    channel.recv(1)  # This returns when the test closes its end, or dies.


if __name__ == "__main__":
    _hold_namespace()
