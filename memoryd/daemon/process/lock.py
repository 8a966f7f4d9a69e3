"""A lock file makes sure that only one daemon uses a state folder."""

import contextlib
import os

from memoryd.api.errors import MemorydError
from memoryd.system.locks import is_locked, wait_for_lock
from memoryd.system.paths import State


class AlreadyRunningError(MemorydError):
    """Another daemon holds the lock of this workspace."""


class DaemonLock:
    """Locks the state folder until the process ends. The kernel releases the lock even after a crash."""

    def __init__(self, state: State, timeout: float) -> None:
        self._file = state.lock
        descriptor = os.open(state.lock, os.O_RDWR | os.O_CREAT, 0o600)
        # A daemon that is stopping still has the lock but no socket. Only such a daemon is worth waiting for.
        while not wait_for_lock(descriptor, timeout, give_up=lambda: os.path.exists(state.socket)):
            if not is_locked(state.lock):
                continue  # It was only a client, which looked whether a daemon lives.
            pid = os.pread(descriptor, 20, 0).decode(errors="replace").strip()
            raise AlreadyRunningError(
                f"A daemon is already running for {state.root} (pid {pid}). End it with `memoryd stop` first."
            )
        self._file_stat = os.fstat(descriptor)
        os.ftruncate(descriptor, 0)
        with contextlib.suppress(OSError):  # A full disk must not stop the start.
            os.write(descriptor, b"%d\n" % os.getpid())

    @property
    def is_held(self) -> bool:
        """Whether the locked file is still in place. If not, the folder may belong to another daemon."""
        try:
            return os.path.samestat(os.stat(self._file), self._file_stat)
        except (FileNotFoundError, NotADirectoryError):
            return False
        except OSError:
            return True
