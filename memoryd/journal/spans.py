"""Find the parts of an open note that a command can take: its blocks, and what an address names."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from memoryd.api.errors import MemorydError, UsageError
from memoryd.journal.open_note import OpenNote
from memoryd.notes.formats.jsonl import is_jsonl
from memoryd.notes.lines import Lines
from memoryd.notes.sections import sections_named
from memoryd.workspace.locate import Address

BlockKind = Literal["heading", "item", "paragraph", "row", "record", "code", "html", "rule"]


class Block(NamedTuple):
    """Whole lines of a note. A heading's section and an item's children lie between `own_end` and `end`."""

    kind: BlockKind
    start: int
    own_end: int
    end: int


def read_blocks(source: OpenNote) -> Iterator[Block]:
    """Yield the blocks after the frontmatter, in order. Each line with text is in the own part of one."""
    if source.has_entries:
        entries = (node for node in source.outline.nodes if node.kind != "rule")
        yield from (Block("paragraph", entry.start, entry.end, entry.end) for entry in entries)
        return
    lines = source.lines
    number = 0
    while number < len(lines):
        start, _ = lines.span(number)
        if start >= source.outline.frontmatter.end and lines.line(number).strip():
            block = _block_at(source, number)
            yield block
            number = max(number, lines.number_at(block.own_end - 1))
        number += 1


def _block_at(source: OpenNote, number: int) -> Block:
    """Return the block that starts on a line."""
    lines = source.lines
    start, end = lines.span(number)
    if is_jsonl(source.path):
        return Block("record", start, end, end)
    node = lines.node_at(start)
    if node is None:
        return Block("paragraph", start, end, end)
    _, node_end = lines.span(lines.number_at(node.end - 1))
    if node.opens_section:
        return Block("heading", start, node_end, lines.section_end(node))
    if node.kind == "heading":
        return Block("paragraph", start, node_end, node_end)
    if node.kind not in ("item", "paragraph"):
        return Block(node.kind, start, node_end, node_end)
    if node.quoted:
        return Block(node.kind, start, _own_end(lines, number, node_end), node_end)
    end = lines.item_end(number)
    kind: BlockKind = "paragraph"
    if lines.text[start : lines.content_start(number)].strip():
        kind = "item"
    return Block(kind, start, _own_end(lines, number, end), end)


def _own_end(lines: Lines, number: int, end: int) -> int:
    """Return where the text on line `number` and its wrapped lines end. That is at `end` at the latest."""
    last = lines.number_at(end - 1)
    while number < last and lines.line(number + 1).strip() and not lines.starts_item(number + 1):
        number += 1
    return lines.span(number)[1]


def span_of(source: OpenNote, address: Address) -> tuple[int, int]:
    """Return the start and end offsets of the text that an address names."""
    if address.heading:
        return _section_span(source, address.heading)
    if address.first is None:
        raise UsageError(
            f"Say which part of the note you mean: {source.path}#heading, or {source.path}:LINE."
        )
    lines = source.lines
    number = address.first - 1
    if (address.last or address.first) > len(lines) or not lines.line(number).strip():
        raise MemorydError(f"{source.path} has no text at that line. Look with `memoryd get`.")
    start, _ = lines.span(number)
    if start < source.outline.frontmatter.end:
        raise MemorydError(
            "That line is frontmatter. To archive the whole file, give it `priority` and `expire` fields."
        )
    if source.has_entries:
        return _entries_span(source, start, lines.span((address.last or address.first) - 1)[1])
    if address.last:
        _, end = lines.span(address.last - 1)
        return start, end
    return span_around_line(source, number)


def _entries_span(source: OpenNote, start: int, end: int) -> tuple[int, int]:
    """Return the span of the whole entries that have a part between two offsets."""
    entries = [block for block in read_blocks(source) if block.start < end and start < block.end]
    if not entries:
        raise MemorydError(f"That line only separates two entries of {source.path}. Look with `memoryd get`.")
    return entries[0].start, entries[-1].end


def _section_span(source: OpenNote, title: str) -> tuple[int, int]:
    try:
        sections = sections_named(source.text, title)
    except LookupError as error:
        raise MemorydError(str(error)) from None
    if len(sections) > 1:
        numbers = [source.lines.number_at(heading.start) + 1 for heading, _ in sections[:5]]
        addresses = " or ".join(f"{source.path}:{number}" for number in numbers)
        raise MemorydError(f"Several sections have that heading. Name one by its line: {addresses}.")
    heading, end = sections[0]
    return heading.start, end


def span_around_line(source: OpenNote, number: int) -> tuple[int, int]:
    """Return the span of the section, item or other block that a line belongs to. Lines count from 0."""
    lines = source.lines
    start, end = lines.span(number)
    node = lines.node_at(start)
    if node is None or is_jsonl(source.path):
        return start, end
    if node.opens_section:
        return node.start, lines.section_end(node)
    if node.kind in ("item", "paragraph") and not node.quoted:
        first = number
        while not lines.starts_item(first):
            first -= 1
        # People also write one item a line with no bullets, so one paragraph may hold several.
        while (end := lines.item_end(first)) <= start:
            first = lines.number_at(end)
        return lines.span(first)[0], end
    _, end = lines.span(lines.number_at(node.end - 1))
    return node.start, end
