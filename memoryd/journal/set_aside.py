"""Remove an entry from the archive, in a way that can be undone. No other code removes an entry.

An entry is removed only while its text is durably in a note. A moment later, a stale editor or another
janitor may take the text out of that note. So a copy of the entry is first set aside in a folder of the
workspace that git ignores. Any daemon puts it back if the text is then neither in the note nor the archive.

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
from memoryd.system.spelling import real_path
from memoryd.workspace.areas import is_archive_entry
from memoryd.workspace.files import UnreadableNoteError, archive_files, read_file, read_text
from memoryd.workspace.workspace import Workspace

_FORMAT = 1
_FOLDER = f"{OWN_FOLDER}/set-aside"
_SUFFIX = ".entry"
_KEEP_SECONDS = 30 * 86400  # an editor's window can stay open for weeks


@dataclass(frozen=True)
class _Header:
    """The first line of a copy. It says where the entry was, and which note took its text."""

    format: int
    entry: str  # both paths are relative to the root
    note: str
    lines: tuple[str, ...]  # the item's lines, in order
    counts: tuple[int, ...]  # how often the note had each line, since other items may have equal lines

    def is_in(self, note: Counter[str]) -> bool:
        """Tell whether the note has the item's first line and half of its lines. A small edit is no loss."""
        missing = [note[line] < count for line, count in zip(self.lines, self.counts, strict=True)]
        if missing and missing[0]:
            return False
        return 2 * sum(missing) <= len(missing)


def lines_of(text: str) -> Counter[str]:
    """Count a text's lines, in order, without what a restore may change: tags, indentation and line ends."""
    lines = (" ".join(without_tags(line).split()) for line in text.split("\n"))
    return Counter(line for line in lines if line)


def lines_in(file: str) -> Counter[str]:
    """Return `lines_of` the file's text. A file that is missing or is not text has no lines."""
    try:
        return lines_of(read_text(file).text)
    except (FileNotFoundError, NotADirectoryError, UnreadableNoteError):
        return Counter()


def _folder_is_usable(root: str) -> bool:
    """Return False if a repository has put a file or a symlink in the place of the set-aside folder."""
    folders = (f"{root}/{OWN_FOLDER}", f"{root}/{_FOLDER}")
    return not any(os.path.islink(folder) or os.path.isfile(folder) for folder in folders)


def remove_entry(root: str, entry: str, note: str, lines: Collection[str]) -> None:
    """Remove the file `entry` if the file `note` has all its `lines`. Otherwise it stays."""
    data = writes.read_if_exists(entry)
    present = lines_in(note)
    if data is None or not lines:
        return
    if any(line not in present for line in lines) or not _folder_is_usable(root):
        return
    writes.sync_file(note)
    in_archive = os.path.relpath(real_path(entry), real_path(f"{root}/{ARCHIVE_FOLDER}"))
    header = _Header(
        format=_FORMAT,
        entry=f"{ARCHIVE_FOLDER}/{in_archive}",
        note=os.path.relpath(real_path(note), real_path(root)),
        lines=tuple(lines),
        counts=tuple(present[line] for line in lines),
    )
    copy = f"{root}/{_FOLDER}/{time.time_ns()}-{secrets.token_hex(4)}{_SUFFIX}"
    writes.make_ignored_folder(f"{root}/{OWN_FOLDER}")
    with contextlib.suppress(FileNotFoundError):  # another daemon has removed the entry
        writes.create(copy, json.dumps(asdict(header)).encode() + b"\n" + data, like=entry)
        writes.remove(entry)
        # Another janitor may have taken the text out of the note meanwhile, and relies on this entry.
        if not header.is_in(lines_in(note)):
            with contextlib.suppress(FileExistsError):
                writes.create(entry, data, like=copy)
    writes.prune_folders(os.path.dirname(entry))


def has_any(workspace: Workspace) -> bool:
    """Tell whether the workspace has a folder of set-aside copies that can be used."""
    return os.path.isdir(workspace.file(_FOLDER)) and _folder_is_usable(workspace.root)


def put_back(workspace: Workspace) -> list[str]:
    """Put each entry whose text has left its note back into the archive, and return the entries' paths."""
    if not has_any(workspace):
        return []
    folder = workspace.file(_FOLDER)
    writes.remove_scratch_files(folder)
    checker = _CopyChecker(workspace)
    for name in sorted(os.listdir(folder)):
        # A copy that can't be read is left as it is. A newer version or a stranger may have written it.
        with contextlib.suppress(
            ValueError, RecursionError, UnreadableNoteError, MemorydError, FileNotFoundError
        ):
            if name.endswith(_SUFFIX) and not os.path.islink(f"{folder}/{name}"):
                checker.check(f"{folder}/{name}")
    return checker.returned


class _CopyChecker:
    """Checks the set-aside copies in one pass, and reads each note and the archive only once."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._notes: dict[str, Counter[str]] = {}
        self._swept_folders: set[str] = set()
        self.returned: list[str] = []

    @cached_property
    def _archived_lines(self) -> set[str]:
        lines: set[str] = set()
        for path in archive_files(self._workspace.root):
            if self._workspace.scope.trusts(path):
                lines.update(lines_in(self._workspace.file(path)))
        return lines

    def check(self, copy: str) -> None:
        """Put the entry back if its text was lost. Remove the copy once it is old or no longer needed."""
        header, data = _read_copy(copy)
        entry = self._workspace.scope.writable(header.entry)
        # A crash while the entry was being put back leaves this copy, and a scratch file beside the entry.
        if (folder := os.path.dirname(entry)) not in self._swept_folders:
            self._swept_folders.add(folder)
            writes.remove_scratch_files(folder)
        # While the entry is there, the copy stays too: a sync tool may yet deliver the entry's removal.
        if os.path.exists(entry) or self._is_in_note(header):
            if time.time() - os.path.getmtime(copy) > _KEEP_SECONDS:
                writes.remove(copy)
            return
        if self._workspace.git.operation():  # git may have checked out an old version of the note for now
            return
        if not self._archived_lines.issuperset(header.lines):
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
    """Return a copy's header and the entry's bytes. Raise ValueError if the header cannot be trusted."""
    first_line, _, data = read_file(copy, limit=None).data.partition(b"\n")
    fields = json.loads(first_line)
    if not isinstance(fields, dict):
        raise ValueError("the copy has no header")
    header = build(_Header, fields)
    if header.format != _FORMAT or not is_archive_entry(header.entry):
        raise ValueError("the header is not one that this version writes")
    if not is_within(os.path.normpath(header.entry), ARCHIVE_FOLDER):
        raise ValueError("the entry's path leaves the archive")
    return header, data
