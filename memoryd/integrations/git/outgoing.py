"""Look for secrets in the notes that a commit or a push is about to add to a repository.

A secret is reported by its location, such as `a.md:2 (its kind)`, and never by its value.
"""

import functools
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from memoryd.redaction.secrets import find_secrets, reportable_secrets
from memoryd.workspace.files import UnreadableNoteError, read_text, text_of
from memoryd.workspace.git import Git

# This matches a changed file in `git log --raw -z`: its modes, its old blobs and its new one, and its path.
_CHANGE = re.compile(r"(?<!:):++(?:\d{6} )++(?P<objects>(?:[0-9a-f]{40,64} )++)\w++\0(?P<path>[^\0]++)\0")
_BLOBS_PER_BATCH = 50


class _NoteChange(NamedTuple):
    """This is the change that one commit makes to one note."""

    commit: str
    path: str
    old_blobs: list[str]  # one for each parent of the commit
    new_blob: str


def uncommitted_secrets(git: Git, paths: list[str]) -> list[str]:
    """Return the locations of the likely secrets in these notes that their versions in HEAD lack."""
    locations = []
    for path in paths:
        try:
            secrets = _secrets_in_text(read_text(f"{git.root}/{path}").text)
        except (OSError, UnreadableNoteError):  # it was deleted, or it is not text
            continue
        if not secrets:
            continue
        committed: set[str] = set()
        for data in git.read_objects([f"HEAD:./{path}"]).values():
            committed.update(_secrets_in_blob(data))
        locations += [f"{path}:{place}" for value, place in secrets.items() if value not in committed]
    return locations


def unpushed_paths(git: Git, remote: str) -> list[str]:
    """Return the files that are added or changed by the commits that `remote` lacks."""
    options = ("--name-only", "--relative", "-z", "--no-renames", "--no-show-signature", "--format=")
    log = git.ask("log", *options, "--diff-filter=AM", "HEAD", "--not", f"--remotes={remote}")
    return sorted(set(log.split("\0")) - {""})


def unpushed_secrets(git: Git, remote: str, is_note: Callable[[str], bool]) -> list[str]:
    """Return the locations where the commits that `remote` lacks add a likely secret to a note.

    A secret counts even if a later commit removes it, because a push publishes the whole history.
    """
    if not git.head():
        return []
    changes = _unpushed_changes(git, remote, is_note)
    secrets_by_blob = {blob: _secrets_in_blob(data) for blob, data in _read_blobs(git, changes)}
    locations = []
    for change in changes:
        secrets = secrets_by_blob.get(change.new_blob)
        if not secrets:
            continue
        ignored = _allowed_values(git, change.path)
        for blob in change.old_blobs:
            ignored.update(secrets_by_blob.get(blob, {}))
        for value, place in secrets.items():
            if value not in ignored:
                locations.append(f"{change.path}:{place} in commit {change.commit}")
    return locations


def _unpushed_changes(git: Git, remote: str, is_note: Callable[[str], bool]) -> list[_NoteChange]:
    """Return the changes to notes in the commits that `remote` lacks, newest first."""
    options = ("--raw", "-c", "-z", "--no-abbrev", "--no-renames", "--no-show-signature", "--format=%x01%h")
    log = git.run("log", *options, "--root", "HEAD", "--not", f"--remotes={remote}", "--", ".")
    workspace_prefix = git.ask("rev-parse", "--show-prefix")
    is_note = functools.cache(is_note)
    changes = []
    for record in log.split("\x01"):
        commit = record.partition("\0")[0]
        for change in _CHANGE.finditer(record):
            path = change["path"].removeprefix(workspace_prefix)
            if is_note(path):
                *old_blobs, new_blob = change["objects"].split()
                changes.append(_NoteChange(commit, path, old_blobs, new_blob))
    return changes


def _read_blobs(git: Git, changes: list[_NoteChange]) -> Iterator[tuple[str, bytes]]:
    """Yield the name and content of each blob of the changes, once."""
    names = []
    for change in changes:
        names += [*change.old_blobs, change.new_blob]
    names = list(dict.fromkeys(names))
    # Read in batches to limit the memory use: a first push may hold years of notes.
    for start in range(0, len(names), _BLOBS_PER_BATCH):
        yield from git.read_objects(names[start : start + _BLOBS_PER_BATCH]).items()


def _allowed_values(git: Git, path: str) -> set[str]:
    """Return the values that look like secrets, but that the note's current text marks as allowed."""
    try:
        text = read_text(f"{git.root}/{path}").text
    except (OSError, UnreadableNoteError):
        return set()
    values = {text[secret.start : secret.end] for secret in find_secrets(text)}
    return values.difference(_secrets_in_text(text))


def _secrets_in_blob(data: bytes) -> dict[str, str]:
    try:
        return _secrets_in_text(text_of(data).text)
    except UnreadableNoteError:
        return {}


def _secrets_in_text(text: str) -> dict[str, str]:
    """Map the value of each likely secret to `LINE (NAME)`, for its first occurrence."""
    places: dict[str, str] = {}
    line = 1
    offset = 0
    for secret in reportable_secrets(text):
        line += text.count("\n", offset, secret.start)
        offset = secret.start
        places.setdefault(text[secret.start : secret.end], f"{line} ({secret.name_in(text)})")
    return places
