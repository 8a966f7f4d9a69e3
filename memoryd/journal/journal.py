"""Every change to a note goes through the journal, which also merges late writes back.

A rewrite puts a new file in the note's place (see `swap`). A program that still has the old, displaced file
open goes on writing to that one. What it writes there is a late write.
"""

import contextlib
import os
import secrets
import shutil
import time
from collections.abc import Callable, Iterator
from typing import TypeVar

from memoryd.api.errors import MemorydError
from memoryd.journal import append
from memoryd.journal.entry_files import hermes_lock
from memoryd.journal.forgotten import PurgeStamp
from memoryd.journal.rewrite import ChangedMeanwhileError, Rewrite, prepare_archive
from memoryd.journal.swap import Swap
from memoryd.journal.swap_record import RECORD_NAME, SwapRecord
from memoryd.journal.write_lock import WriteLock
from memoryd.notes.merging.late_edits import carry_over
from memoryd.system import writes
from memoryd.system.paths import State, work_tree
from memoryd.system.steps import Steps
from memoryd.system.writes import read_if_exists
from memoryd.text.decode import NotTextError, decode
from memoryd.text.line_ends import with_line_ends
from memoryd.workspace.files import MAX_FILE_BYTES
from memoryd.workspace.git import Git, GitBusyError
from memoryd.workspace.privacy import Privacy
from memoryd.workspace.workspace import Workspace

T = TypeVar("T")

LATE_SECONDS = 1.0  # how long to wait for late writes before each look for them
_MAX_MERGE_ROUNDS = 5
_TRIES = 5
_WRITE_SECONDS = 0.5  # how long another program may take to fill a file that it has truncated


