"""Git's merge driver for the core files and the notes in memory/.

Git runs it with the base, ours, theirs, the size of conflict markers and the note's path. The result
replaces ours. If it exits with any status but 0 or CONFLICT, its script has git merge by lines instead.
The scripts that `connect git` wrote name this module, so it keeps its name and its arguments.
"""

import functools
import os
import sys
from collections import Counter
from pathlib import Path

from memoryd.integrations.git.merge_file import CONFLICT, merge_lines
from memoryd.janitor.archive import hold_same_item
from memoryd.journal.set_aside import lines_in, lines_of
from memoryd.notes.formats.jsonl import is_jsonl
from memoryd.notes.merging.three_way import Versions, merge_items
from memoryd.system.paths import ARCHIVE_FOLDER, SESSION_STATE, ancestors
from memoryd.text.decode import decode
from memoryd.workspace.files import archive_files
from memoryd.writing.digest import end_mark, split_at_end_mark

_DECLINED = 2


def merge(base: str, ours: str, theirs: str, marker_size: str, path: str) -> int:
    files = [decode(Path(file).read_bytes()) for file in (base, ours, theirs)]
    mixed_ends = any(0 < file.text.count("\r\n") < file.text.count("\n") for file in files)
    if mixed_ends or any(file.doubt for file in files):  # we could not write every byte back
        return _DECLINED
    texts = Versions(*(file.plain for file in files))
    if os.path.basename(path) == os.path.basename(SESSION_STATE):  # it is one text, and no list of items
        return _DECLINED
    if f"/{ARCHIVE_FOLDER}/" in f"/{path}":
        # Both clones archived one item by hand, on different days.
        return 0 if not texts.base and hold_same_item(texts.ours, texts.theirs) else _DECLINED
    merged, clean = _merge_digest(texts, marker_size, path) or _merge_texts(texts, marker_size, path)
    forms = [(file.encoding, file.bom, "\r\n" in file.text) for file in files]
    form = files[2] if forms[1] == forms[0] else files[1]
    Path(ours).write_bytes(form.encode(merged.replace("\n", "\r\n") if "\r\n" in form.text else merged))
    return 0 if clean else CONFLICT


def _merge_digest(texts: Versions, marker_size: str, path: str) -> tuple[str, bool] | None:
    """A digest's end mark changes with every run, so the texts around it are merged apart."""
    heads, (_, our_sums, their_sums), tails = zip(*map(split_at_end_mark, texts), strict=True)
    if our_sums is None or their_sums is None:
        return None
    head, head_is_clean = _merge_texts(Versions(*heads), marker_size, path)
    tail, tail_is_clean = _merge_texts(Versions(*tails), marker_size, path)
    return f"{head.rstrip()}\n\n{end_mark(our_sums | their_sums)}\n{tail}", head_is_clean and tail_is_clean


def _merge_texts(texts: Versions, marker_size: str, path: str) -> tuple[str, bool]:
    def by_lines(versions: Versions) -> tuple[str, bool]:
        merged, clean = merge_lines(
            versions.ours.encode(), versions.base.encode(), versions.theirs.encode(), marker_size
        )
        return merged.decode(), clean

    merged, clean = by_lines(texts)
    if clean and not _doubles_a_line(merged, texts):
        return merged, True
    narrowed = merge_items(texts, is_jsonl(path), lambda text: _archived_lines(path) >= set(lines_of(text)))
    if narrowed is None:
        return merged, clean
    by_items, clean_by_items = by_lines(narrowed)
    return (merged, True) if clean and not clean_by_items else (by_items, clean_by_items)


def _doubles_a_line(merged: str, texts: Versions) -> bool:
    """Whether a line that both sides added, in different places, now stands twice."""
    ours, theirs = Counter(texts.ours.split("\n")), Counter(texts.theirs.split("\n"))
    return any(map(str.strip, Counter(merged.split("\n")) - (ours | theirs)))


@functools.cache
def _archived_lines(path: str) -> set[str]:
    """The work tree still holds our side. The workspace may be any folder above the note."""
    top = os.getcwd()
    roots = [
        folder for folder in ancestors(os.path.dirname(os.path.join(top, path))) if len(folder) >= len(top)
    ]
    return {line for root in roots for entry in archive_files(root) for line in lines_in(f"{root}/{entry}")}


if __name__ == "__main__":
    sys.exit(merge(*sys.argv[1:]))
