"""Change a note that others may be writing at the same moment, and lose nothing, crash or not.

The order of a rewrite, each step durable before the next:

1. Record what is about to happen.
2. Write the copies (archive entries) that are not there yet.
3. Write the new note in a scratch folder that git ignores, and record its inode.
4. Check that the note is still what was planned from, or has only grown. Copy such lines over.
5. Exchange the two files in one step. The scratch name now holds the displaced note.
6. Keep the displaced file: a writer that had it open still writes to it. The journal merges that back.

After a crash the inode tells whether step 5 happened: before it we undo, after it we finish. Either way, an
archive entry is removed only through `set_aside`, which checks that its text is in the note.
"""

import contextlib
import errno
import os
import shutil
import time
import zlib
from dataclasses import asdict, dataclass, field

from memoryd.journal.set_aside import lines_in, lines_of, remove_entry
from memoryd.system import writes
from memoryd.system.paths import OWN_FOLDER
from memoryd.system.writes import read_if_there
from memoryd.text.decode import NotTextError, decode

FORMAT = 2
FORMATS = (1, FORMAT)  # in format 1 the scratch file lies beside the note, with no folder of its own
_KEEP_SECONDS = 3600  # a displaced file stays until a run finds it this long untouched
_CATCH_UPS = 3


@dataclass
class SwapRecord:
    """What the journal knows of one rewrite. Its paths are absolute."""

    file: str
    scratch: str
    creates: bool = False
    copies: dict[str, str] = field(default_factory=dict)  # file: the text that it holds of the note
    removes: list[str] = field(default_factory=list)
    bases: list[int] = field(default_factory=list)  # the CRC of each `base` that we wrote
    inode: int | None = None
    swapped: bool = False
    displaced: str | None = None
    format: int = FORMAT

    @classmethod
    def of(cls, file: str, creates: bool) -> "SwapRecord":
        return cls(file, os.path.join(writes.scratch_name(file), "note"), creates)

    @property
    def scratch_top(self) -> str:
        """What lies beside the note: the scratch folder, or in format 1 the scratch file."""
        return self.scratch if self.format == 1 else os.path.dirname(self.scratch)

    @property
    def sound(self) -> bool:
        """False if it was damaged on disk. Its paths get written and removed."""
        if [type(self.copies), type(self.removes), type(self.bases)] != [dict, list, list]:
            return False
        paths = [self.file, self.scratch, self.displaced or self.file, *self.copies, *self.removes]
        return (
            all(isinstance(text, str) for text in (*paths, *self.copies.values()))
            and all(os.path.isabs(path) and "\0" not in path and not os.path.isdir(path) for path in paths)
            and os.path.dirname(self.file) == os.path.dirname(self.scratch_top)
        )


def _inode(file: str) -> int | None:
    try:
        return os.lstat(file).st_ino
    except FileNotFoundError:
        return None


def _text(data: bytes) -> str:
    try:
        return decode(data).text
    except NotTextError:
        return ""


def _closing_line_end(before: bytes, after: bytes) -> bytes | None:
    """LF in the note's encoding, unless more text would run on from the last line of either."""
    try:
        line_end = "\n".encode(decode(before).encoding)
        closed = before.endswith(line_end) and (after.endswith(line_end) or not decode(after).plain)
    except NotTextError:
        return None
    return line_end if closed else None


