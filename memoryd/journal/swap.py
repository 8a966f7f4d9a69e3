"""Change a note that others may be writing at the same moment, and lose nothing, crash or not.

The order of a rewrite, each step durable before the next:

1. Record what is about to happen.
2. Write the copies (archive entries) that are not there yet.
3. Write the new note in a scratch folder that git ignores, and record its inode.
4. Check that the note is unchanged since it was read, or has only grown. Copy the added lines over.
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
from dataclasses import asdict

from memoryd.journal.set_aside import lines_in, lines_of, remove_entry
from memoryd.journal.swap_record import RECORD_NAME, SwapRecord
from memoryd.system import writes
from memoryd.system.paths import OWN_FOLDER
from memoryd.system.writes import read_if_exists
from memoryd.text.decode import NotTextError, decode

_KEEP_SECONDS = 3600  # a displaced file stays until a run finds it this long untouched
_MAX_CATCH_UPS = 3


def _inode(file: str) -> int | None:
    try:
        return os.lstat(file).st_ino
    except FileNotFoundError:
        return None


def _text_or_empty(data: bytes) -> str:
    try:
        return decode(data).text
    except NotTextError:
        return ""


def _line_end_if_complete(before: bytes, after: bytes) -> bytes | None:
    """Return LF in the note's encoding, or None if added text would continue either version's last line."""
    try:
        line_end = "\n".encode(decode(before).encoding)
        if before.endswith(line_end) and (after.endswith(line_end) or not decode(after).plain):
            return line_end
    except NotTextError:
        pass
    return None


class Swap:
    """Carries out one rewrite.

    Its folder in the journal holds the record, `base` (the note before) and `ours` (the note after).
    """

    def __init__(self, root: str, folder: str, record: SwapRecord) -> None:
        self._root = root
        self._folder = folder
        self.record = record
        self._old_note = record.scratch + ".old"  # holds the displaced note where the disk can't exchange

    def read(self, name: str) -> bytes:
        """Return the stored version `base` or `ours`, or no bytes if it is missing."""
        return read_if_exists(os.path.join(self._folder, name)) or b""

    def is_intact_base(self, data: bytes) -> bool:
        """Check `base` by its CRC. Against a damaged one, the whole old note would look like a late write."""
        return not self.record.bases or zlib.crc32(data) in self.record.bases

    def mark_merged(self, base: bytes, ours: bytes) -> None:
        """Record that the late writes so far are in the note. Later merges start from these versions."""
        if self.record.bases:
            self.record.bases.append(zlib.crc32(base))
            self._save_record()
        self._store_versions(base=base, ours=ours)

    def _store_versions(self, **files: bytes) -> None:
        for name, data in files.items():
            writes.replace(os.path.join(self._folder, name), data)

    def _save_record(self) -> None:
        writes.save_json(os.path.join(self._folder, RECORD_NAME), asdict(self.record))

    def _scratch_for_copy(self, file: str) -> str:
        return os.path.join(os.path.dirname(file), os.path.basename(self.record.scratch_top) + ".copy")

    def begin(self, base: bytes, ours: bytes) -> None:
        """Record what is about to happen, before anything in the workspace changes."""
        writes.make_folders(self._folder)
        self._store_versions(base=base, ours=ours)
        self.record.bases = [zlib.crc32(base)]
        self._save_record()

    def write_copy(self, file: str, data: bytes) -> bool:
        """Make sure that an archive entry is durable. Return False if another file has taken its name."""
        if file in self.record.copies:
            try:
                writes.create(file, data, like=self.record.file, scratch=self._scratch_for_copy(file))
                return True
            except FileExistsError:  # another janitor was quicker, so the entry is not ours to undo
                del self.record.copies[file]
                self._save_record()
        if read_if_exists(file) != data:
            return False
        writes.sync_file(file)
        return True

    def replace_note(self, before: bytes | None, after: bytes | None, like: str | None) -> None:
        """Put `after` in the note's place, unless the note is no longer `before`.

        A `before` of None creates the note, with the mode of `like`. An `after` of None deletes it.
        """
        record = self.record
        # Git must not see this folder: the note may be one that it ignores, and a crash leaves its text here.
        writes.make_ignored_folder(record.scratch_top)
        if not record.creates:
            like = record.file
        if after is not None:
            writes.write_new(record.scratch, after, like)
        record.inode = _inode(record.scratch) or 0
        self._save_record()
        if before is None:
            with contextlib.suppress(FileExistsError):
                writes.link_new(record.scratch, record.file)
        elif after is None:
            if read_if_exists(record.file) == before:
                os.rename(record.file, record.scratch)
        else:
            self._exchange(before, after)

    def _exchange(self, before: bytes, after: bytes) -> None:
        """Exchange the scratch file and the note, if the note still starts with `before`.

        The note may have grown, or a busy log would never be tidied. Whole lines are copied over here, and
        the journal's merge brings back the rest.
        """
        record = self.record
        if line_end := _line_end_if_complete(before, after):
            before = self._catch_up(before, line_end)
        current = read_if_exists(record.file)
        if current is None or not current.startswith(before):
            return
        if writes.exchange(record.scratch, record.file):
            return
        # This disk can't exchange files. Keep the old note under a second name, and rename over the first.
        try:
            os.link(record.file, self._old_note)
        except OSError:
            writes.write_new(self._old_note, current, like=record.file)
        os.rename(record.scratch, record.file)

    def _catch_up(self, covered: bytes, line_end: bytes) -> bytes:
        """Append the whole lines that the note has gained after `covered` to the new note.

        Return the part of the old note that the new one now covers. This can't be left to the merge: whoever
        read the new note before the merge might write it back without those lines, at any later time.
        """
        for _ in range(_MAX_CATCH_UPS):
            current = read_if_exists(self.record.file) or b""
            gained = current[len(covered) :]
            # In UTF-16 the bytes of LF can also span two characters, so the length is checked too.
            is_whole_lines = gained.endswith(line_end) and len(gained) % len(line_end) == 0
            if not current.startswith(covered) or not is_whole_lines:
                break
            writes.append(self.record.scratch, gained)
            covered += gained
        return covered

    def _was_swapped(self) -> bool:
        """Tell whether the note was replaced. If the record does not say so, the inodes decide."""
        record = self.record
        if record.swapped or record.inode is None:
            return record.swapped
        if record.creates:
            return _inode(record.file) == record.inode
        scratch_inode = _inode(record.scratch)
        if scratch_inode is None:
            return os.path.exists(self._old_note)
        return scratch_inode != record.inode

    def finish_or_undo(self) -> bool:
        """Finish the rewrite and return True if the note was replaced, or else undo it. It is repeatable."""
        if not self._was_swapped():
            self._undo()
            return False
        record = self.record
        if not record.swapped:
            writes.sync_folder(os.path.dirname(record.file))
            if os.path.isdir(record.scratch_top):
                writes.sync_folder(record.scratch_top)
            record.swapped = True
            self._save_record()
        if record.removes:
            self._remove_restored_entries()
        if record.creates:
            self._clean_up()
        elif record.displaced is None:
            record.displaced = self._move_displaced()
            record.removes = []
            self._save_record()
        return True

    def _remove_restored_entries(self) -> None:
        """Remove the archive entries whose text this rewrite has put back into the note."""
        base = lines_of(_text_or_empty(self.read("base")))
        ours = lines_of(_text_or_empty(self.read("ours")))
        added = ours - base
        for file in self.record.removes:
            # The note must hold these lines, in the entry's order. Not every line of the entry counts: its
            # header is in no note, and a restore may have rewritten a line's date.
            unchanged = [line for line in lines_in(file) if line in ours]
            required = dict.fromkeys([*unchanged, *added])
            remove_entry(self._root, file, self.record.file, required)

    def _move_displaced(self) -> str:
        """Move the displaced file into the journal's folder, and return where it is now.

        If the journal is on another disk, the file stays. A copy of it would not receive late writes.
        """
        record = self.record
        target = os.path.join(self._folder, "displaced")
        displaced = next(filter(os.path.exists, (record.scratch, self._old_note)), None)
        if displaced is None:  # it was moved before a crash
            name = os.path.basename(record.scratch)
            target_in_format_1 = os.path.join(os.path.dirname(record.file), OWN_FOLDER, name)
            if not os.path.exists(target) and os.path.exists(target_in_format_1):
                target = target_in_format_1
        else:
            try:
                os.rename(displaced, target)
            except OSError as error:
                if error.errno != errno.EXDEV:
                    raise
                return displaced
        writes.remove_scratch_folder(record.scratch_top)
        return target

    def _undo(self) -> None:
        """Remove the scratch files, and each new archive entry whose text is still in the note."""
        record = self.record
        # The scratch files go first, which makes room on a full disk.
        for file in (self._old_note, record.scratch, *map(self._scratch_for_copy, record.copies)):
            writes.remove(file)
        for file, text in record.copies.items():
            remove_entry(self._root, file, record.file, lines_of(text))
            writes.prune_folders(os.path.dirname(file))
        self._clean_up()

    def _clean_up(self) -> None:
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
            if recent or read_if_exists(displaced) != self.read("base"):
                return
        self.drop()

    def drop(self) -> None:
        """Remove the record of a finished rewrite, with the displaced file and the stored versions."""
        if displaced := self.record.displaced:
            writes.remove(displaced)
            writes.remove_scratch_folder(os.path.dirname(displaced))
        shutil.rmtree(self._folder)
