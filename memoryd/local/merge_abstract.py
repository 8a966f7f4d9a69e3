"""This is git's merge driver for abstracts. It keeps our generated block, and merges the text around it.

Git runs it with the base, ours, theirs and the size of conflict markers. The result replaces ours.
The scripts that `connect git` wrote name this module, so it keeps its name and its arguments.
"""

import sys
from pathlib import Path

from memoryd.integrations.git.merge_file import CONFLICT, merge_lines
from memoryd.notes.formats.abstract import END, marked, outside_block, with_block

# Latin-1 turns any bytes into text and back, and the markers of the block are ASCII.
_ENCODING = "latin-1"
_UTF8_BOM = "\xef\xbb\xbf"  # as Latin-1 reads it
_PLACEHOLDER = "\u0100"  # no Latin-1 text contains this character


def merge(base: str, ours: str, theirs: str, marker_size: str) -> int:
    """Merge the three files into the file `ours`, and return the driver's exit status."""
    texts = [Path(file).read_bytes().decode(_ENCODING) for file in (ours, base, theirs)]
    had_bom = texts[0].startswith(_UTF8_BOM)
    texts = [text.removeprefix(_UTF8_BOM) for text in texts]
    our_text, _, their_text = texts

    # First merge with an empty block in each version, so that the block keeps its place.
    merged, clean = _merge_texts([_with_empty_block(text) for text in texts], marker_size)
    if not clean:
        # Even an empty block can conflict, when both sides added the file.
        merged, clean = _merge_texts([outside_block(text) for text in texts], marker_size)

    # A stray marker from each side can enclose the user's text, which then looks like a generated block.
    # That text must not be replaced.
    block = _generated_block(our_text) or _generated_block(their_text)
    if block and _generated_block(merged) in ("", marked([])):
        merged = with_block(merged, block)
    if had_bom:
        merged = _UTF8_BOM + merged
    Path(ours).write_bytes(merged.encode(_ENCODING))
    if not clean:
        return CONFLICT
    return 0


def _generated_block(text: str) -> str:
    """Return the text's generated block with its markers and with LF line ends, or "" if it has none."""
    if outside_block(text) == text:
        return ""
    # A search for the begin marker would not do: the text before the block may quote the markers.
    start = with_block(text, _PLACEHOLDER).index(_PLACEHOLDER)
    up_to_end_marker = text[start:].partition(f"\n{END}")[0]
    return up_to_end_marker.replace("\r\n", "\n") + f"\n{END}\n"


def _with_empty_block(text: str) -> str:
    """Return the text with nothing between the markers of its generated block, if it has one."""
    if not _generated_block(text):
        return text
    return with_block(text, marked([]))


def _merge_texts(texts: list[str], marker_size: str) -> tuple[str, bool]:
    """Merge ours, base and theirs by lines. Return the result, and whether it is free of conflicts."""
    ours, base, theirs = (text.encode(_ENCODING) for text in texts)
    merged, clean = merge_lines(ours, base, theirs, marker_size)
    return merged.decode(_ENCODING), clean


if __name__ == "__main__":
    sys.exit(merge(*sys.argv[1:]))
