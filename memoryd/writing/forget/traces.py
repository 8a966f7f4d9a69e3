"""Find where the text is that `forget` does not erase: in files that are no notes, and in git.

Git is never given the text, since every user of the machine can read a command line.
"""

import itertools
import math
import os
import time
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from memoryd.api.forget import GitTraces
from memoryd.api.wording import counted
from memoryd.journal.forgotten import RECORD_PATH
from memoryd.system.paths import work_tree
from memoryd.text.phrases import Phrases
from memoryd.workspace.files import UnreadableNoteError, read_file, walk
from memoryd.workspace.selection import is_installed
from memoryd.workspace.workspace import Workspace
from memoryd.writing.forget import names
from memoryd.writing.forget.plan import note_paths

_OTHER_FILES_SECONDS = 10  # A workspace may be a code repository with gigabytes of build output.
_BLOBS_AT_ONCE = 200


def workspace_files(workspace: Workspace) -> Iterator[str]:
    """Yield the path of every file, except in `.git`, in installed packages and behind symlinks."""
    for folder, folders, files in walk(workspace.root):
        folders[:] = [name for name in folders if name != ".git" and not is_installed(f"{folder}/{name}")]
        for name in files:
            path = os.path.relpath(f"{folder}/{name}", workspace.root)
            if path != RECORD_PATH and not os.path.islink(f"{folder}/{name}"):
                yield path


def files_holding(
    workspace: Workspace, phrases: Phrases, skipped: Collection[str]
) -> tuple[list[str], list[str]]:
    """Return the paths of the files that hold a phrase, and warnings about those that were not searched."""
    notes = dict.fromkeys(note_paths(workspace))
    found = []
    warnings = []
    unread = len(workspace.scope.scan().unreadable)
    deadline = math.inf
    for path in itertools.chain(notes, (path for path in workspace_files(workspace) if path not in notes)):
        if path not in notes:
            deadline = min(deadline, time.monotonic() + _OTHER_FILES_SECONDS)
        if time.monotonic() > deadline:
            warnings.append("There was no time to search all the files that are no notes. Use `grep -ri`.")
            break
        try:
            if path not in skipped and _holds(workspace, path, phrases, is_note=path in notes):
                found.append(path)
        except FileNotFoundError:
            continue
        except (OSError, UnreadableNoteError):
            unread += 1
    if unread:
        warnings.append(f"Not searched: {counted(unread, 'file')} that can't be read or are over 8 MB.")
    return sorted(found), warnings


def _holds(workspace: Workspace, path: str, phrases: Phrases, is_note: bool) -> bool:
    if names.holds_text(path, phrases):
        return True
    if is_note:
        return phrases.in_bytes(read_file(workspace.file(path), limit=None).data)
    data = read_file(workspace.file(path)).data
    if b"\0" not in data:
        return phrases.in_bytes(data)
    # It is probably binary, and would take long to read in every encoding.
    plain = data.replace(b"\0", b"").lower()
    return any(phrase.encode() in plain for phrase in phrases.texts)


def git_traces(workspace: Workspace, phrases: Phrases) -> GitTraces:
    """Return the commits and the staged notes that hold a phrase. Raise GitError if git can't tell."""
    if not work_tree(workspace.root):
        return {"commits": [], "staged": []}
    commits = _read_commits(workspace)
    staged = {}
    for entry in filter(None, workspace.git.run("ls-files", "--stage", "-z").split("\0")):
        details, _, path = entry.partition("\t")
        staged[path] = details.split()[1]
    versions = {*staged.items(), *(version for commit in commits for version in commit.changes.items())}
    holding = _versions_holding(workspace, versions, phrases)

    # A commit holds what its first parent held, apart from the files that it changes.
    paths_by_commit: dict[str, frozenset[str]] = {}
    found = []
    for commit in commits:
        paths = paths_by_commit.get(commit.parent, frozenset()).difference(commit.changes)
        paths |= {path for path, blob in commit.changes.items() if (path, blob) in holding}
        paths_by_commit[commit.id] = paths
        if paths or phrases.in_text(commit.message):
            found.append(commit.id)
    return {"commits": found[::-1], "staged": sorted(path for path, _ in holding & staged.items())}


class _Commit(NamedTuple):
    """A commit, with the new blob of each file that differs from its first parent's."""

    id: str
    parent: str
    message: str
    changes: dict[str, str]


def _read_commits(workspace: Workspace) -> list[_Commit]:
    """Return the commits of all branches, tags, stashes and reflogs. A parent comes before its children."""
    order = ("--all", "--reflog", "--topo-order", "--reverse", "--no-show-signature")
    changes = ("--raw", "--root", "--no-abbrev", "--no-renames", "--relative", "--diff-merges=first-parent")
    output = workspace.git.run("log", "-z", "--format=%H %P%n%B", *order, *changes)
    commits: list[_Commit] = []
    fields = iter(output.split("\0"))
    for field in fields:
        first_line, _, message = field.lstrip("\n").partition("\n")
        words = first_line.split()
        if first_line.startswith(":"):  # ":MODE MODE BLOB BLOB STATUS", and then the path
            commits[-1].changes[next(fields)] = words[3]
        elif words:
            commits.append(_Commit(words[0], "".join(words[1:2]), message, {}))
    return commits


def _versions_holding(
    workspace: Workspace, versions: Iterable[tuple[str, str]], phrases: Phrases
) -> set[tuple[str, str]]:
    """Return those pairs of a note's path and blob in which either holds a phrase."""
    suffixes = workspace.scope.suffixes
    # A deleted file has a blob id of zeros.
    notes = [(path, blob) for path, blob in versions if path.lower().endswith(suffixes) and blob.strip("0")]
    blobs = list({blob for _, blob in notes})
    found = set()
    for start in range(0, len(blobs), _BLOBS_AT_ONCE):
        contents = workspace.git.read_objects(blobs[start : start + _BLOBS_AT_ONCE])
        found |= {blob for blob, data in contents.items() if phrases.in_bytes(data)}
    return {(path, blob) for path, blob in notes if blob in found or names.holds_text(path, phrases)}
