"""Notice that a workspace is missing, even where an unmounted disk has left an empty folder in its place."""

import contextlib
import os
import stat

from memoryd.api.errors import MemorydError
from memoryd.system import writes
from memoryd.system.paths import State


class Presence:
    """Tells an emptied workspace from another, empty folder at its path, by the device and the inode."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._identity_file = State(folder).inode
        # This identifies the folder that was last seen with something in it, so searches need not list it.
        self._identity: dict[str, int] = {}

    def why_missing(self) -> str | None:
        """Return a message that says why the workspace is missing, or None if it is there."""
        try:
            found = os.stat(self._folder)
        except OSError:
            found = None
        if not found or not stat.S_ISDIR(found.st_mode):
            return f"The workspace {self._folder} is gone. Put the folder back."
        identity = {"device": found.st_dev, "inode": found.st_ino}
        if identity == self._identity:
            return None
        # If the folder can't be listed, the next scan reports that.
        with contextlib.suppress(OSError), os.scandir(self._folder) as entries:
            if any(entries):
                self._identity = identity
            elif writes.load_json(self._identity_file) not in ({}, identity):
                return (
                    f"The workspace {self._folder} is gone, and an empty folder is in its place. "
                    "Mount its disk, or put the folder back. To begin anew there, run `memoryd init`."
                )
        return None

    def require(self) -> None:
        """Raise if the workspace is missing. That must never be taken for the deletion of every note."""
        if why := self.why_missing():
            raise MemorydError(why)

    def record(self) -> None:
        """Store which folder the index was made from."""
        if self._identity and writes.load_json(self._identity_file) != self._identity:
            with contextlib.suppress(OSError):  # a full disk must not fail a refresh that wrote nothing
                writes.save_json(self._identity_file, self._identity)
