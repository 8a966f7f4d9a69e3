"""Git's ignore rules, read from the same files that git reads."""

import functools
import os

from memoryd.system.paths import ancestors, work_tree
from memoryd.workspace.files import Fingerprint, UnreadableNoteError, fingerprint_of, read_text
from memoryd.workspace.git import Git
from memoryd.workspace.patterns import Patterns

IGNORE_FILE = ".gitignore"

# One ignore file: its patterns, how many characters of a path lie above it, and what lies between
# it and the root. A tuple of these, weakest first, is what holds in a folder.
Rules = tuple[tuple[Patterns, int, str], ...]


class Ignores:
    def __init__(self, root: str) -> None:
        self._root = root
        self._read: dict[str, tuple[Fingerprint, Patterns]] = {}
        self._exclude_files: dict[str, list[str]] = {}
        # A sweep asks about every file, and the answers change only when the rules do.
        self.ignored = functools.lru_cache(maxsize=250_000)(_ignored)

    def above_root(self) -> Rules:
        """The rules that reach the root from the repository around it."""
        top = work_tree(self._root)
        if top is None:
            return ()
        if top not in self._exclude_files:
            self._exclude_files[top] = Git(self._root).exclude_files()
        between = [folder for folder in reversed(ancestors(self._root)[1:]) if len(folder) >= len(top)]
        files = [(file, top) for file in self._exclude_files[top]]
        files += [(os.path.join(folder, IGNORE_FILE), folder) for folder in between]
        rules = tuple(
            (patterns, 0, (self._root + "/")[len(folder) :].lstrip("/"))
            for file, folder in files
            if (patterns := self._patterns(file))
        )
        # A repository that ignores the whole workspace (dotfiles in ~) has no say in it.
        return () if top != self._root and _ignored(rules, "") else rules

    def within(self, folder: str, rules: Rules) -> Rules:
        """`rules`, and those of this folder: a path from the root that is empty or ends in a slash."""
        patterns = self._patterns(f"{self._root}/{folder}{IGNORE_FILE}")
        return (*rules, (patterns, len(folder), "")) if patterns else rules

    def match(self, path: str) -> bool:
        """Whether the rules ignore this file, or a folder above it."""
        rules, folder = self.within("", self.above_root()), ""
        for name in path.split("/")[:-1]:
            folder += name + "/"
            if _ignored(rules, folder):
                return True
            rules = self.within(folder, rules)
        return _ignored(rules, path)

    def _patterns(self, file: str) -> Patterns | None:
        try:
            fingerprint = fingerprint_of(os.stat(file))
            if file not in self._read or self._read[file][0] != fingerprint:
                if os.path.islink(file) and not any(file in files for files in self._exclude_files.values()):
                    return None  # nor does git follow one in the work tree
                lines = read_text(file).text.splitlines()
                self._read[file] = fingerprint, Patterns(line for line in lines if not line.startswith("./"))
        except (OSError, UnreadableNoteError):
            return None
        return self._read[file][1]


def _ignored(rules: Rules, path: str) -> bool:
    verdicts = (patterns.verdict(between + path[above:]) for patterns, above, between in reversed(rules))
    return next((verdict for verdict in verdicts if verdict is not None), False)
