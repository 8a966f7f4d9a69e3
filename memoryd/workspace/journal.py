"""Every change to a note goes through the journal, which also merges late writes back."""

import contextlib
import os
import secrets
import shutil
import time

from memoryd.notes.decode import NotTextError, decode
from memoryd.notes.merge import carry_over
from memoryd.workspace import writes
from memoryd.workspace.rewrite import ChangedMeanwhileError, Rewrite
from memoryd.workspace.steps import Steps
from memoryd.workspace.swap import FORMAT, Swap, SwapRecord, read_if_there
from memoryd.workspace.workspace import Workspace

LATE_SECONDS = 1.0
_ROUNDS = 5
_WRITE_SECONDS = 0.5


class Journal:
    def __init__(self, folder: str) -> None:
        self._folder = folder

    def apply(self, workspace: Workspace, rewrite: Rewrite) -> None:
        real = workspace.scope.writable
        copies = {real(copy.path): copy for copy in rewrite.copies}
        file = real(rewrite.path)
        record = SwapRecord(file, writes.scratch_name(file), rewrite.before is None)
        record.copies = {name: copy.text for name, copy in copies.items()}
        record.removes = [real(path) for path in rewrite.removes]
        if not self._carry_out(record, rewrite.before, rewrite.after, {n: c.data for n, c in copies.items()}):
            raise ChangedMeanwhileError(rewrite.path)

    def _carry_out(
        self, record: SwapRecord, before: bytes | None, after: bytes | None, copies: dict[str, bytes]
    ) -> bool:
        writes.make_way(self._folder)
        folder = os.path.join(self._folder, f"{time.time_ns():020}-{secrets.token_hex(4)}")
        entry = Swap(folder, record)
        try:
            entry.begin(before or b"", after or b"")
            for file, data in copies.items():
                writes.create(file, data, like=record.file, scratch=entry.scratch_beside(file))
            entry.swap(before, after)
        except BaseException:
            with contextlib.suppress(OSError):  # the journal has it, for the next try
                entry.conclude()
            raise
        swapped = entry.conclude()
        if swapped:
            self._merge(entry, confirm=False)
        return swapped

    def recover(self) -> Steps[None]:
        """Finish or undo what a crash interrupted, merge late writes, and drop what is long settled."""
        for entry in self._entries():
            entry.conclude()
        if sum(self._merge(entry, confirm=False) for entry in self._entries()):
            yield from self.settle()
        for entry in self._entries():
            entry.drop_if_old()

    def settle(self) -> Steps[None]:
        """Yield the seconds to wait, then merge late writes back, until a look finds none missing."""
        for _ in range(_ROUNDS):
            yield LATE_SECONDS
            if not sum(self._merge(entry, confirm=True) for entry in self._entries()):
                return

    def _entries(self) -> list[Swap]:
        entries = []
        for name in sorted(os.listdir(self._folder)) if os.path.isdir(self._folder) else ():
            folder = os.path.join(self._folder, name)
            if not os.path.exists(os.path.join(folder, "record.json")):
                shutil.rmtree(folder, ignore_errors=True)  # nothing had begun, or all was over
            elif (saved := writes.load_json(os.path.join(folder, "record.json"))).get("format") == FORMAT:
                with contextlib.suppress(TypeError):  # what we can't read, we leave
                    if (record := SwapRecord(**saved)).sound:
                        entries.append(Swap(folder, record))
        return entries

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
        except NotTextError:  # the entry is damaged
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
        if current is None:
            with contextlib.suppress(FileExistsError):
                writes.create(record.file, late, like=record.displaced)
        elif merged.startswith(current):
            writes.append(record.file, merged[len(current) :])
        else:
            self._carry_out(SwapRecord(record.file, writes.scratch_name(record.file)), current, merged, {})
        return True


def _in_flux(file: str, seen: bytes | None, earlier: bytes) -> bool:
    """Whether `seen` may be a file caught between a writer's truncating it and its last write."""
    if seen is None or seen == earlier or not earlier.startswith(seen):
        return False
    return read_if_there(file) != seen or time.time() - os.stat(file).st_mtime < _WRITE_SECONDS
