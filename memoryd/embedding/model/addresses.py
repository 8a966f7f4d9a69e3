"""Name and lock the files through which daemons find a model's process. They hold no text and no vector."""

import contextlib
import fcntl
import glob
import os
from collections.abc import Iterator

from memoryd.api.errors import MemorydError
from memoryd.system import writes
from memoryd.system.locks import wait_for_lock
from memoryd.system.paths import require_own_folder, socket_path, state_home

_LOCK_SECONDS = 5


def sockets_folder() -> str:
    """Return the folder for these files. It is beside the state folders of the workspaces."""
    return os.path.join(os.path.dirname(state_home()), "embedding")


class Address:
    """Names the files of one process."""

    def __init__(self, name: str) -> None:
        stem = os.path.join(sockets_folder(), name)
        self.pid_file = f"{stem}.pid"
        self.users_file = f"{stem}.users"
        self.socket = socket_path(f"{stem}.socket", owner=stem)

    def create_socket_folder(self) -> None:
        _create_private(os.path.dirname(self.socket))

    def remove(self) -> None:
        """Remove the files. The pid file goes last, because the others are found through it."""
        for file in (self.socket, self.users_file, self.pid_file):
            writes.remove(file)


def all_addresses() -> list[Address]:
    """Return the address of every process that runs, or that has left its files behind."""
    return [Address(name.removesuffix(".pid")) for name in glob.glob("*.pid", root_dir=sockets_folder())]


def create_folder() -> None:
    """Create the folder, but not its parent: a daemon must not bring back a state folder that was deleted."""
    _create_private(sockets_folder())


def _create_private(folder: str) -> None:
    writes.remove_if_file(folder)
    with contextlib.suppress(FileExistsError):
        os.mkdir(folder, 0o700)
    require_own_folder(folder)
    os.chmod(folder, 0o700)


@contextlib.contextmanager
def folder_lock() -> Iterator[None]:
    """Hold the lock under which processes are joined, started and ended."""
    descriptor = os.open(sockets_folder(), os.O_RDONLY)
    try:
        if not wait_for_lock(descriptor, _LOCK_SECONDS):
            raise MemorydError(
                f"Another daemon holds the lock on {sockets_folder()}, and may be stuck. "
                "`memoryd status --all` lists the daemons."
            )
        yield
    finally:
        fcntl.flock(descriptor, fcntl.LOCK_UN)  # A child that is just being started may have a copy of it.
        os.close(descriptor)
