"""Find where a restored item belongs in its note, which may have changed since the item was archived."""

import re

from memoryd.janitor.archive import ArchiveEntry
from memoryd.journal.insert import BULLET, inserted
from memoryd.journal.open_note import OpenNote
from memoryd.notes.formats.jsonl import is_jsonl
from memoryd.notes.items import Item
from memoryd.notes.outline import Node, read_outline
from memoryd.notes.tags import without_tags
from memoryd.text.line_ends import line_end, split_lines

# The line of dashes under a table's first row. It matches the empty string after any other row.
_TABLE_RULE = re.compile(r"(?:[ :|]*+-[ :|-]*+\r?\n)?")
_LIST_NUMBER = re.compile(r"\s*(\d{1,9})[.)]\s")


def dedented(text: str) -> str:
    """Remove a nested item's indent. If its parent is gone, it would join another item or become code."""
    indent = _indent_of(text)
    return "".join(line.removeprefix(indent) for line in split_lines(text))


def put_back(source: OpenNote, entry: ArchiveEntry, text: str) -> tuple[str, int]:
    """Insert `text`, the renewed text of `entry`. Return the note's new text, and the offset of the item."""
    note = source.text
    newline = line_end(note or text)
    text = _with_line_ends(text, newline)

    # If a merge has brought the item back already, renew that copy instead of adding a second one.
    original = _with_line_ends(entry.text, newline).rstrip()
    if copy := _find_copy(source, entry, original):
        renewed = indented_like(text, entry.text).rstrip()
        return note[: copy.start] + renewed + note[copy.start + len(original) :], copy.start

    if blanked := _blanked_span(source, entry):
        return note[: blanked[0]] + indented_like(text, entry.text) + note[blanked[1] :], blanked[0]

    start, end = _span_under_heading(source, entry, _is_section(source.path, text))
    nodes = source.lines.nodes_between(start, end)
    depth = 0
    if parent := _find_parent(source, entry, nodes):
        text = indented_like(text, entry.text)
        end = source.lines.item_end(source.lines.number_at(parent.start))
        nodes = source.lines.nodes_between(parent.start + 1, end)
        depth = parent.depth + 1
    offset = _before_higher_number(note, nodes, depth, text) or _after_last_row(note, nodes, text) or end
    return inserted(source, text, offset)


def _with_line_ends(text: str, newline: str) -> str:
    return text.replace("\r\n", "\n").replace("\n", newline)


def _indent_of(text: str) -> str:
    """Return the white space before a list item's bullet. Other text has no indent."""
    if not BULLET.match(text):
        return ""
    return text[: len(text) - len(text.lstrip(" \t"))]


def indented_like(text: str, model: str) -> str:
    """Give each line that is not blank the indent of the list item `model`."""
    indent = _indent_of(model)
    lines = []
    for line in split_lines(text):
        if line.strip():
            lines.append(indent + line)
        else:
            lines.append(line)
    return "".join(lines)


def _is_section(path: str, text: str) -> bool:
    if is_jsonl(path):
        return False
    nodes = read_outline(text).nodes
    return bool(nodes) and nodes[0].opens_section


def _find_copy(source: OpenNote, entry: ArchiveEntry, original: str) -> Item | None:
    """Find an expiring item with the text `original`, under the entry's headings and parent."""
    for item in source.items:
        if not item.expires or source.text[item.start : item.end].rstrip() != original:
            continue
        if source.headings_at(item.start) == entry.headings and source.parent_at(item.start) == entry.parent:
            return item
    return None


def _blanked_span(source: OpenNote, entry: ArchiveEntry) -> tuple[int, int] | None:
    """Return the blank lines that the entry left in a log to keep its numbering, if they are still there."""
    last = entry.line + entry.text.count("\n") - 1
    if entry.replaced_by or not 0 < entry.line <= last <= len(source.lines):
        return None
    start, _ = source.lines.span(entry.line - 1)
    _, end = source.lines.span(last - 1)
    if source.text[start:end].strip():
        return None
    return start, end


def _span_under_heading(source: OpenNote, entry: ArchiveEntry, is_section: bool) -> tuple[int, int]:
    """Return the span at whose end the entry belongs.

    A section goes after the subsections of its heading, and an item goes before them. An item that had no
    heading goes before the first one. In all other cases, the span is empty and at the end of the note.
    """
    note_end = len(source.text)
    headings = [node for node in source.outline.nodes if node.opens_section]
    heading = _find_heading(source, entry, headings)
    if heading and is_section:
        return heading.start, source.lines.section_end(heading)
    if heading:
        start = heading.start
    elif not entry.headings and not is_section:
        start = -1  # A heading at offset 0 must end this span too.
    else:
        return note_end, note_end
    end = next((later.start for later in headings if later.start > start), note_end)
    return start, end


def _find_heading(source: OpenNote, entry: ArchiveEntry, headings: list[Node]) -> Node | None:
    """Find the entry's nearest heading. Of several with that title, prefer one with the same ancestors."""
    if not entry.headings:
        return None
    same_title = [node for node in headings if without_tags(node.title).strip() == entry.headings[-1]]
    for heading in same_title:
        if source.headings_at(heading.start) == entry.headings[:-1]:
            return heading
    return next(iter(same_title), None)


def _find_parent(source: OpenNote, entry: ArchiveEntry, nodes: list[Node]) -> Node | None:
    """Find the list item that the entry was nested in. One that has an expiry is not used."""
    if not entry.parent:
        return None
    expiring = {item.start for item in source.items if item.expires}
    for node in nodes:
        if node.kind != "item" or node.start in expiring:
            continue
        if source.label(source.lines.number_at(node.start)) == entry.parent:
            return node
    return None


def _before_higher_number(note: str, nodes: list[Node], depth: int, text: str) -> int | None:
    """If `text` is a numbered item, return the offset of the first sibling with a higher number."""
    number = _list_number(text)
    if not number:
        return None
    for node in nodes:
        is_sibling = node.kind == "item" and node.depth == depth
        if is_sibling and _list_number(note[node.start : node.start + 40]) > number:
            return node.start
    return None


def _list_number(item: str) -> int:
    """Return the number of a numbered list item, and 0 for any other text."""
    if match := _LIST_NUMBER.match(item):
        return int(match[1])
    return 0


def _after_last_row(note: str, nodes: list[Node], text: str) -> int | None:
    """If `text` is a table row, return the offset at which the last table among `nodes` ends."""
    if not text.lstrip().startswith("|"):
        return None
    for node in reversed(nodes):
        if node.kind == "row" and (rule := _TABLE_RULE.match(note, node.end)):
            return rule.end()
    return None
