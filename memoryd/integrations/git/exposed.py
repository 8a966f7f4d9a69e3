"""Find the files of a commit that would publish text of a note that git ignores."""

import os
import posixpath

from memoryd.janitor.exposure import entry_sources
from memoryd.notes.formats.abstract import parse_abstract
from memoryd.system.paths import is_within
from memoryd.workspace.areas import is_abstract, is_archive_entry
from memoryd.workspace.files import UnreadableNoteError, read_text
from memoryd.workspace.privacy import Privacy
from memoryd.workspace.workspace import Workspace
from memoryd.writing.digest import INSIGHTS_FOLDER, quoted_logs


def exposed_files(workspace: Workspace, paths: list[str]) -> dict[str, str]:
    """Map each of `paths` that would publish text of an ignored note to one such note."""
    in_git = {workspace.scope.standard(path): path for path in paths}
    paths = list(in_git)
    entries = [path for path in paths if is_archive_entry(path)]
    path_source_pairs = list(entry_sources(workspace, entries).items())
    for path in paths:
        if not is_archive_entry(path):
            path_source_pairs += [(path, source) for source in _quoted_notes(workspace, path)]
    privacy = Privacy(workspace, [path for pair in path_source_pairs for path in pair])
    return {in_git[path]: source for path, source in path_source_pairs if privacy.would_leak(source, path)}


def _quoted_notes(workspace: Workspace, path: str) -> list[str]:
    """List the logs that a digest quotes, or the notes that an abstract names."""
    is_generated = is_abstract(path) or is_within(path, INSIGHTS_FOLDER)
    if not is_generated or not workspace.scope.trusts(path):
        return []
    try:
        text = read_text(workspace.file(path)).text
    except (OSError, UnreadableNoteError):
        return []
    if not is_abstract(path):
        return sorted(filter(workspace.scope.trusts, quoted_logs(text)))

    summary = parse_abstract(text).summary
    if summary is None:
        return []
    named = {note for topic in summary.topics for note in topic.paths(posixpath.dirname(path))}
    notes = filter(workspace.scope.trusts, sorted(named))
    return [note for note in notes if os.path.lexists(workspace.file(note))]