class Journal:
    """Writes the notes for one daemon. Only the daemon's worker thread may use it."""

    def __init__(self, state: State) -> None:
        self.state = state
        self._root = state.root
        self._folder = state.journal
        self._purge_stamp = PurgeStamp(state)
        self._listeners: list[Callable[[str], None]] = []
        self.lock = WriteLock(state.root)

    @contextlib.contextmanager
    def reporting_to(self, listener: Callable[[str], None]) -> Iterator[None]:
        """Within the block, call `listener` with the path of each note that is about to be written."""
        self._listeners.append(listener)
        try:
            yield
        finally:
            self._listeners.remove(listener)

    def retrying(self, change: Callable[[], T]) -> T:
        """Run `change`, which reads a note and then writes it. Run it again if the note changed meanwhile."""
        with self.lock:
            for _ in range(_TRIES - 1):
                with contextlib.suppress(ChangedMeanwhileError):
                    return change()
            return change()

    def apply(self, workspace: Workspace, rewrite: Rewrite) -> None:
        """Carry out a rewrite, or raise and leave the note as it is."""
        self._report(rewrite.path)
        real_file = workspace.scope.writable
        file = _checked_file(workspace, rewrite.path, len(rewrite.after or b""))
        copies = {real_file(copy.path): copy for copy in rewrite.copies}
        with self.lock, hermes_lock(file):
            if not rewrite.may_have_grown and read_if_exists(file) != rewrite.before:
                raise ChangedMeanwhileError(rewrite.path)
            for copy in rewrite.copies:
                prepare_archive(workspace, copy.path)
            record = SwapRecord.for_file(file, creates=rewrite.before is None)
            record.copies = {name: copy.text for name, copy in copies.items() if not os.path.lexists(name)}
            record.removes = [real_file(path) for path in rewrite.removes]
            contents = {name: copy.data for name, copy in copies.items()}
            like = None
            if rewrite.like:
                like = real_file(rewrite.like)
            if not self._swap(record, rewrite.before, rewrite.after, contents, like):
                raise ChangedMeanwhileError(rewrite.path)

    def append(self, workspace: Workspace, path: str, before: bytes, tail: bytes) -> bytes:
        """Add `tail` to a note that held `before`, and return the lines that others have added since."""
        self._report(path)
        with self.lock:
            current = read_if_exists(workspace.scope.writable(path))
            if current is None or not current.startswith(before):
                raise ChangedMeanwhileError(path)
            if current != before and not current.endswith(b"\n"):  # another writer is in the middle of a line
                raise ChangedMeanwhileError(path)
            file = _checked_file(workspace, path, len(current) + len(tail))
            self._append(file, len(current), tail)
        return current[len(before) :]

    def _report(self, path: str) -> None:
        for listener in self._listeners:
            listener(path)

    def _new_record_path(self) -> str:
        """Return an unused path in the journal's folder. These paths sort by the time of their making."""
        writes.remove_if_file(self._folder)
        return os.path.join(self._folder, f"{time.time_ns():020}-{secrets.token_hex(4)}")

    def _append(self, file: str, offset: int, data: bytes) -> None:
        append.append(self._new_record_path() + append.SUFFIX, file, offset, data)

    def _swap(
        self,
        record: SwapRecord,
        before: bytes | None,
        after: bytes | None,
        copies: dict[str, bytes],
        like: str | None = None,
    ) -> bool:
        """Write the copies and replace the note. Return False if another writer got in the way."""
        swap = Swap(self._root, self._new_record_path(), record)
        try:
            swap.begin(before or b"", after or b"")
            if all(swap.write_copy(file, data) for file, data in copies.items()):
                swap.replace_note(before, after, like)
        except BaseException as error:
            with contextlib.suppress(OSError):  # the record stays, so the next recovery tries again
                swap.finish_or_undo()
            if isinstance(error, FileNotFoundError) and not record.swapped:
                return False  # another janitor has just moved the note, or pruned a folder
            raise
        swapped = swap.finish_or_undo()
        if swapped:
            self._merge(swap, confirm=False)
        return swapped

    def recover(self) -> Steps[None]:
        """Finish or undo what a crash interrupted, merge late writes, and drop old records."""
        with self.lock:
            for file in self._files():
                if file.endswith(append.SUFFIX):
                    append.recover(file)
            for swap in self._load_swaps():
                swap.finish_or_undo()
        if self._merge_all(confirm=False):
            yield from self.settle()
        for swap in self._load_swaps():
            swap.drop_if_old()

    def settle(self) -> Steps[None]:
        """Yield the seconds to wait, then merge late writes back. Repeat until none is missing."""
        for _ in range(_MAX_MERGE_ROUNDS):
            yield LATE_SECONDS
            if not self._merge_all(confirm=True):
                return

    def purge(self, may_hold: Callable[[bytes], bool]) -> Steps[None]:
        """Remove each record with a file that may hold forgotten text, once its late writes are merged."""
        yield from self.recover()
        if self._files():
            yield from self.settle()
        with self.lock:
            for folder in self._files():
                record = SwapRecord.load(os.path.join(folder, RECORD_NAME))
                files = [os.path.join(top, name) for top, _, names in os.walk(folder) for name in names]
                if record and record.displaced:
                    files.append(record.displaced)
                if os.path.isfile(folder):
                    files.append(folder)
                if not any(may_hold(read_if_exists(file) or b"") for file in files):
                    continue
                if record:
                    Swap(self._root, folder, record).drop()
                else:
                    writes.clear(folder)

    def _files(self) -> list[str]:
        """Return the files and folders of the journal, oldest first."""
        if not os.path.isdir(self._folder):
            return []
        return [os.path.join(self._folder, name) for name in sorted(os.listdir(self._folder))]

    def _load_swaps(self) -> list[Swap]:
        """Return the recorded rewrites, and remove folders with no record. An unusable record is left."""
        swaps = []
        for folder in filter(os.path.isdir, self._files()):
            record_file = os.path.join(folder, RECORD_NAME)
            if not os.path.exists(record_file):
                shutil.rmtree(folder, ignore_errors=True)  # the rewrite had not begun, or was over
            elif record := SwapRecord.load(record_file):
                swaps.append(Swap(self._root, folder, record))
        return swaps

    def _merge_all(self, confirm: bool) -> int:
        """Merge the late writes of every rewrite, and return how many rewrites need another look."""
        with self.lock:
            return sum(self._merge(swap, confirm) for swap in self._load_swaps())

    def _merge(self, swap: Swap, confirm: bool) -> bool:
        """Bring late writes into the note. Return True if the rewrite needs another look later.

        A writer that read the note before the merge may still replace it. So a merge is recorded as done
        only when a later call, with `confirm`, finds the late writes in the note.
        """
        record = swap.record
        displaced = record.displaced or ""
        late = None
        if displaced:
            late = read_if_exists(displaced)
        base = swap.read("base")
        if late is None or late == base or not swap.is_intact_base(base):
            return False
        current = read_if_exists(record.file)
        if _is_being_rewritten(record.file, current, swap.read("ours")):
            return True
        if _is_being_rewritten(displaced, late, base):
            return True
        encoding = _shared_encoding(base, current)
        if encoding is None:
            return False  # the late writes stay in the displaced file

        errors = "surrogateescape"
        if encoding.startswith(("utf-16", "utf-32")):
            errors = "replace"
        versions = (base, late, swap.read("ours"), current or b"")
        texts = [data.decode(encoding, errors) for data in versions]
        line_end = "\n"
        if decode(base).ends_in_cr:
            line_end = "\r"
            texts = [with_line_ends(text, "\n") for text in texts]
        base_text, late_text, our_text, current_text = texts
        if not confirm and not late_text.endswith("\n"):
            return True  # the writer may be in the middle of a line
        whole = late
        if forgotten := self._purge_stamp.due():  # the displaced file may be older than the erasure
            late_text = forgotten.without(late_text)
            whole = late_text.replace("\n", line_end).encode(encoding, errors)
        merged_text = carry_over(base_text, late_text, our_text, current_text)
        merged = merged_text.replace("\n", line_end).encode(encoding, errors)
        if merged != (current or b""):
            self._write_merged(record, current, merged, whole)
            return True
        if not confirm:
            return True
        swap.mark_merged(base=late, ours=merged)
        return False

    def _write_merged(self, record: SwapRecord, current: bytes | None, merged: bytes, late: bytes) -> None:
        """Make the note hold `merged`. A note that is gone comes back whole, as the displaced file has it."""
        if current is None:
            self._swap(SwapRecord.for_file(record.file, creates=True), None, late, {}, record.displaced)
        elif merged.startswith(current):
            self._append(record.file, len(current), merged[len(current) :])
        else:
            self._swap(SwapRecord.for_file(record.file, creates=False), current, merged, {}, record.displaced)


