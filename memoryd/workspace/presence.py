"""Tell a workspace that was emptied from an empty folder in its place, as an unmounted disk leaves one."""

import contextlib
import os
import stat

from memoryd.api.errors import MemorydError
from memoryd.system import writes
from memoryd.system.paths import State


class Presence:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._mark = State(folder).inode
        self._seen: dict[str, int] = {}  # the folder that last held something, to spare searches a listing

    def why_away(self) -> str | None:
        try:
            found = os.stat(self._folder)
        except OSError:
            found = None
        if not found or not stat.S_ISDIR(found.st_mode):
            return f"The workspace {self._folder} is gone. Put the folder back."
        if (identity := {"device": found.st_dev, "inode": found.st_ino}) == self._seen:
            return None
        with contextlib.suppress(OSError), os.scandir(self._folder) as entries:  # a scan says what is wrong
            if any(entries):
                self._seen = identity
            elif writes.load_json(self._mark) not in ({}, identity):
                return (
                    f"The workspace {self._folder} is gone, and an empty folder is in its place. "
                    "Mount its disk, or put the folder back. To begin anew there, run `memoryd init`."
                )
        return None

    def require(self) -> None:
        """A missing root is an error, and never the deletion of every note."""
        if why := self.why_away():
            raise MemorydError(why)

    def record(self) -> None:
        """Leave a mark of which folder the index was made from."""
        if self._seen and writes.load_json(self._mark) != self._seen:
            with contextlib.suppress(OSError):  # a full disk must not fail a refresh that wrote nothing
                writes.save_json(self._mark, self._seen)
