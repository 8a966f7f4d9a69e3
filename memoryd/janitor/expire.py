"""Archive one section or item now, whether or not it has a tag."""

from datetime import date

from memoryd.api.errors import MemorydError
from memoryd.api.janitor import ExpireRequest, ExpireResult
from memoryd.janitor.archive import Archive
from memoryd.janitor.exposure import unshared_warning
from memoryd.janitor.run import changed_paths
from memoryd.journal.journal import Journal
from memoryd.journal.open_note import OpenNote
from memoryd.journal.spans import span_of
from memoryd.system.paths import ARCHIVE_FOLDER, is_within
from memoryd.system.steps import Steps
from memoryd.text.terms import count_tokens
from memoryd.workspace.locate import locate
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
    start, end = span_of(source, address)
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
