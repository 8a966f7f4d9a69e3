"""Put new text into a note so that it stands on its own, and outlives what is around it."""

import re

from memoryd.journal.open_note import OpenNote
from memoryd.notes.formats.jsonl import is_jsonl
from memoryd.notes.merging.late_edits import line_end

BULLET = re.compile(r"\s*(?:[-*+]|\d+[.)])\s")
_HEADING = re.compile(r"(#{1,6})\s")


def inserted(source: OpenNote, text: str, place: int) -> tuple[str, int]:
    """The note with `text` at or before `place`, which starts a line, and the offset of `text`."""
    note, end = source.text, line_end(source.text or text)
    text = text.replace("\r\n", "\n").replace("\n", end)
    text += end * (not text.endswith("\n"))
    heading = _HEADING.match(text)
    place = safe_place(source, place, len(heading[1]) if heading else 7)
    last = len(note[:place].rstrip())
    previous = source.lines.node_at(max(last - 1, 0))
    joins_list = BULLET.match(text) and previous and (previous.kind == "item" or previous.depth)
    joins_list = joins_list or (note[last - 1 : last] == "|" and text.lstrip().startswith("|"))  # or a table
    if not heading:
        # Next to the text before it. Of several blank lines, a new list leaves one on each side.
        start = min(place, note.find("\n", last) + 1 or place) if last else 0
        blanks = note.count("\n", start, place)
        apart = last and not joins_list and blanks > (place < len(note))
        place = note.index("\n", start) + 1 if apart else start
    head, tail = note[:place], note[place:]
    head += end * bool(head and not head.endswith("\n"))
    if not is_jsonl(source.path):
        close = joins_list or (BULLET.match(text) and previous and previous.opens_section)
        head += end * bool(head.strip() and not close and not head.endswith(end * 2))
        touches = tail.partition("\n")[0].strip() and not (BULLET.match(text) and BULLET.match(tail))
        text += end * bool(touches and not text.endswith(end * 2))
    return head + text + tail, len(head)


def safe_place(source: OpenNote, place: int, level: int) -> int:
    """Outside an unclosed fence, and outside an expiring section, unless a heading of `level` ends that."""
    if source.outline.unclosed_fence is not None:
        place = min(place, source.outline.unclosed_fence)
    levels = {node.start: node.level for node in source.outline.nodes if node.opens_section}
    for item in source.items:
        inside = item.kind == "section" and item.expires and item.start < place <= item.end
        if inside and not (place == item.end and level <= levels[item.start]):
            return item.start
    return place
