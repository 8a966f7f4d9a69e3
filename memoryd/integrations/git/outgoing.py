"""Look for secrets in the notes that a commit or a push is about to add to a repository."""

import functools
import re
from collections.abc import Callable, Iterator

from memoryd.redaction.secrets import find_secrets, reportable_secrets
from memoryd.workspace.files import UnreadableNoteError, read_text, text_of
from memoryd.workspace.git import Git

# A changed file in `git log --raw -z`: its modes, its old versions and its new one, and its path.
_CHANGE = re.compile(r"(?<!:):++(?:\d{6} )++(?P<objects>(?:[0-9a-f]{40,64} )++)\w++\0(?P<path>[^\0]++)\0")
_BATCH = 50


def in_uncommitted(git: Git, paths: list[str]) -> list[str]:
    """Where these notes hold a likely secret that their last committed versions lack."""
    found = []
    for path in paths:
        try:
            secrets = _secrets(read_text(f"{git.root}/{path}").text)
        except (OSError, UnreadableNoteError):  # it was deleted, or it is no text
            continue
        committed = git.read_objects([f"HEAD:./{path}"]).values() if secrets else []
        known = {value for data in committed for value in _secrets_in_blob(data)}
        found += [f"{path}:{place}" for value, place in secrets.items() if value not in known]
    return found


def unpushed_paths(git: Git, remote: str) -> list[str]:
    """The files that are added or changed by the commits that `remote` lacks."""
    options = ("--name-only", "--relative", "-z", "--no-renames", "--no-show-signature", "--format=")
    log = git.ask("log", *options, "--diff-filter=AM", "HEAD", "--not", f"--remotes={remote}")
    return sorted(set(log.split("\0")) - {""})


def in_unpushed(git: Git, remote: str, is_note: Callable[[str], bool]) -> list[str]:
    """Where the commits that `remote` lacks add a likely secret to a note, even if a later one removes it."""
    if not git.head():
        return []
    options = ("--raw", "-c", "-z", "--no-abbrev", "--no-renames", "--no-show-signature", "--format=%x01%h")
    log = git.run("log", *options, "--root", "HEAD", "--not", f"--remotes={remote}", "--", ".")
    prefix, is_note = git.ask("rev-parse", "--show-prefix"), functools.cache(is_note)
    changes = [
        (commit.partition("\0")[0], path, change["objects"].split())
        for commit in log.split("\x01")
        for change in _CHANGE.finditer(commit)
        if is_note(path := change["path"].removeprefix(prefix))
    ]
    names = list(dict.fromkeys(name for _, _, objects in changes for name in objects))
    secrets = {name: _secrets_in_blob(data) for name, data in _blobs(git, names)}
    found = []
    for commit, path, (*old, new) in changes:
        known = {value for name in old for value in secrets.get(name, {})}
        known |= _allowed_now(git, path) if secrets.get(new) else set()
        added = (place for value, place in secrets.get(new, {}).items() if value not in known)
        found += [f"{path}:{place} in commit {commit}" for place in added]
    return found


def _allowed_now(git: Git, path: str) -> set[str]:
    """The values that the note, as it is now, marks as no secrets."""
    try:
        text = read_text(f"{git.root}/{path}").text
    except (OSError, UnreadableNoteError):
        return set()
    return {text[secret.start : secret.end] for secret in find_secrets(text)} - set(_secrets(text))


def _blobs(git: Git, names: list[str]) -> Iterator[tuple[str, bytes]]:
    for start in range(0, len(names), _BATCH):  # a first push may hold years of notes
        yield from git.read_objects(names[start : start + _BATCH]).items()


def _secrets_in_blob(data: bytes) -> dict[str, str]:
    try:
        return _secrets(text_of(data).text)
    except UnreadableNoteError:
        return {}


def _secrets(text: str) -> dict[str, str]:
    """For each likely secret, its line and its name."""
    found: dict[str, str] = {}
    line, place = 1, 0
    for secret in reportable_secrets(text):
        line, place = line + text.count("\n", place, secret.start), secret.start
        found.setdefault(text[secret.start : secret.end], f"{line} ({secret.name_in(text)})")
    return found
