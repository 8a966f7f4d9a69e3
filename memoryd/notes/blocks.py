"""Cut the text between two headings into the blocks that can be moved on their own."""

from collections.abc import Iterator

from memoryd.notes.lines import Lines


def whole_blocks(lines: Lines, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Yield the span of each list item with its children, paragraph, table, quote and code block.

    `start` is the start of a line, and no section opens before `end`. A block that ends in a colon is one
    with the block that it introduces.
    """
    if lines.outline.has_entries:
        yield from ((node.start, node.end) for node in lines.nodes_between(start, end) if node.kind != "rule")
        return
    opening = None
    for block_start, block_end in _blocks(lines, start, end):
        if opening is None:
            opening = block_start
        introduces = lines.text[block_start:block_end].rstrip("*_ \t\r\n").endswith((":", "："))
        if not introduces or not lines.text[block_end:end].strip():
            yield opening, block_end
            opening = None


def _blocks(lines: Lines, start: int, end: int) -> Iterator[tuple[int, int]]:
    while start < end:
        number = lines.number_at(start)
        block_end = lines.span(number)[1]
        if lines.line(number).strip():
            block_end = min(max(block_end, _block_end(lines, number)), end)
            yield start, block_end
        start = block_end


def _block_end(lines: Lines, number: int) -> int:
    """Return the end of the block that starts on a line."""
    start, end = lines.span(number)
    node = lines.node_at(start)
    if node is None:
        return end
    if node.kind == "row" or node.quoted:
        while number + 1 < len(lines) and lines.line(number + 1).strip():
            number += 1
        return lines.span(number)[1]
    if node.kind in ("item", "paragraph"):
        return lines.item_end(number)
    return lines.span(lines.number_at(node.end - 1))[1]


def without_blank_end(text: str, start: int, end: int) -> int:
    """Return the end of the last line between two offsets that is not blank."""
    line_break = text.find("\n", start + len(text[start:end].rstrip()), end)
    if line_break < 0:
        return end
    return line_break + 1