def _checked_file(workspace: Workspace, path: str, size: int) -> str:
    """Return the real file of a note that will have `size` bytes. Raise if it must not be written now."""
    file = workspace.scope.writable(path)
    if size > MAX_FILE_BYTES:
        raise MemorydError(
            f"{path} was left alone: it would grow past 8 MB, and could then not be searched. "
            "Move a part of it to another note."
        )
    top = work_tree(os.path.dirname(file))
    if top:
        operation = Git(top).operation()
        # Aborting a git operation resets the files that git knows, but not those that it ignores.
        if operation and Privacy(workspace).repository(path):
            raise GitBusyError(operation, f"nothing was written to {path}")
    return file


def _shared_encoding(base: bytes, current: bytes | None) -> str | None:
    """Return the encoding of both versions of a note.

    The answer is None if either version is damaged, or if the note has been saved in another encoding.
    """
    try:
        encoding = decode(base).encoding
        if current and decode(current).encoding != encoding:
            return None
    except NotTextError:
        return None
    return encoding


def _is_being_rewritten(file: str, seen: bytes | None, earlier: bytes) -> bool:
    """Tell whether `seen` may have been read after a writer truncated the file and before its last write."""
    if seen is None or seen == earlier or not earlier.startswith(seen):
        return False
    return read_if_exists(file) != seen or time.time() - os.stat(file).st_mtime < _WRITE_SECONDS
