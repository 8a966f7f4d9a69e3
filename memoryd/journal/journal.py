"""Every change to a note goes through the journal, which also merges late writes back."""

import contextlib
import os
import secrets
import shutil
import time
from collections.abc import Callable
from typing import TypeVar

from memoryd.api.errors import MemorydError
from memoryd.journal import append
from memoryd.journal.rewrite import ChangedMeanwhileError, Rewrite, prepare_archive
from memoryd.journal.swap import FORMATS, Swap, SwapRecord
from memoryd.journal.write_lock import WriteLock
from memoryd.notes.merging.late_edits import carry_over
from memoryd.system import writes
from memoryd.system.paths import State, work_tree
from memoryd.system.steps import Steps
from memoryd.system.writes import read_if_there
from memoryd.text.decode import NotTextError, decode
from memoryd.workspace.files import MAX_FILE_BYTES
from memoryd.workspace.git import Git, GitBusyError
from memoryd.workspace.privacy import Privacy
from memoryd.workspace.workspace import Workspace

T = TypeVar("T")

LATE_SECONDS = 1.0
_ROUNDS = 5
_TRIES = 5
_WRITE_SECONDS = 0.5


class Journal:
    """The write path of one daemon. Only its worker thread may use it."""

    def __init__(self, state: State) -> None:
        self._root = state.root
        self._folder = state.journal
        self.lock = WriteLock(state.root)

    def retrying(self, change: Callable[[], T]) -> T:
        """Run `change`, which reads a note and then writes it. Run it again if the note changed between."""
        with self.lock:
            for _ in range(_TRIES - 1):
                with contextlib.suppress(ChangedMeanwhileError):
                    return change()
            return change()

    def apply(self, workspace: Workspace, rewrite: Rewrite) -> None:
        """Carry out a rewrite, or raise and leave the note as it is."""
        real = workspace.scope.writable
        file = _checked_file(workspace, rewrite.path, len(rewrite.after or b""))
        copies = {real(copy.path): copy for copy in rewrite.copies}
        with self.lock:
            for copy in rewrite.copies:
                prepare_archive(workspace, copy.path)
            record = SwapRecord.of(file, creates=rewrite.before is None)
            record.copies = {name: copy.text for name, copy in copies.items() if not os.path.lexists(name)}
            record.removes = [real(path) for path in rewrite.removes]
            data = {name: copy.data for name, copy in copies.items()}
            if not self._swap(
                record, rewrite.before, rewrite.after, data, rewrite.like and real(rewrite.like)
            ):
                raise ChangedMeanwhileError(rewrite.path)

    def append(self, workspace: Workspace, path: str, before: bytes, tail: bytes) -> bytes:
        """Add `tail` to a note that held `before`. Returns the lines that others have added since."""
        with self.lock:
            now = read_if_there(workspace.scope.writable(path))
            if now is None or not now.startswith(before) or not (now == before or now.endswith(b"\n")):
                raise ChangedMeanwhileError(path)
            self._append(_checked_file(workspace, path, len(now) + len(tail)), len(now), tail)
        return now[len(before) :]

    def _new_name(self) -> str:
        writes.make_way(self._folder)
        return os.path.join(self._folder, f"{time.time_ns():020}-{secrets.token_hex(4)}")

    def _append(self, file: str, offset: int, data: bytes) -> None:
        append.append(self._new_name() + append.SUFFIX, file, offset, data)

    def _swap(
        self,
        record: SwapRecord,
        before: bytes | None,
        after: bytes | None,
        copies: dict[str, bytes],
        like: str | None = None,
    ) -> bool:
        entry = Swap(self._root, self._new_name(), record)
        try:
            entry.begin(before or b"", after or b"")
            if all(entry.write_copy(file, data) for file, data in copies.items()):
                entry.swap(before, after, like)
        except BaseException as error:
            with contextlib.suppress(OSError):  # the journal has it, for the next try
                entry.conclude()
            if isinstance(error, FileNotFoundError) and not record.swapped:
                return False  # another janitor has just moved the note, or pruned a folder
            raise
        swapped = entry.conclude()
        if swapped:
            self._merge(entry, confirm=False)
        return swapped

    def recover(self) -> Steps[None]:
        """Finish or undo what a crash interrupted, merge late writes, and drop what is long settled."""
        with self.lock:
            for file in self._files():
                if file.endswith(append.SUFFIX):
                    append.recover(file)
            for entry in self._entries():
                entry.conclude()
        if self._merge_all(confirm=False):
            yield from self.settle()
        for entry in self._entries():
            entry.drop_if_old()

    def settle(self) -> Steps[None]:
        """Yield the seconds to wait, then merge late writes back, until a look finds none missing."""
        for _ in range(_ROUNDS):
            yield LATE_SECONDS
            if not self._merge_all(confirm=True):
                return

    def _files(self) -> list[str]:
        names = sorted(os.listdir(self._folder)) if os.path.isdir(self._folder) else []
        return [os.path.join(self._folder, name) for name in names]

    def _entries(self) -> list[Swap]:
        entries = []
        for folder in filter(os.path.isdir, self._files()):
            if not os.path.exists(os.path.join(folder, "record.json")):
                shutil.rmtree(folder, ignore_errors=True)  # nothing had begun, or all was over
            elif (saved := writes.load_json(os.path.join(folder, "record.json"))).get("format") in FORMATS:
                with contextlib.suppress(TypeError):  # what we can't read, we leave
                    if (record := SwapRecord(**saved)).sound:
                        entries.append(Swap(self._root, folder, record))
        return entries

    def _merge_all(self, confirm: bool) -> int:
        with self.lock:
            return sum(self._merge(entry, confirm) for entry in self._entries())

    def _merge(self, entry: Swap, confirm: bool) -> bool:
        """Bring late writes into the note. True if some were missing from it.

        A merge counts only once a later look confirms it: a writer that read the note before the merge
        may yet replace it.
        """
        record = entry.record
        late, base = read_if_there(record.displaced) if record.displaced else None, entry.read("base")
        if late is None or late == base or not entry.is_base(base):
            return False
        current = read_if_there(record.file)
        if _in_flux(record.file, current, entry.read("ours")) or _in_flux(record.displaced or "", late, base):
            return True
        try:
            encoding = decode(base).encoding
            if current and decode(current).encoding != encoding:
                return (
                    False  # it was saved in another encoding since, so the lines stay in the displaced file
                )
        except NotTextError:  # the entry or the note is damaged
            return False
        errors = "replace" if encoding.startswith(("utf-16", "utf-32")) else "surrogateescape"
        texts = [data.decode(encoding, errors) for data in (base, late, entry.read("ours"), current or b"")]
        if not confirm and not texts[1].endswith("\n"):
            return True  # its writer may be in mid-line
        merged = carry_over(*texts).encode(encoding, errors)
        if merged == (current or b""):
            if confirm:
                entry.move_on(base=late, ours=merged)
            return not confirm
        if current is not None and merged.startswith(current):
            self._append(record.file, len(current), merged[len(current) :])
        else:
            again = SwapRecord.of(record.file, creates=current is None)
            self._swap(again, current, late if current is None else merged, {}, like=record.displaced)
        return True


def _checked_file(workspace: Workspace, path: str, size: int) -> str:
    """The real file of a note that is about to be written, and will then have `size` bytes."""
    file = workspace.scope.writable(path)
    if size > MAX_FILE_BYTES:
        raise MemorydError(
            f"{path} was left alone: it would grow past 8 MB, and could then not be searched. "
            "Move a part of it to another note."
        )
    top = work_tree(os.path.dirname(file))
    # An abort resets the files that git knows, and leaves alone those that it ignores.
    if top and (operation := Git(top).operation()) and Privacy(workspace).repository(path):
        raise GitBusyError(operation, f"nothing was written to {path}")
    return file


def _in_flux(file: str, seen: bytes | None, earlier: bytes) -> bool:
    """Whether `seen` may be a file caught between a writer's truncating it and its last write."""
    if seen is None or seen == earlier or not earlier.startswith(seen):
        return False
    return read_if_there(file) != seen or time.time() - os.stat(file).st_mtime < _WRITE_SECONDS
