"""Archive one section or item now, whether or not it has a tag."""

from datetime import date

from memoryd.api.errors import MemorydError
from memoryd.api.janitor import ExpireRequest, ExpireResult
from memoryd.janitor.archive import Archive
from memoryd.janitor.exposure import unshared_warning
from memoryd.janitor.log_lines import LogLines
from memoryd.janitor.run import changed_paths
from memoryd.janitor.targets import Target, Targets
from memoryd.journal.journal import Journal
from memoryd.journal.open_note import spliced
from memoryd.system.steps import Steps
from memoryd.text.terms import count_tokens
from memoryd.workspace.team import Team
from memoryd.workspace.workspace import Workspace


def expire(
    request: ExpireRequest, workspace: Workspace, journal: Journal, today: date
) -> Steps[ExpireResult]:
    """Move what a target names to the archive."""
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
    target = Targets(workspace, Team(workspace)).find(request.address)
    if not request.force:
        _refuse_permanent(target)
    source = target.note
    filler = LogLines(workspace).filler(source, target.start, target.end)
    blanked_line = 0
    if filler:
        blanked_line = target.line
    archive = Archive(workspace)
    entry, copy = archive.admit(source, target.text, today, target.start, reuse=False, line=blanked_line)
    rewrite = source.rewritten(spliced(source.text, [(target.start, target.end, filler)]), [copy])
    warnings = []
    if warning := unshared_warning(archive.privacy, source.path, entry.path):
        warnings.append(warning)
    journal.apply(workspace, rewrite)
    return {
        **entry.summary(),
        "line": target.line,
        "endLine": target.end_line,
        "text": target.masked_text,
        "tokens": count_tokens(target.text),
        "changedPaths": changed_paths([rewrite]),
        "warnings": warnings,
    }


def _refuse_permanent(target: Target) -> None:
    """Raise if any of the target is P0, by its own tag or by one above it."""
    source = target.note
    for item in source.items:
        if item.tag.priority == 0 and item.start < target.end and target.start < item.end:
            line = source.lines.number_at(item.start) + 1
            raise MemorydError(
                f"{source.path}:{line} marks that text as P0, to be kept for ever. "
                "To archive it anyway, add --force (`force`, in a call)."
            )
