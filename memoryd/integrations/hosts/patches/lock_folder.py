"""Take turns with a host that rewrites one of its files while it runs, and locks it by making a folder."""

import contextlib
import os
import time
from collections.abc import Iterator

from memoryd.api.errors import MemorydError

_STALE_SECONDS = 10  # a holder renews the folder's time more often than this
_WAIT_SECONDS = 15


@contextlib.contextmanager
def holding(lock: str) -> Iterator[None]:
    """Hold the lock for the length of the block."""
    taken = _take(lock)
    try:
        yield
    finally:
        if taken:
            with contextlib.suppress(FileNotFoundError):
                os.rmdir(lock)


def _take(lock: str) -> bool:
    """Wait until nobody else holds the lock. Return whether this process has made the folder."""
    deadline = time.monotonic() + _WAIT_SECONDS
    while time.monotonic() < deadline:
        try:
            os.mkdir(lock)
        except FileExistsError:
            if _is_stale(lock):
                return False
            time.sleep(0.05)
        except OSError:  # The host's folder is missing or read-only, so the host is not writing there.
            return False
        else:
            return True
    raise MemorydError(f"No file was changed, because the host holds {lock}. Close it, and try again.")


def _is_stale(lock: str) -> bool:
    """Return whether the lock was left by a host that has died. The host clears such a lock itself."""
    try:
        return time.time() - os.lstat(lock).st_mtime > _STALE_SECONDS
    except FileNotFoundError:
        return False
