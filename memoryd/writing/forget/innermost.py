"""Find the least that must go with a line: the innermost item that it is a part of."""

import re

from memoryd.notes.lines import Lines
from memoryd.notes.outline import Node
from memoryd.notes.tags import find_tags, priority_of_heading
from memoryd.text.phrases import Phrases
from memoryd.writing.forget.document import Cut, Document

# It stands in for a title, without which the text below it would lose its place.
PLACEHOLDER = "(forgotten)"
_FENCE = re.compile(r"[ \t>]*+(?:`{3,}|~{3,})")
_TABLE_RULE = re.compile(r"[ \t>|:]*+-[-|: \t\r\n]*+")
_CELL = re.compile(r"(?:\\\||[^|])++")


def innermost_cut(document: Document, number: int, phrases: Phrases) -> Cut:
    """Return the cut that takes the innermost item around a line that holds a phrase."""
    lines = document.lines
    offset, _ = lines.span(number)
    node = lines.node_at(offset)
    if offset < lines.outline.frontmatter.end:
        return _field_cut(document, number)
    if node is None:
        return Cut(number, number + 1)
    line = lines.line(number)
    if node.opens_section:
        return _heading_cut(lines, node, phrases)
    if node.kind == "code" and (fence := _FENCE.match(line)) and offset == node.start:
        return Cut(number, number + 1, fence[0])
    if node.kind == "row" and number + 1 < len(lines) and _TABLE_RULE.fullmatch(lines.line(number + 1)):
        return Cut(number, number + 1, _without_cells(line.rstrip(), phrases))
    if node.kind == "html" and line.count("<!--") != line.count("-->"):
        # Half of a comment would hide the text after it, or show the text inside it.
        return Cut(number, number + 1, " ".join(re.findall("<!--|-->", line)))
    if node.kind not in ("item", "paragraph"):
        return Cut(number, number + 1)
    if node.quoted:
        return _node_cut(lines, node)
    return _item_cut(lines, number)


def _node_cut(lines: Lines, node: Node, replacement: str = "") -> Cut:
    end = node.start + len(lines.text[node.start : node.end].rstrip())
    return Cut(lines.number_at(node.start), lines.number_at(end - 1) + 1, replacement)


def _item_cut(lines: Lines, number: int) -> Cut:
    """Cut a list item with its children, or a paragraph. People also write one item a line in a paragraph."""
    start = number
    while not lines.starts_item(start):
        start -= 1
    while (stop := lines.number_at(lines.item_end(start) - 1) + 1) <= number:
        start = stop
    return Cut(start, stop)


def _field_cut(document: Document, number: int) -> Cut:
    """Cut a line of the frontmatter, with the lines that are indented under it."""
    stop = number + 1
    while stop < len(document.texts) and _indent(document.texts[stop]) > _indent(document.texts[number]):
        stop += 1
    return Cut(number, stop)


def _indent(line: str) -> int:
    """Return a line's depth in YAML, where a list may stand under its key with no indentation."""
    return len(line) - len(line.lstrip(" \t").removeprefix("- "))


def _heading_cut(lines: Lines, heading: Node, phrases: Phrases) -> Cut:
    """Cut a heading's title. The heading stays, or its section would fall under the tag of the one above."""
    if not lines.text[heading.end : lines.section_end(heading)].strip():
        return _node_cut(lines, heading)
    text = lines.text[heading.start : heading.end]
    marks = [text[tag.start : tag.end] for tag in find_tags(text)]
    priority = priority_of_heading(heading.title)
    if priority is not None and not marks:
        marks = [f"(P{priority})"]
    marks = [mark for mark in marks if not phrases.in_text(mark)]
    return _node_cut(lines, heading, " ".join(["#" * heading.level, PLACEHOLDER, *marks]))


def _without_cells(row: str, phrases: Phrases) -> str:
    """Blank the cells of a table's first row that hold a phrase. Without that row there is no table."""

    def blanked(cell: re.Match[str]) -> str:
        if phrases.in_text(cell[0]):
            return f" {PLACEHOLDER} "
        return cell[0]

    blanked_row = _CELL.sub(blanked, row)
    if blanked_row == row or phrases.in_text(blanked_row):  # the phrase spans cells
        return _CELL.sub(f" {PLACEHOLDER} ", row)
    return blanked_row
