"""Edits to other programs' files. Each is listed, and on a dry run only listed."""

import os
from typing import NamedTuple

from memoryd.system import writes


class Change(NamedTuple):
    action: str  # create, update, move or remove; or keep, for what was left on purpose
    path: str
    note: str = ""


def read(file: str) -> str | None:
    """None if it isn't there. Written back, the text gives the same bytes, whatever they were."""
    try:
        with open(file, "rb") as stream:
            return stream.read().decode(errors="surrogateescape")
    except (FileNotFoundError, NotADirectoryError):
        return None


def is_hard_linked(file: str) -> bool:
    return os.path.isfile(file) and os.stat(file).st_nlink > 1


class Edits:
    def __init__(self, dry_run: bool = False) -> None:
        self.dry_run = dry_run
        self.changes: list[Change] = []

    def announce(self, action: str, path: str, note: str = "") -> bool:
        """List a change. True if it is to be made."""
        self.changes.append(Change(action, path, note))
        return not self.dry_run

    def write(self, file: str, text: str, note: str = "", mode: int = 0o644) -> None:
        """Replace the file in one step, if it differs. It keeps its mode, and its symlinks and hard links."""
        old = read(file)
        if old == text or not self.announce("create" if old is None else "update", file, note):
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
        if os.path.lexists(file) and self.announce("remove", file, note):
            os.unlink(file)
