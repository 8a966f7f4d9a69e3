"""Describe a change to one note as plain data, and check that the note may be changed."""

import os
import stat
from dataclasses import dataclass

from memoryd.api.errors import MemorydError
from memoryd.notes.formats.conflicts import find_conflicts
from memoryd.system import writes
from memoryd.system.paths import IGNORED_ARCHIVE, is_within
from memoryd.text.decode import Decoded
from memoryd.workspace.workspace import Workspace


@dataclass(frozen=True)
class ArchiveCopy:
    """An archive entry that must be durable before `text` leaves the note. The entry may exist already."""

    path: str
    data: bytes
    text: str


@dataclass(frozen=True)
class Rewrite:
    """A change that replaces one note's bytes, and writes or removes the archive entries that go with it."""

    path: str
    before: bytes | None  # None if the note is new
    after: bytes | None  # None if the note is to be deleted
    copies: tuple[ArchiveCopy, ...] = ()
    removes: tuple[str, ...] = ()  # archive entries to remove once the note is durable
    like: str | None = None  # the path of the file whose mode a new note gets
    may_have_grown: bool = True  # whether lines that another writer has appended can be carried over


class ChangedMeanwhileError(MemorydError):
    """Another writer changed the note after it was read, so the change must be planned again."""

    def __init__(self, path: str) -> None:
        super().__init__(
            f"{path} changed while memoryd was about to write it, and was left alone. Try again."
        )


def prepare_archive(workspace: Workspace, entry_path: str) -> None:
    """If the entry must stay out of git, make git ignore its folder. Call this before writing it."""
    if not is_within(entry_path, IGNORED_ARCHIVE):
        return
    if os.path.islink(workspace.file(IGNORED_ARCHIVE)):
        raise MemorydError(
            f"{IGNORED_ARCHIVE} is a symlink, so its files may not stay out of git. Remove it."
        )
    writes.make_ignored_folder(workspace.file(IGNORED_ARCHIVE))


def why_unchangeable(
    workspace: Workspace, path: str, decoded: Decoded, replacing: bool = False
) -> str | None:
    """Return the reason why an existing note must not be changed, or None if it may be.

    Conflict markers are no reason when the caller is `replacing` the whole text.
    """
    file = os.path.realpath(workspace.file(path))
    found = os.stat(file)
    if decoded.doubt:
        return f"{decoded.doubt}; save it as UTF-8, with LF or CRLF line ends"
    if not replacing and find_conflicts(decoded.text):
        return "the file has conflict markers"
    # Check the mode too, because os.access lets the root user write anything.
    if not found.st_mode & stat.S_IWUSR or not os.access(file, os.W_OK):
        return "the file is read-only"
    if not os.access(os.path.dirname(file), os.W_OK):
        return "its folder is read-only"
    if found.st_nlink > 1:
        return "the file has hard links, which a safe write would break"
    return None
