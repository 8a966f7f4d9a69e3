"""Keep what memoryd makes from a note as private as that note, and its archive entries as public."""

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

_ENTRIES_A_STEP = 100


@dataclass
class Audit:
    changed_paths: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def audit_archive(workspace: Workspace) -> Steps[Audit]:
    """Hide the entries of notes that git has come to ignore, and warn of what only the user can put right."""
    if not work_tree(os.path.realpath(workspace.file(ARCHIVE_FOLDER))):
        return Audit()
    paths = list(Archive(workspace).paths.values())
    sources: dict[str, str] = {}
    for start in range(0, len(paths), _ENTRIES_A_STEP):
        sources |= entry_sources(workspace, paths[start : start + _ENTRIES_A_STEP])
        yield None
    privacy = Privacy(workspace, [*sources, *sources.values()])
    audit = Audit()
    warnings: dict[str, str] = {}  # one for each note
    for path, source in sources.items():
        if not privacy.would_leak(source, path):
            if warning := unshared_warning(privacy, source, path):
                warnings.setdefault(source, warning)
        elif hidden := _hide(workspace, path):
            audit.changed_paths += [path, hidden]
        elif os.path.exists(workspace.file(path)):  # or another daemon has just moved it
            warnings[source] = (
                f"git ignores {source}, but has its archived item {path}. To keep that private, run "
                "`git rm --cached` on it, and then `memoryd janitor`. Earlier commits will still hold it."
            )
    audit.warnings = list(warnings.values())
    return audit


def unshared_warning(privacy: Privacy, source: str, entry_path: str) -> str | None:
    """A warning if git shares the note, and not its entry."""
    if privacy.repository(source) and not privacy.repository(entry_path):
        return (
            f"git has {source}, but ignores its archived items, such as {entry_path}, so no other clone can "
            "restore them. Stop ignoring them, or add them with `git add --force`."
        )
    return None


def entry_sources(workspace: Workspace, paths: list[str]) -> dict[str, str]:
    sources = {}
    for path in paths:
        with contextlib.suppress(ValueError):  # `archive` names the entries that can't be read
            source = read_entry(workspace, path).source
            if "\0" not in source and not {"", ".", ".."}.intersection(source.split("/")):
                sources[path] = source
    return sources


def _hide(workspace: Workspace, path: str) -> str | None:
    """Move an entry to the folder that git ignores, and give its new path. None if git has it already."""
    # It may be in that folder already, if the folder has lost its ignore file.
    hidden = IGNORED_ARCHIVE + path.removeprefix(IGNORED_ARCHIVE).removeprefix(ARCHIVE_FOLDER)
    try:
        old, new = workspace.scope.writable(path), workspace.scope.writable(hidden)
        if Git(os.path.dirname(old)).run("ls-files", "--", f":(literal){os.path.basename(old)}"):
            return None
        if writes.read_if_there(new) not in (None, writes.read_if_there(old)):
            return None
        prepare_archive(workspace, hidden)
        writes.make_folders(os.path.dirname(new))
        os.rename(old, new)
    except (OSError, MemorydError):
        return None
    writes.sync_folder(os.path.dirname(new))
    writes.prune_folders(os.path.dirname(old))
    return hidden
