"""Git's merge driver for abstracts: keep our generated block, and merge the text around it.

Git runs it with the base, ours, theirs and the size of conflict markers. The result replaces ours.
The scripts that `connect git` wrote name this module, so it keeps its name and its arguments.
"""

import sys
from pathlib import Path

from memoryd.integrations.git.merge_file import CONFLICT, merge_lines
from memoryd.janitor.abstracts.block import END, marked, outside_block, with_block

_PLACE = "\u0100"  # no Latin-1 text holds it


def _block(text: str) -> str:
    if outside_block(text) == text:
        return ""
    start = with_block(text, _PLACE).index(_PLACE)  # the text before it may quote the marks
    return text[start:].partition(f"\n{END}")[0].replace("\r\n", "\n") + f"\n{END}\n"


def _emptied(text: str) -> str:
    return with_block(text, marked([])) if _block(text) else text


def _merge_text(texts: list[str], marker_size: str) -> tuple[str, bool]:
    ours, base, theirs = (text.encode("latin-1") for text in texts)
    merged, clean = merge_lines(ours, base, theirs, marker_size)
    return merged.decode("latin-1"), clean


def merge(base: str, ours: str, theirs: str, marker_size: str) -> int:
    # Latin-1 carries any bytes through, and the marks are ASCII.
    texts = [Path(file).read_bytes().decode("latin-1") for file in (ours, base, theirs)]
    bom = "\xef\xbb\xbf" * texts[0].startswith("\xef\xbb\xbf")
    texts = [text.removeprefix("\xef\xbb\xbf") for text in texts]
    # An empty block holds the place. When both sides added the file, even that conflicts.
    merged, clean = _merge_text(list(map(_emptied, texts)), marker_size)
    if not clean:
        merged, clean = _merge_text(list(map(outside_block, texts)), marker_size)
    # A stray mark from each side can enclose people's text, which would then pass for the block.
    if (block := _block(texts[0]) or _block(texts[2])) and _block(merged) in ("", marked([])):
        merged = with_block(merged, block)
    Path(ours).write_bytes((bom + merged).encode("latin-1"))
    return 0 if clean else CONFLICT


if __name__ == "__main__":
    sys.exit(merge(*sys.argv[1:]))
