"""Put new text into a note so that it neither merges nor expires with the text around it."""

import re

from memoryd.journal.open_note import OpenNote
from memoryd.notes.formats import entries
from memoryd.notes.formats.jsonl import is_jsonl
from memoryd.text.line_ends import line_end

BULLET = re.compile(r"\s*(?:[-*+]|\d+[.)])\s")
_HEADING = re.compile(r"(#{1,6})\s")
_NO_HEADING = 7  # the level of plain text, which is deeper than any heading and so ends no section


def inserted(source: OpenNote, text: str, place: int) -> tuple[str, int]:
    """Return the note's text with `text` inserted, and the offset at which `text` starts in it.

    `place` is the offset of the start of a line. The text goes there, or earlier if that place is unsafe or
    follows blank lines. It gets the note's line ends, and the blank lines that Markdown needs around it.
    In a file of entries, it becomes the last entry.
    """
    note = source.text
    newline = line_end(note or text)
    text = text.replace("\r\n", "\n").replace("\n", newline)
    if not text.endswith("\n"):
        text += newline
    if source.has_entries:
        head = entries.tidied(note, newline)
        if head:
            head += newline + entries.SEPARATOR + newline
        return head + text, len(head)

    heading = _HEADING.match(text)
    level = _NO_HEADING
    if heading:
        level = len(heading[1])
    place = safe_place(source, place, level)

    text_end = len(note[:place].rstrip())
    previous = source.lines.node_at(max(text_end - 1, 0))
    is_item = BULLET.match(text) is not None
    continues_list = is_item and previous is not None and (previous.kind == "item" or previous.depth > 0)
    continues_table = note[text_end - 1 : text_end] == "|" and text.lstrip().startswith("|")
    continues_block = continues_list or continues_table
    if not heading:
        place = _next_to_previous_text(note, place, text_end, continues_block)

    head = note[:place]
    tail = note[place:]
    if head and not head.endswith("\n"):
        head += newline
    if not is_jsonl(source.path):
        opens_list_under_heading = is_item and previous is not None and previous.opens_section
        needs_gap_before = head.strip() and not continues_block and not opens_list_under_heading
        if needs_gap_before and not head.endswith(newline * 2):
            head += newline
        next_line = tail.partition("\n")[0]
        needs_gap_after = next_line.strip() and not (is_item and BULLET.match(tail))
        if needs_gap_after and not text.endswith(newline * 2):
            text += newline
    return head + text + tail, len(head)


def _next_to_previous_text(note: str, place: int, text_end: int, continues_block: bool) -> int:
    """Move `place` up over the blank lines that follow the text ending at `text_end`.

    If there are enough blank lines, a new block leaves one of them on each side.
    """
    if not text_end:
        return 0
    line_break = note.find("\n", text_end, place)
    if line_break < 0:
        return place
    first_blank = line_break + 1
    spare_blanks = note.count("\n", first_blank, place)
    if place < len(note):
        spare_blanks -= 1  # one is needed before the text that follows
    if spare_blanks > 0 and not continues_block:
        return note.index("\n", first_blank) + 1
    return first_blank


def safe_place(source: OpenNote, place: int, level: int) -> int:
    """Return `place`, or an earlier offset if it is inside an unclosed code fence or an expiring section.

    The new text starts with a heading of `level`. The end of an expiring section is safe if such a heading
    ends the section.
    """
    if source.outline.unclosed_fence is not None:
        place = min(place, source.outline.unclosed_fence)
    levels = {node.start: node.level for node in source.outline.nodes if node.opens_section}
    for item in source.items:
        if item.kind == "section" and item.expires and item.start < place <= item.end:
            ends_section = place == item.end and level <= levels[item.start]
            if not ends_section:
                return item.start
    return place
