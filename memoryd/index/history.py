"""Git's dates for notes that carry none.

They are kept beside the index and not in it, since a commit changes them and touches no file.
"""

import contextlib
import json
import zlib
from datetime import date

from memoryd.system.writes import load_json, save_json
from memoryd.workspace.workspace import Workspace


class History:
    def __init__(self, file: str) -> None:
        self._file = file
        self._head = ""
        self.dates: dict[str, date] = {}
        saved = load_json(file)
        if saved.pop("crc", None) == _crc(saved):
            self._head = saved["head"]
            self.dates = {path: date.fromordinal(day) for path, day in saved["dates"].items()}

    def update(self, workspace: Workspace) -> None:
        git, suffixes = workspace.git, workspace.scope.suffixes
        head = git.head()
        if head == self._head:
            return
        if self._head and git.descends_from(self._head):
            self.dates = self.dates | git.commit_dates(f"{self._head}..{head}", suffixes)
        else:
            self.dates = git.commit_dates(head, suffixes) if head else {}
        self._head = head
        saved = {"head": head, "dates": {path: day.toordinal() for path, day in self.dates.items()}}
        with contextlib.suppress(OSError):  # only a cache
            save_json(self._file, saved | {"crc": _crc(saved)})


def _crc(saved: object) -> int:
    """A changed digit leaves the JSON valid, and a date wrong for good."""
    return zlib.crc32(json.dumps(saved).encode())
