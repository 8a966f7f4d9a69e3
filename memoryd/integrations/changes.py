"""Edits to other programs' files. Each is listed, and on a dry run only listed."""

import os
import stat
import tempfile
from typing import NamedTuple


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


def _overwrite(file: str, data: bytes) -> None:
    """Write in place, so that hard links hold. The file grows first, in case the disk is full."""
    with open(file, "r+b", buffering=0) as stream:
        size = stream.seek(0, os.SEEK_END)
        try:
            while stream.tell() < len(data):
                stream.write(data[stream.tell() :])
            os.fsync(stream.fileno())
        except OSError:
            stream.truncate(size)
            raise
    with open(file, "r+b") as stream:
        stream.write(data)
        stream.truncate()
        os.fsync(stream.fileno())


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
        os.makedirs(os.path.dirname(file), exist_ok=True)
        descriptor, scratch = tempfile.mkstemp(dir=os.path.dirname(file), prefix=".memoryd-")
        try:
            with open(descriptor, "wb") as stream:
                stream.write(text.encode(errors="surrogateescape"))
                stream.flush()
                os.fchmod(descriptor, mode if old is None else stat.S_IMODE(os.stat(file).st_mode))
                os.fsync(descriptor)
            if is_hard_linked(file):
                _overwrite(
                    file, text.encode(errors="surrogateescape")
                )  # after a crash, `scratch` has the text
                os.unlink(scratch)
            else:
                os.replace(scratch, file)
        except BaseException:
            os.unlink(scratch)
            raise

    def remove(self, file: str, note: str = "") -> None:
        if os.path.lexists(file) and self.announce("remove", file, note):
            os.unlink(file)
