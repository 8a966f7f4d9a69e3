"""Which notes git would publish, so that text is never copied to a more public place than its source."""

import functools
import os
from collections import defaultdict
from collections.abc import Iterable

from memoryd.system.git import GitError
from memoryd.system.paths import work_tree
from memoryd.workspace.git import Git
from memoryd.workspace.ignore import Ignores
from memoryd.workspace.workspace import Workspace


class Privacy:
    """Answers are cached, so make a new one for each operation."""

    def __init__(self, workspace: Workspace, paths: Iterable[str] = ()) -> None:
        """Git is asked about all of `paths` at once, which is faster than one by one."""
        self._workspace = workspace
        self._work_tree = functools.cache(work_tree)
        self._repositories: dict[str, str | None] = {}
        self._ask(paths)

    def repository(self, path: str) -> str | None:
        """The work tree whose commits would take this file. None if git ignores it, or there is none."""
        self._ask([path])
        return self._repositories[path]

    def would_leak(self, source: str, target: str) -> bool:
        """Whether text from `source` would reach, in `target`, a repository that doesn't have it."""
        if self.repository(source) == self._locate(target)[0]:
            return False
        return self.repository(target) is not None

    def _locate(self, path: str) -> tuple[str | None, str]:
        """The work tree around the real file, and the file. A symlink or a submodule may lead to another."""
        file = os.path.realpath(self._workspace.file(path))
        return self._work_tree(os.path.dirname(file)), file

    def _ask(self, paths: Iterable[str]) -> None:
        by_tree: dict[str, dict[str, str]] = defaultdict(dict)
        for path in paths:
            if path not in self._repositories:
                top, file = self._locate(path)
                self._repositories[path] = top
                if top:
                    by_tree[top][path] = os.path.relpath(file, top)
        for top, inside in by_tree.items():
            ignored = _ignored(top, set(inside.values()))
            self._repositories |= {path: None for path, name in inside.items() if name in ignored}


def _ignored(top: str, paths: set[str]) -> set[str]:
    try:
        return Git(top).ignored(paths)
    except GitError:  # git is missing, or distrusts the folder's owner: that must not make a note public
        return set(filter(Ignores(top).match, paths))
