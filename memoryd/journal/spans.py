"""Find the part of an open note that an address names."""

from memoryd.api.errors import MemorydError, UsageError
from memoryd.journal.open_note import OpenNote
from memoryd.notes.formats.jsonl import is_jsonl
from memoryd.notes.sections import sections_named
from memoryd.workspace.locate import Address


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
    if address.last:
        _, end = lines.span(address.last - 1)
        return start, end
    return span_around_line(source, number)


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
        while not lines.starts_item(number):
            number -= 1
        start, _ = lines.span(number)
        return start, lines.item_end(number)
    _, end = lines.span(lines.number_at(node.end - 1))
    return node.start, end
