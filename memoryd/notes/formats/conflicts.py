"""Find the markers that git leaves in a note when a merge conflicts."""

import re

from memoryd.notes.lines import Lines
from memoryd.notes.outline import read_outline

# The start of "<<<<<<< HEAD" or ">>>>>>> main". Git always writes a label after the marker.
_MARKER = re.compile(r"^(?:<{7}|>{7}) (?=\S)", re.MULTILINE)


def find_conflicts(text: str) -> list[int]:
    """Return the offset of each conflict's first marker. A marker in a code block is only an example."""
    if "<<<<<<< " not in text and ">>>>>>> " not in text:  # This is much quicker than the pattern.
        return []
    markers = list(_MARKER.finditer(text))
    if not markers:
        return []
    lines = Lines(text, read_outline(text))
    offsets = []
    is_open = False
    for marker in markers:
        node = lines.node_at(marker.start())
        in_code = node is not None and node.kind == "code"
        opens = marker[0].startswith("<")
        if (opens or not is_open) and not in_code:
            offsets.append(marker.start())
        is_open = opens
    return offsets


def escape_conflict_markers(text: str) -> str:
    """Indent the markers that a text quotes by a space, so that its note is not taken for a conflict."""
    return _MARKER.sub(r" \g<0>", text)
