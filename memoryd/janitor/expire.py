"""Archive one section or item now, whether or not it has a tag."""

from datetime import date

from memoryd.api.errors import MemorydError, UsageError
from memoryd.api.janitor import ExpireRequest, ExpireResult
from memoryd.janitor.archive import Archive
from memoryd.janitor.exposure import unshared_warning
from memoryd.janitor.run import changed_paths
from memoryd.journal.journal import Journal
from memoryd.journal.open_note import OpenNote
from memoryd.notes.formats.jsonl import is_jsonl
from memoryd.notes.sections import sections_named
from memoryd.system.paths import ARCHIVE_FOLDER, is_within
from memoryd.system.steps import Steps
from memoryd.text.terms import count_tokens
from memoryd.workspace.locate import Address, locate
from memoryd.workspace.workspace import Workspace


def expire(
    request: ExpireRequest, workspace: Workspace, journal: Journal, today: date
) -> Steps[ExpireResult]:
    """Move the text at an address to the archive."""
    workspace.git.require_no_operation()
    yield from journal.recover()
    # This is never retried, because in a changed note the address could mean other text.
    with journal.lock:
        result = _move_to_archive(request, workspace, journal, today)
    yield from journal.settle()
    return result


def _move_to_archive(
    request: ExpireRequest, workspace: Workspace, journal: Journal, today: date
) -> ExpireResult:
    address = locate(workspace, request.address)
    if is_within(address.path, ARCHIVE_FOLDER):
        raise MemorydError(
            f"{address.path} is in the archive already. `memoryd archive` lists what is there."
        )
    source = OpenNote.to_change(workspace, address.path)
    start, end = _span(source, address)
    for item in source.items:
        if item.tag.priority == 0 and item.start < end and start < item.end:
            line = source.lines.number_at(item.start) + 1
            raise MemorydError(
                f"{address.path}:{line} marks that text as P0, to be kept for ever. Remove the tag first."
            )
    text = source.text[start:end]
    archive = Archive(workspace)
    entry, copy = archive.admit(source, text, today, start, reuse=False)
    rewrite = source.rewritten(source.text[:start] + source.text[end:], [copy])
    warnings = []
    if warning := unshared_warning(archive.privacy, source.path, entry.path):
        warnings.append(warning)
    journal.apply(workspace, rewrite)
    return {
        **entry.summary(),
        "tokens": count_tokens(text),
        "changedPaths": changed_paths([rewrite]),
        "warnings": warnings,
    }


def _span(source: OpenNote, address: Address) -> tuple[int, int]:
    """Return the start and end offsets of the text that an address names."""
    if address.heading:
        return _section_span(source, address.heading)
    if address.first is None:
        raise UsageError(f"Say which part to archive: {source.path}#heading, or {source.path}:LINE.")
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
    return _span_around_line(source, number)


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


def _span_around_line(source: OpenNote, number: int) -> tuple[int, int]:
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
