"""Archive one section or item now, tagged or not."""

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
    workspace.git.require_no_operation()
    yield from journal.recover()
    with journal.lock:  # there is no second try: in a changed note, the address could mean other text
        result = _move(request, workspace, journal, today)
    yield from journal.settle()
    return result


def _move(request: ExpireRequest, workspace: Workspace, journal: Journal, today: date) -> ExpireResult:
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
    entry, copy = archive.admit(source, text, today, start, again=False)
    rewrite = source.rewritten(source.text[:start] + source.text[end:], [copy])
    warning = unshared_warning(archive.privacy, source.path, entry.path)
    journal.apply(workspace, rewrite)
    return {
        **entry.summary(),
        "tokens": count_tokens(text),
        "changedPaths": changed_paths([rewrite]),
        "warnings": [warning] if warning else [],
    }


def _span(source: OpenNote, address: Address) -> tuple[int, int]:
    lines = source.lines
    if address.heading:
        try:
            (heading, end), *others = sections_named(source.text, address.heading)
        except LookupError as error:
            raise MemorydError(str(error)) from None
        if others:
            places = " or ".join(
                f"{source.path}:{lines.number_at(h.start) + 1}"
                for h in (heading, *(o for o, _ in others[:4]))
            )
            raise MemorydError(f"Several sections have that heading. Name one by its line: {places}.")
        return heading.start, end
    if address.first is None:
        raise UsageError(f"Say which part to archive: {source.path}#heading, or {source.path}:LINE.")
    number = address.first - 1
    if (address.last or address.first) > len(lines) or not lines.line(number).strip():
        raise MemorydError(f"{source.path} has no text at that line. Look with `memoryd get`.")
    start, end = lines.span(number)
    if start < source.outline.frontmatter.end:
        raise MemorydError(
            "That line is frontmatter. To archive the whole file, give it `priority` and `expire` fields."
        )
    node = lines.node_at(start)
    if address.last:
        return start, lines.span(address.last - 1)[1]
    if node is None or is_jsonl(source.path):
        return start, end
    if node.opens_section:
        return node.start, lines.section_end(node)
    if node.kind in ("item", "paragraph") and not node.quoted:
        while not lines.starts_item(number):
            number -= 1
        return lines.span(number)[0], lines.item_end(number)
    return node.start, lines.span(lines.number_at(node.end - 1))[1]
