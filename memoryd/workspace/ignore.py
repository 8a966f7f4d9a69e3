"""Apply git's ignore rules without running git, by reading the same files that it reads."""

import functools
import os
from typing import NamedTuple

from memoryd.system.paths import ancestors, work_tree
from memoryd.workspace.files import Fingerprint, UnreadableNoteError, fingerprint_of, read_text
from memoryd.workspace.git import Git
from memoryd.workspace.patterns import Patterns

IGNORE_FILE = ".gitignore"


class IgnoreFile(NamedTuple):
    """One ignore file's patterns, and how to make a path from the root relative to that file's folder."""

    patterns: Patterns
    strip_chars: int = 0  # for a file below the root, the length of its folder's path
    add_prefix: str = ""  # for a file above the root, the path from its folder to the root


Rules = tuple[IgnoreFile, ...]  # the files that apply in a folder, the one with the lowest precedence first


class Ignores:
    """Reads the ignore files that apply to one root, and reads each again only when it has changed."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._cache: dict[str, tuple[Fingerprint, Patterns]] = {}
        self._exclude_files: dict[str, list[str]] = {}
        # A scan asks about every file, and the answers change only when the rules do.
        self.ignored = functools.lru_cache(maxsize=250_000)(_is_ignored)

    def above_root(self) -> Rules:
        """Return the rules that reach the root from the repository around it."""
        top = work_tree(self._root)
        if top is None:
            return ()
        if top not in self._exclude_files:
            self._exclude_files[top] = Git(self._root).exclude_files()
        between = [folder for folder in reversed(ancestors(self._root)[1:]) if len(folder) >= len(top)]
        files = [(file, top) for file in self._exclude_files[top]]
        files += [(os.path.join(folder, IGNORE_FILE), folder) for folder in between]
        rules: Rules = ()
        for file, folder in files:
            if patterns := self._read_patterns(file):
                path_to_root = (self._root + "/")[len(folder) :].lstrip("/")
                rules += (IgnoreFile(patterns, add_prefix=path_to_root),)
        # If a repository ignores the whole workspace, as one for dotfiles in ~ does, its rules don't apply.
        if top != self._root and _is_ignored(rules, ""):
            return ()
        return rules

    def within(self, folder: str, rules: Rules) -> Rules:
        """Add the folder's own ignore file to `rules`. `folder` ends in a slash, or is empty for the root."""
        patterns = self._read_patterns(f"{self._root}/{folder}{IGNORE_FILE}")
        if patterns is None:
            return rules
        return (*rules, IgnoreFile(patterns, strip_chars=len(folder)))

    def match(self, path: str) -> bool:
        """Tell whether the rules ignore this file, or a folder above it."""
        folder = ""
        rules = self.within(folder, self.above_root())
        for name in path.split("/")[:-1]:
            folder += name + "/"
            if _is_ignored(rules, folder):
                return True
            rules = self.within(folder, rules)
        return _is_ignored(rules, path)

    def _read_patterns(self, file: str) -> Patterns | None:
        """Return the patterns of an ignore file, or None if it is missing or can't be used."""
        try:
            fingerprint = fingerprint_of(os.stat(file))
            if file not in self._cache or self._cache[file][0] != fingerprint:
                if os.path.islink(file) and not any(file in files for files in self._exclude_files.values()):
                    return None  # git does not follow such a symlink in the work tree either
                lines = read_text(file).text.splitlines()
                self._cache[file] = fingerprint, Patterns(line for line in lines if not line.startswith("./"))
        except (OSError, UnreadableNoteError):
            return None
        return self._cache[file][1]


def _is_ignored(rules: Rules, path: str) -> bool:
    """Let the nearest ignore file that has a pattern for the path decide."""
    for patterns, strip_chars, add_prefix in reversed(rules):
        verdict = patterns.verdict(add_prefix + path[strip_chars:])
        if verdict is not None:
            return verdict
    return False
