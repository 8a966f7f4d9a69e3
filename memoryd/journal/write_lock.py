"""Let the daemons of one machine take turns at writing a workspace's notes.

The lock only saves them from planning a change twice. Safety cannot depend on it: a sync tool takes no lock.
"""

import contextlib
import os
import time

from memoryd.system.locks import try_lock, wait_for_lock

_TIMEOUT_SECONDS = 5
_BACKOFF_SECONDS = 60  # the time with no waiting after a timeout, so a frozen holder can't delay every write


class WriteLock:
    """Holds a re-entrant `flock` on the root folder, for one thread. It needs no file in the workspace."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._depth = 0
        self._descriptor: int | None = None
        self._no_wait_until = 0.0

    def __enter__(self) -> None:
        if not self._depth:
            self._acquire()
        self._depth += 1

    def __exit__(self, *_: object) -> None:
        self._depth -= 1
        if not self._depth and self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None

    def _acquire(self) -> None:
        """Take the lock if that is possible within the timeout. Otherwise go on without it."""
        with contextlib.suppress(OSError):  # some network disks can't lock a folder
            self._descriptor = os.open(self._root, os.O_RDONLY | os.O_DIRECTORY)
            if try_lock(self._descriptor) or time.monotonic() < self._no_wait_until:
                return
            if not wait_for_lock(self._descriptor, _TIMEOUT_SECONDS):
                self._no_wait_until = time.monotonic() + _BACKOFF_SECONDS
