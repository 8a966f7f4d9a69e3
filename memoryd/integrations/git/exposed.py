"""Find the files of a commit that would publish text of a note that git ignores."""

import os
import posixpath
import re

from memoryd.janitor.abstracts.block import outside_block
from memoryd.janitor.exposure import entry_sources
from memoryd.system.paths import is_within
from memoryd.workspace.areas import is_abstract, is_archive_entry
from memoryd.workspace.files import UnreadableNoteError, read_text
from memoryd.workspace.privacy import Privacy
from memoryd.workspace.workspace import Workspace
from memoryd.writing.digest import INSIGHTS_FOLDER, quoted_logs


def exposed_files(workspace: Workspace, paths: list[str]) -> dict[str, str]:
    """Those of `paths` that would publish text of a note that git ignores, each with such a note."""
    entries = entry_sources(workspace, list(filter(is_archive_entry, paths)))
    quoted = {path: [source] for path, source in entries.items()}
    quoted |= {path: _quoted_notes(workspace, path) for path in paths if not is_archive_entry(path)}
    pairs = [(path, source) for path, sources in quoted.items() for source in sources]
    privacy = Privacy(workspace, [path for pair in pairs for path in pair])
    return {path: source for path, source in pairs if privacy.would_leak(source, path)}


def _quoted_notes(workspace: Workspace, path: str) -> list[str]:
    """The notes that a digest quotes, or that an abstract names."""
    if not (is_abstract(path) or is_within(path, INSIGHTS_FOLDER)) or not workspace.scope.trusts(path):
        return []
    try:
        text = read_text(workspace.file(path)).text
        beside = os.listdir(os.path.dirname(workspace.file(path)))
    except (OSError, UnreadableNoteError):
        return []
    if not is_abstract(path):
        return sorted(filter(workspace.scope.trusts, quoted_logs(text)))
    named = set(re.split(r"[:,] |\r?\n", text)) - set(re.split(r"[:,] |\r?\n", outside_block(text)))
    return [posixpath.join(posixpath.dirname(path), name) for name in sorted(named.intersection(beside))]