class Swap:
    """One rewrite, and its folder: `record.json`, `base` (the note before) and `ours` (after)."""

    def __init__(self, root: str, folder: str, record: SwapRecord) -> None:
        self._root = root
        self._folder = folder
        self.record = record
        self._kept = record.scratch + ".old"  # holds the displaced note where the disk can't exchange

    def read(self, name: str) -> bytes:
        return read_if_there(os.path.join(self._folder, name)) or b""

    def is_base(self, data: bytes) -> bool:
        """Against a damaged base, the whole of the displaced note would look like a late write."""
        return not self.record.bases or zlib.crc32(data) in self.record.bases

    def move_on(self, base: bytes, ours: bytes) -> None:
        if self.record.bases:
            self.record.bases.append(zlib.crc32(base))
            self._save()
        self._write(base=base, ours=ours)

    def _write(self, **files: bytes) -> None:
        for name, data in files.items():
            writes.replace(os.path.join(self._folder, name), data)

    def _save(self) -> None:
        writes.save_json(os.path.join(self._folder, "record.json"), asdict(self.record))

    def _scratch_beside(self, file: str) -> str:
        return os.path.join(os.path.dirname(file), os.path.basename(self.record.scratch_top) + ".copy")

    def begin(self, base: bytes, ours: bytes) -> None:
        writes.make_folders(self._folder)
        self._write(base=base, ours=ours)
        self.record.bases = [zlib.crc32(base)]
        self._save()

    def write_copy(self, file: str, data: bytes) -> bool:
        """Make sure that an archive entry is durable. False if another file has taken its name."""
        if file in self.record.copies:
            try:
                writes.create(file, data, like=self.record.file, scratch=self._scratch_beside(file))
                return True
            except FileExistsError:  # another janitor was quicker, so the entry is not ours to undo
                del self.record.copies[file]
                self._save()
        if read_if_there(file) != data:
            return False
        writes.sync_file(file)
        return True

    def swap(self, before: bytes | None, after: bytes | None, like: str | None) -> None:
        """Do nothing, in the end, if the note is no longer what was planned from."""
        record = self.record
        # The note may be one that git ignores, and a crash leaves its text in this folder.
        writes.make_ignored_folder(record.scratch_top)
        if after is not None:
            writes.write_new(record.scratch, after, like if record.creates else record.file)
        record.inode = _inode(record.scratch) or 0
        self._save()
        if before is None:
            with contextlib.suppress(FileExistsError):
                writes.link_new(record.scratch, record.file)
            return
        # Growth is let through, or a busy log would never be tidied. The merge brings back the rest.
        if after is not None and (line_end := _closing_line_end(before, after)):
            before = self._catch_up(before, line_end)
        now = read_if_there(record.file)
        if now is None or not (now == before if after is None else now.startswith(before)):
            return
        if after is None:
            os.rename(record.file, record.scratch)
        elif not writes.exchange(record.scratch, record.file):
            try:
                os.link(record.file, self._kept)
            except OSError:
                writes.write_new(self._kept, now, like=record.file)
            os.rename(record.scratch, record.file)

    def _catch_up(self, taken: bytes, line_end: bytes) -> bytes:
        """Add the lines that the note has gained to the new one. Returns the part of the note now taken in.

        Whoever read the new note before the merge might write it back without them, at any later time.
        """
        for _ in range(_CATCH_UPS):
            now = read_if_there(self.record.file) or b""
            lines = now[len(taken) :]
            if not (now.startswith(taken) and lines.endswith(line_end)) or len(lines) % len(line_end):
                break
            writes.append(self.record.scratch, lines)
            taken += lines
        return taken

    def _happened(self) -> bool:
        record = self.record
        if record.swapped or record.inode is None:
            return record.swapped
        if record.creates:
            return _inode(record.file) == record.inode
        scratch = _inode(record.scratch)
        return os.path.exists(self._kept) if scratch is None else scratch != record.inode

    def conclude(self) -> bool:
        """Finish the rewrite if the swap happened, else undo it. Safe to repeat."""
        if not self._happened():
            self._undo()
            return False
        record = self.record
        if not record.swapped:
            writes.sync_folder(os.path.dirname(record.file))
            if os.path.isdir(record.scratch_top):
                writes.sync_folder(record.scratch_top)
            record.swapped = True
            self._save()
        if record.removes:
            self._remove_restored_entries()
        if record.creates:
            self._clear()
        elif record.displaced is None:
            record.displaced, record.removes = self._park(), []
            self._save()
        return True

    def _remove_restored_entries(self) -> None:
        base, ours = lines_of(_text(self.read("base"))), lines_of(_text(self.read("ours")))
        added = ours - base
        for file in self.record.removes:
            # In the entry's order. Its header is in no note, and a restore may have rewritten a line's date.
            same = [line for line in lines_in(file) if line in ours]
            lines = dict.fromkeys([*same, *added])
            remove_entry(self._root, file, self.record.file, lines)

    def _park(self) -> str:
        """Move the displaced file out of sight. It must stay on its disk to stay the same file."""
        record = self.record
        parked = os.path.join(self._folder, "displaced")
        displaced = next(filter(os.path.exists, (record.scratch, self._kept)), None)
        if displaced is None:  # it was moved before a crash
            in_format_1 = os.path.join(
                os.path.dirname(record.file), OWN_FOLDER, os.path.basename(record.scratch)
            )
            parked = next(filter(os.path.exists, (parked, in_format_1)), parked)
        else:
            try:
                os.rename(displaced, parked)
            except OSError as error:
                if error.errno != errno.EXDEV:
                    raise
                return displaced
        writes.remove_scratch_folder(record.scratch_top)
        return parked

    def _undo(self) -> None:
        record = self.record
        # The scratch files go first, which makes room on a full disk.
        for file in (self._kept, record.scratch, *map(self._scratch_beside, record.copies)):
            writes.remove(file)
        for file, held in record.copies.items():
            remove_entry(self._root, file, record.file, lines_of(held))
            writes.prune_folders(os.path.dirname(file))
        self._clear()

    def _clear(self) -> None:
        writes.remove(self.record.scratch)
        writes.remove_scratch_folder(self.record.scratch_top)
        shutil.rmtree(self._folder, ignore_errors=True)

    def drop_if_old(self) -> None:
        """Forget the rewrite once its displaced file has long been untouched, and all in it is merged."""
        displaced = self.record.displaced
        if not displaced:
            return
        with contextlib.suppress(FileNotFoundError):
            recent = time.time() - os.stat(displaced).st_ctime < _KEEP_SECONDS
            if recent or read_if_there(displaced) != self.read("base"):
                return
        writes.remove(displaced)
        writes.remove_scratch_folder(os.path.dirname(displaced))
        shutil.rmtree(self._folder)
