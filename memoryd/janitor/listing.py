"""List the entries of the archive."""

from datetime import date

from memoryd.api.janitor import ArchiveRequest, ArchiveResult
from memoryd.janitor.archive import Archive, read_entry
from memoryd.text.periods import read_period
from memoryd.workspace.workspace import Workspace


def list_archive(request: ArchiveRequest, workspace: Workspace, today: date) -> ArchiveResult:
    """List the entries, oldest first. An entry that can't be read gives a warning."""
    since = date.min
    if request.since:
        since = read_period("since", request.since, today)[0]
    entries = []
    warnings = []
    for path in Archive(workspace).paths.values():
        try:
            entries.append(read_entry(workspace, path))
        except ValueError as error:
            warnings.append(f"{path} is not listed: {error}.")
    entries.sort(key=lambda entry: (entry.expired, entry.source, entry.id))
    items = [entry.summary() for entry in entries if entry.expired >= since]
    return {"items": items, "warnings": warnings}
