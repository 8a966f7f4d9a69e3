"""The dates of commits, which serve as the dates of notes that state none.

They are cached beside the index and not in it, because a commit changes them without changing any file.
"""

import contextlib
import json
import time
import zlib
from datetime import date

from memoryd.system.writes import load_json, save_json
from memoryd.workspace.workspace import Workspace


class GitDates:
    """Keeps git's date for each note in `dates`, and caches the dates in a JSON file."""

    def __init__(self, file: str) -> None:
        self._file = file
        self._head = ""
        self.dates: dict[str, date] = {}
        # When each date was read, in nanoseconds. A note that was written after that is newer than its date.
        self.read_at: dict[str, int] = {}
        saved = load_json(file)
        if saved.pop("crc", None) == _crc(saved) and "read_at" in saved:
            self.read_at = saved["read_at"]
            self._head = saved["head"]
            self.dates = {path: date.fromordinal(day) for path, day in saved["dates"].items()}

    def update(self, workspace: Workspace) -> None:
        """Bring the dates up to HEAD. If HEAD has only moved forward, just the new commits are read."""
        git = workspace.git
        suffixes = workspace.scope.suffixes
        head = git.head()
        if head == self._head:
            return
        kept: dict[str, date] = {}
        read: dict[str, date] = {}
        if self._head and git.descends_from(self._head):
            kept = self.dates
            read = git.commit_dates(f"{self._head}..{head}", suffixes)
        elif head:
            read = git.commit_dates(head, suffixes)
        # On a Mac, git stores a name in composed Unicode, whatever the disk has. The latest date must win.
        read = {workspace.scope.spelling(path): day for path, day in reversed(read.items())}
        # Make new dicts, because snapshots still use the old ones.
        self.dates = kept | read
        self.read_at = {path: self.read_at[path] for path in kept} | dict.fromkeys(read, time.time_ns())
        self._head = head
        self._save()

    def _save(self) -> None:
        ordinals = {path: day.toordinal() for path, day in self.dates.items()}
        saved = {"head": self._head, "dates": ordinals, "read_at": self.read_at}
        with contextlib.suppress(OSError):  # The file is only a cache.
            save_json(self._file, saved | {"crc": _crc(saved)})


def _crc(saved: object) -> int:
    """Return the cache's checksum. Without it, a damaged digit would give a wrong date that stays forever."""
    return zlib.crc32(json.dumps(saved).encode())
