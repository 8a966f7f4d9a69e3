"""This is git's merge driver for the core files and the notes in memory/.

Git runs it with the base, ours, theirs, the size of conflict markers and the note's path. The result
replaces ours. If it exits with any status but 0 or CONFLICT, its script has git merge by lines instead.
The scripts that `connect git` wrote name this module, so it keeps its name and its arguments.
"""

import functools
import os
import sys
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from memoryd.integrations.git.merge_file import CONFLICT, merge_lines
from memoryd.janitor.archive import hold_same_item
from memoryd.journal.set_aside import lines_in, lines_of
from memoryd.notes.formats.jsonl import is_jsonl
from memoryd.notes.merging.three_way import Versions, merge_items
from memoryd.system.paths import ARCHIVE_FOLDER, SESSION_STATE, ancestors
from memoryd.text.decode import Decoded, decode
from memoryd.workspace.files import archive_files
from memoryd.writing.digest import end_mark, split_at_end_mark

_DECLINED = 2


class _Merged(NamedTuple):
    text: str
    clean: bool  # whether it is free of conflicts


def merge(base: str, ours: str, theirs: str, marker_size: str, path: str) -> int:
    """Merge the three files into the file `ours`, and return the driver's exit status."""
    files = [decode(Path(file).read_bytes()) for file in (base, ours, theirs)]
    if any(file.doubt or _has_mixed_line_ends(file.text) for file in files):
        return _DECLINED  # we could not write every byte back as it was
    if os.path.basename(path) == os.path.basename(SESSION_STATE):
        return _DECLINED  # it is one text, and not a list of items
    texts = Versions(*(file.plain for file in files))
    if f"/{ARCHIVE_FOLDER}/" in f"/{path.lower()}":
        # If both clones archived the same item by hand, on different days, our entry stays.
        if not texts.base and hold_same_item(texts.ours, texts.theirs):
            return 0
        return _DECLINED
    merged = _merge_digest(texts, marker_size, path)
    if merged is None:
        merged = _merge_texts(texts, marker_size, path)
    Path(ours).write_bytes(_encode_merged(merged.text, *files))
    if not merged.clean:
        return CONFLICT
    return 0


def _has_mixed_line_ends(text: str) -> bool:
    return 0 < text.count("\r\n") < text.count("\n")


def _encode_merged(text: str, base: Decoded, ours: Decoded, theirs: Decoded) -> bytes:
    """Encode the text with our encoding and line ends if our side changed them, and otherwise with theirs."""
    model = ours
    if _file_format(ours) == _file_format(base):
        model = theirs
    if "\r\n" in model.text:
        text = text.replace("\n", "\r\n")
    return model.encode(text)


def _file_format(file: Decoded) -> tuple[str, bytes, bool, bool]:
    """Return the file's encoding, its byte order mark, and whether its lines end in CRLF or CR."""
    return file.encoding, file.bom, "\r\n" in file.text, file.ends_in_cr


def _merge_digest(texts: Versions, marker_size: str, path: str) -> _Merged | None:
    """Merge a digest, or return None if either side is not one.

    The end mark changes with every run. So the texts before and after it are merged separately, and the
    new mark gets the checksums of both sides.
    """
    base_head, _, base_tail = split_at_end_mark(texts.base)
    our_head, our_checksums, our_tail = split_at_end_mark(texts.ours)
    their_head, their_checksums, their_tail = split_at_end_mark(texts.theirs)
    if our_checksums is None or their_checksums is None:
        return None
    head = _merge_texts(Versions(base_head, our_head, their_head), marker_size, path)
    tail = _merge_texts(Versions(base_tail, our_tail, their_tail), marker_size, path)
    mark = end_mark(our_checksums | their_checksums)
    return _Merged(f"{head.text.rstrip()}\n\n{mark}\n{tail.text}", head.clean and tail.clean)


def _merge_texts(texts: Versions, marker_size: str, path: str) -> _Merged:
    """Merge by lines. If that conflicts or duplicates a line, try to merge item by item."""

    def was_archived(item_text: str) -> bool:
        return _archived_lines(path).issuperset(lines_of(item_text))

    by_lines = _merge_by_lines(texts, marker_size)
    if by_lines.clean and not _duplicates_a_line(by_lines.text, texts):
        return by_lines
    # These versions differ only where items conflict. A merge by lines then adds the conflict markers.
    narrowed = merge_items(texts, is_jsonl(path), was_archived)
    if narrowed is None:
        return by_lines
    by_items = _merge_by_lines(narrowed, marker_size)
    if by_lines.clean and not by_items.clean:
        return by_lines
    return by_items


def _merge_by_lines(texts: Versions, marker_size: str) -> _Merged:
    data, clean = merge_lines(texts.ours.encode(), texts.base.encode(), texts.theirs.encode(), marker_size)
    return _Merged(data.decode(), clean)


def _duplicates_a_line(merged: str, texts: Versions) -> bool:
    """Return whether a line occurs more often than on either side, as when both added it in two places."""
    most_on_one_side = Counter(texts.ours.split("\n")) | Counter(texts.theirs.split("\n"))
    extra_lines = Counter(merged.split("\n")) - most_on_one_side
    return any(line.strip() for line in extra_lines)


@functools.cache
def _archived_lines(path: str) -> set[str]:
    """Return the lines of our side's archive entries. During a merge the work tree still holds our side.

    The workspace may be any folder from the note's own up to the top of the work tree, where git runs us.
    """
    top = os.getcwd()
    lines: set[str] = set()
    for folder in ancestors(os.path.dirname(os.path.join(top, path))):
        if len(folder) < len(top):
            break
        for entry in archive_files(folder):
            lines.update(lines_in(f"{folder}/{entry}"))
    return lines


if __name__ == "__main__":
    sys.exit(merge(*sys.argv[1:]))
