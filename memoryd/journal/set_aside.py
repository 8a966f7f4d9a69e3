"""The one way in which an entry leaves the archive.

An entry is removed only while its text is durably in a note. A moment later, a stale editor or another
janitor may take the text out of that note. So a copy of the entry is set aside in the workspace first, out of
git's sight, and any daemon puts it back if the text is then neither in the note nor in the archive.

A copy is one line of JSON, followed by the entry's bytes.
"""

import contextlib
import json
import os
import secrets
import time
from collections import Counter
from collections.abc import Collection
from dataclasses import asdict, dataclass
from functools import cached_property

from memoryd.api.errors import MemorydError
from memoryd.api.validate import build
from memoryd.journal.rewrite import prepare_archive
from memoryd.notes.tags import without_tags
from memoryd.system import writes
from memoryd.system.paths import ARCHIVE_FOLDER, OWN_FOLDER, is_within
from memoryd.workspace.areas import is_archive_entry
from memoryd.workspace.files import UnreadableNoteError, archive_files, read_file, read_text
from memoryd.workspace.workspace import Workspace

_FORMAT = 1
_FOLDER = f"{OWN_FOLDER}/set-aside"
_SUFFIX = ".entry"
_KEEP_SECONDS = 30 * 86400  # an editor's window can stay open for weeks


@dataclass(frozen=True)
class _Header:
    format: int
    entry: str  # both paths are from the root
    note: str
    lines: tuple[str, ...]  # of the item, in order
    counts: tuple[int, ...]  # how often the note had each of them, since other items may have equal lines

    def is_in(self, note: Counter[str]) -> bool:
        """Whether the note has the item's first line and most of the others. A small edit is no loss."""
        lacking = [note[line] < count for line, count in zip(self.lines, self.counts, strict=True)]
        return not any(lacking[:1]) and 2 * sum(lacking) <= len(lacking)


def lines_of(text: str) -> Counter[str]:
    """A text's lines in order, without what a restore may change: tags, indentation and line ends."""
    return Counter(filter(None, (" ".join(without_tags(line).split()) for line in text.split("\n"))))


def lines_in(file: str) -> Counter[str]:
    try:
        return lines_of(read_text(file).text)
    except (FileNotFoundError, NotADirectoryError, UnreadableNoteError):
        return Counter()


def _is_usable(root: str) -> bool:
    """False if a repository has put a file or a symlink in the folder's place."""
    folders = (f"{root}/{OWN_FOLDER}", f"{root}/{_FOLDER}")
    return not any(os.path.islink(folder) or os.path.isfile(folder) for folder in folders)


def remove_entry(root: str, entry: str, note: str, lines: Collection[str]) -> None:
    """Remove the file `entry` if the file `note` has all its `lines`. Otherwise it stays."""
    data, present = writes.read_if_there(entry), lines_in(note)
    if data is None or not lines or not present.keys() >= set(lines) or not _is_usable(root):
        return
    writes.sync_file(note)
    in_archive = os.path.relpath(entry, os.path.realpath(f"{root}/{ARCHIVE_FOLDER}"))
    counts = tuple(present[line] for line in lines)
    header = _Header(
        _FORMAT, f"{ARCHIVE_FOLDER}/{in_archive}", os.path.relpath(note, root), (*lines,), counts
    )
    copy = f"{root}/{_FOLDER}/{time.time_ns()}-{secrets.token_hex(4)}{_SUFFIX}"
    writes.make_ignored_folder(f"{root}/{OWN_FOLDER}")
    with contextlib.suppress(FileNotFoundError):  # another daemon has removed the entry
        writes.create(copy, json.dumps(asdict(header)).encode() + b"\n" + data, like=entry)
        writes.remove(entry)
        # Another janitor may have taken the text meanwhile, and counts on this entry.
        if not header.is_in(lines_in(note)):
            with contextlib.suppress(FileExistsError):
                writes.create(entry, data, like=copy)
    writes.prune_folders(os.path.dirname(entry))


def has_any(workspace: Workspace) -> bool:
    return os.path.isdir(workspace.file(_FOLDER)) and _is_usable(workspace.root)


def put_back(workspace: Workspace) -> list[str]:
    """Return to the archive each entry whose text has left its note. Gives their paths."""
    if not has_any(workspace):
        return []
    folder = workspace.file(_FOLDER)
    review = _Review(workspace)
    for name in sorted(os.listdir(folder)):
        # A copy that can't be read is left as it is. It may be a newer version's, or a stranger's.
        with contextlib.suppress(
            ValueError, RecursionError, UnreadableNoteError, MemorydError, FileNotFoundError
        ):
            if name.endswith(_SUFFIX) and not os.path.islink(f"{folder}/{name}"):
                review.check(f"{folder}/{name}")
    return review.returned


class _Review:
    """One pass over the copies that were set aside."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._notes: dict[str, Counter[str]] = {}
        self.returned: list[str] = []

    @cached_property
    def _archived(self) -> set[str]:
        workspace = self._workspace
        paths = filter(workspace.scope.trusts, archive_files(workspace.root))
        return {line for path in paths for line in lines_in(workspace.file(path))}

    def check(self, copy: str) -> None:
        header, data = _read_copy(copy)
        entry = self._workspace.scope.writable(header.entry)
        # While the entry is there, the copy stays too: a sync tool may yet deliver the entry's removal.
        if os.path.exists(entry) or self._is_in_note(header):
            if time.time() - os.path.getmtime(copy) > _KEEP_SECONDS:
                writes.remove(copy)
            return
        if self._workspace.git.operation():  # the note may be an old version, for the moment
            return
        if not self._archived.issuperset(header.lines):
            prepare_archive(self._workspace, header.entry)
            with contextlib.suppress(FileExistsError):
                writes.create(entry, data, like=copy)
                self.returned.append(header.entry)
        writes.remove(copy)

    def _is_in_note(self, header: _Header) -> bool:
        if header.note not in self._notes:
            self._notes[header.note] = lines_in(self._workspace.scope.writable(header.note))
        return header.is_in(self._notes[header.note])


def _read_copy(copy: str) -> tuple[_Header, bytes]:
    first, _, data = read_file(copy, limit=None).data.partition(b"\n")
    fields = json.loads(first)
    if not isinstance(fields, dict):
        raise ValueError("no header")
    header = build(_Header, fields)
    if header.format != _FORMAT or not is_archive_entry(header.entry):
        raise ValueError("not a header of this version")
    if not is_within(os.path.normpath(header.entry), ARCHIVE_FOLDER):
        raise ValueError("the entry's path leaves the archive")
    return header, data
