"""Edit other programs' files, and list each edit. A dry run lists the edits and makes none."""

import os
from typing import Literal, NamedTuple

from memoryd.system import writes

# "keep" lists something that was left in place on purpose.
Action = Literal["create", "update", "move", "remove", "keep"]


class Change(NamedTuple):
    """This is one edit, as `connect` and `disconnect` report it to the user."""

    action: Action
    path: str
    note: str = ""


def read(file: str) -> str | None:
    """Return the file's text, or None if there is no such file.

    `Edits.write` turns the text back into the same bytes, even if they were not UTF-8.
    """
    try:
        with open(file, "rb") as stream:
            return stream.read().decode(errors="surrogateescape")
    except (FileNotFoundError, NotADirectoryError):
        return None


def is_hard_linked(file: str) -> bool:
    return os.path.isfile(file) and os.stat(file).st_nlink > 1


class Edits:
    """This makes the edits of one command, and lists them in `changes`."""

    def __init__(self, dry_run: bool = False) -> None:
        self.dry_run = dry_run
        self.changes: list[Change] = []

    def record(self, action: Action, path: str, note: str = "") -> bool:
        """List a change, and return whether the caller should make it: False on a dry run."""
        self.changes.append(Change(action, path, note))
        return not self.dry_run

    def write(self, file: str, text: str, note: str = "", mode: int = 0o644) -> None:
        """Give the file this text, unless it has it already.

        A new file gets `mode`. An existing file keeps its mode, its symlinks and its hard links. It is
        replaced atomically, unless it has hard links, which only a write in place can keep.
        """
        old = read(file)
        if old == text:
            return
        action: Action = "update"
        if old is None:
            action = "create"
        if not self.record(action, file, note):
            return
        file = os.path.realpath(file)
        data = text.encode(errors="surrogateescape")
        if old is None:
            writes.make_folders(os.path.dirname(file))
            writes.replace(file, data, mode=mode)
        elif is_hard_linked(file):
            writes.overwrite(file, data)
        else:
            writes.replace(file, data, like=file)

    def remove(self, file: str, note: str = "") -> None:
        """Remove the file, if it exists."""
        if os.path.lexists(file) and self.record("remove", file, note):
            os.unlink(file)
