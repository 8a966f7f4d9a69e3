"""Remember what the last run found to need no work, so that a night with nothing to do is cheap.

The record holds checksums of contents, and no text or path. It trusts no file time, and it can be deleted.
"""

import contextlib
import hashlib
from datetime import date

from memoryd import __version__
from memoryd.janitor.plan import Plan
from memoryd.system.writes import load_json, save_json
from memoryd.workspace.files import UnreadableNoteError, read_file
from memoryd.workspace.workspace import Workspace


def checksum_of(workspace: Workspace, path: str) -> str:
    """Return a checksum of a file's path and bytes, or "" if it can't be read."""
    try:
        data = read_file(workspace.file(path)).data
    except (OSError, UnreadableNoteError):
        return ""
    return checksum(path, data)


def checksum(path: str, data: bytes) -> str:
    return hashlib.sha256(ascii(path).encode() + data).hexdigest()[:24]


class Settled:
    """What the last run left settled, and what this one does. With no file, nothing counts as settled."""

    def __init__(self, workspace: Workspace, file: str | None) -> None:
        self._workspace = workspace
        self._file = file
        self._settings = checksum(__version__, ascii(workspace.config).encode())
        self._before = {}
        if file and (record := load_json(file)).get("settings") == self._settings:
            self._before = record
        self._now: dict[str, object] = {"settings": self._settings}
        self._abstract_inputs = ""
        self._abstract_paths: list[str] = []

    def plan_of(self, path: str, today: date) -> Plan | None:
        """Return an empty plan for a note that has not changed and has nothing due, or else None."""
        key = checksum_of(self._workspace, path)
        match self._before.get(key):
            case [int(tags), int(until)] if today.toordinal() < until:
                self._now[key] = [tags, until]
                return Plan(tags=tags)
        return None

    def add_note(self, path: str, data: bytes, tags: int, until: date) -> None:
        """Record that the note with these bytes needs no work and no report before the day `until`."""
        self._now[checksum(path, data)] = [tags, until.toordinal()]

    def has_abstracts(self, inputs: str, paths: list[str]) -> bool:
        """Tell whether the abstracts at `paths` are as the last run left them, and had the same inputs."""
        self._abstract_inputs = inputs
        self._abstract_paths = paths
        return self._before.get("abstracts") == self._abstracts_key()

    def add_abstracts(self) -> None:
        """Record that the abstracts are now up to date with the inputs that `has_abstracts` was given."""
        self._now["abstracts"] = self._abstracts_key()

    def save(self) -> None:
        if self._file and self._now != self._before:
            with contextlib.suppress(OSError):  # The next run then only takes longer.
                save_json(self._file, self._now)

    def _abstracts_key(self) -> str:
        # Unlike the notes, these paths don't come from a scan, so a symlink could lead them outside.
        paths = filter(self._workspace.scope.trusts, self._abstract_paths)
        files = [checksum_of(self._workspace, path) for path in paths]
        return checksum(self._abstract_inputs, " ".join(files).encode())
