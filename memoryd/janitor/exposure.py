"""Check that git treats archive entries as it treats their notes.

The entries of an ignored note must stay out of git. Those of a tracked note should be tracked too, so
that other clones can restore them.
"""

import contextlib
import os
from dataclasses import dataclass, field

from memoryd.api.errors import MemorydError
from memoryd.janitor.archive import Archive, read_entry
from memoryd.journal.rewrite import prepare_archive
from memoryd.system import writes
from memoryd.system.paths import ARCHIVE_FOLDER, IGNORED_ARCHIVE, work_tree
from memoryd.system.steps import Steps
from memoryd.workspace.git import Git
from memoryd.workspace.privacy import Privacy
from memoryd.workspace.workspace import Workspace

_ENTRIES_PER_STEP = 100


@dataclass
class Audit:
    """The files that an audit of the archive moved, and the warnings that it has for the user."""

    changed_paths: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def audit_archive(workspace: Workspace) -> Steps[Audit]:
    """Hide the entries of notes that git now ignores, and warn about what only the user can fix."""
    if not work_tree(os.path.realpath(workspace.file(ARCHIVE_FOLDER))):
        return Audit()
    paths = list(Archive(workspace).paths.values())
    sources: dict[str, str] = {}
    for start in range(0, len(paths), _ENTRIES_PER_STEP):
        sources |= entry_sources(workspace, paths[start : start + _ENTRIES_PER_STEP])
        yield None
    privacy = Privacy(workspace, [*sources, *sources.values()])
    audit = Audit()
    warnings: dict[str, str] = {}  # Each note gets one warning at most.
    for path, source in sources.items():
        if not privacy.would_leak(source, path):
            if warning := unshared_warning(privacy, source, path):
                warnings.setdefault(source, warning)
        elif hidden := _hide(workspace, path):
            audit.changed_paths += [path, hidden]
        elif os.path.exists(workspace.file(path)):  # If it is gone, another daemon has just moved it.
            warnings[source] = (
                f"git ignores {source}, but has its archived item {path}. To keep that private, run "
                "`git rm --cached` on it, and then `memoryd janitor`. Earlier commits will still hold it."
            )
    audit.warnings = list(warnings.values())
    return audit


def unshared_warning(privacy: Privacy, source: str, entry_path: str) -> str | None:
    """Return a warning if git tracks the note but ignores its entry."""
    if privacy.repository(source) and not privacy.repository(entry_path):
        return (
            f"git has {source}, but ignores its archived items, such as {entry_path}, so no other clone can "
            "restore them. Stop ignoring them, or add them with `git add --force`."
        )
    return None


def entry_sources(workspace: Workspace, paths: list[str]) -> dict[str, str]:
    """Map each entry to the note that it came from. An entry with a malformed source path is skipped."""
    sources = {}
    for path in paths:
        with contextlib.suppress(ValueError):  # The `archive` command reports unreadable entries.
            source = read_entry(workspace, path).source
            if _is_plain_relative_path(source):
                sources[path] = source
    return sources


def _is_plain_relative_path(path: str) -> bool:
    return "\0" not in path and {"", ".", ".."}.isdisjoint(path.split("/"))


def _hide(workspace: Workspace, path: str) -> str | None:
    """Move an entry to the folder that git ignores, and return its new path.

    Return None if git already tracks the entry, or if it can't be moved.
    """
    # It may be in that folder already, if the folder has lost its ignore file.
    hidden = IGNORED_ARCHIVE + path.removeprefix(IGNORED_ARCHIVE).removeprefix(ARCHIVE_FOLDER)
    try:
        old = workspace.scope.writable(path)
        new = workspace.scope.writable(hidden)
        is_tracked = Git(os.path.dirname(old)).run("ls-files", "--", f":(literal){os.path.basename(old)}")
        if is_tracked:
            return None
        if writes.read_if_exists(new) not in (None, writes.read_if_exists(old)):
            return None  # Never overwrite a different file.
        prepare_archive(workspace, hidden)
        writes.make_folders(os.path.dirname(new))
        os.rename(old, new)
    except (OSError, MemorydError):
        return None
    writes.sync_folder(os.path.dirname(new))
    writes.prune_folders(os.path.dirname(old))
    return hidden
