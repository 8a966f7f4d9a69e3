"""The claim of one daemon to a state folder."""

import contextlib
import os

from memoryd.api.errors import MemorydError
from memoryd.system.locks import wait_for_lock
from memoryd.system.paths import State


class AlreadyRunningError(MemorydError):
    pass


class Lock:
    """Held until the process ends. The kernel frees it, however that happens."""

    def __init__(self, state: State, timeout: float) -> None:
        self._file = state.lock
        descriptor = os.open(state.lock, os.O_RDWR | os.O_CREAT, 0o600)
        # A daemon that is stopping has no socket, and still has the lock.
        if not wait_for_lock(descriptor, timeout, give_up=lambda: os.path.exists(state.socket)):
            pid = os.pread(descriptor, 20, 0).decode(errors="replace").strip()
            raise AlreadyRunningError(
                f"A daemon is already running for {state.root} (pid {pid}). End it with `memoryd stop` first."
            )
        self._locked = os.fstat(descriptor)
        os.ftruncate(descriptor, 0)
        with contextlib.suppress(OSError):  # a full disk
            os.write(descriptor, b"%d\n" % os.getpid())

    @property
    def held(self) -> bool:
        """False once its file is deleted. Whatever is in the folder then may be another daemon's."""
        try:
            return os.path.samestat(os.stat(self._file), self._locked)
        except (FileNotFoundError, NotADirectoryError):
            return False
        except OSError:
            return True
