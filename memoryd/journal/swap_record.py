"""The record of one rewrite, as the journal stores it. Recovery after a crash works from it."""

import os
from dataclasses import dataclass, field

from memoryd.system import writes

RECORD_NAME = "record.json"
_FORMAT = 2
_READABLE_FORMATS = (1, _FORMAT)  # in format 1 the scratch file lies beside the note, in no folder of its own


@dataclass
class SwapRecord:
    """Says what a rewrite is to do, and how far it has come. All its paths are absolute."""

    file: str  # the note
    scratch: str  # where the new note is written before it takes the old one's place
    creates: bool = False  # whether the note is new
    copies: dict[str, str] = field(default_factory=dict)  # each new archive entry, and the note's text in it
    removes: list[str] = field(default_factory=list)  # archive entries to remove once the note is durable
    bases: list[int] = field(default_factory=list)  # the CRC of each `base` file that we wrote
    inode: int | None = None  # of the new note, once it is written; 0 if the note is to be deleted
    swapped: bool = False
    displaced: str | None = None  # where the old file is kept for late writes
    format: int = _FORMAT

    @classmethod
    def for_file(cls, file: str, creates: bool) -> "SwapRecord":
        """Start the record of a rewrite of `file`, with an unused name for the scratch file."""
        return cls(file, os.path.join(writes.scratch_name(file), "note"), creates)

    @classmethod
    def load(cls, record_file: str) -> "SwapRecord | None":
        """Read a stored record. Return None if it is damaged, or has a format that we don't know."""
        fields = writes.load_json(record_file)
        if fields.get("format") not in _READABLE_FORMATS:
            return None
        try:
            record = cls(**fields)
            if record._is_valid():
                return record
        except TypeError:
            pass
        return None

    @property
    def scratch_top(self) -> str:
        """Return what lies beside the note: the scratch folder, or in format 1 the scratch file."""
        if self.format == 1:
            return self.scratch
        return os.path.dirname(self.scratch)

    def _is_valid(self) -> bool:
        """Check for damage on the disk. It matters, because recovery writes and removes these paths."""
        if [type(self.copies), type(self.removes), type(self.bases)] != [dict, list, list]:
            return False
        paths = [self.file, self.scratch, self.displaced or self.file, *self.copies, *self.removes]
        return (
            all(isinstance(text, str) for text in (*paths, *self.copies.values()))
            and all(os.path.isabs(path) and "\0" not in path and not os.path.isdir(path) for path in paths)
            and os.path.dirname(self.file) == os.path.dirname(self.scratch_top)
        )
