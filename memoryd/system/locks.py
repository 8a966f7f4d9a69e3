"""Exclusive file locks. The kernel frees one when its file is closed or its process ends."""

import contextlib
import fcntl
import time
from collections.abc import Callable, Iterator

_POLL_SECONDS = 0.002


@contextlib.contextmanager
def locked(file: str) -> Iterator[None]:
    """Create the lock file and hold its lock. This waits for as long as another process holds it."""
    with open(file, "w") as stream:
        fcntl.flock(stream, fcntl.LOCK_EX)
        yield


def try_lock(descriptor: int) -> bool:
    """Lock an open file or folder without waiting. Return False if someone else holds the lock."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def is_locked(file: str) -> bool:
    """Tell whether a process holds the file's exclusive lock. Finding out takes a shared one for a moment."""
    try:
        with open(file, "rb") as stream:
            fcntl.flock(stream, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def wait_for_lock(descriptor: int, timeout: float, give_up: Callable[[], bool] = lambda: False) -> bool:
    """Lock an open file or folder. Return False after `timeout` seconds, or once `give_up` returns True."""
    deadline = time.monotonic() + timeout
    while not try_lock(descriptor):
        if time.monotonic() >= deadline or give_up():
            return False
        time.sleep(_POLL_SECONDS)
    return True
