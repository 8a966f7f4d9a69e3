"""Find out which notes git would publish, so that no text is copied to a place more public than its own."""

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
    """Tells which repository would take each file. It caches its answers, so make one for each operation."""

    def __init__(self, workspace: Workspace, paths: Iterable[str] = ()) -> None:
        """Git is asked about all of `paths` at once, which is faster than one by one."""
        self._workspace = workspace
        self._work_tree = functools.cache(work_tree)
        self._repositories: dict[str, str | None] = {}
        self.look_up(paths)

    def repository(self, path: str) -> str | None:
        """Return the work tree whose commits would take this file, or None if it is ignored or in none."""
        self.look_up([path])
        return self._repositories[path]

    def would_leak(self, source: str, target: str) -> bool:
        """Tell whether copying text from `source` to `target` would put it in a repository that lacks it."""
        target_tree, _ = self._tree_and_file(target)
        if self.repository(source) == target_tree:
            return False
        return self.repository(target) is not None

    def _tree_and_file(self, path: str) -> tuple[str | None, str]:
        """Return a path's work tree and real file. A symlink or a submodule may lead to another work tree."""
        file = self._workspace.scope.file_on_disk(path)
        return self._work_tree(os.path.dirname(file)), file

    def look_up(self, paths: Iterable[str]) -> None:
        """Cache the repository of each new path, with one question to git for each work tree."""
        by_tree: dict[str, dict[str, str]] = defaultdict(dict)
        for path in paths:
            if path not in self._repositories:
                top, file = self._tree_and_file(path)
                self._repositories[path] = top
                if top:
                    by_tree[top][path] = os.path.relpath(file, top)
        for top, paths_in_tree in by_tree.items():
            ignored = _ignored(top, set(paths_in_tree.values()))
            for path, path_in_tree in paths_in_tree.items():
                if path_in_tree in ignored:
                    self._repositories[path] = None


def _ignored(top: str, paths: set[str]) -> set[str]:
    """Return the paths that git ignores. If git can't be asked, read its ignore files directly."""
    try:
        return Git(top).ignored(paths)
    except GitError:  # git is missing, or distrusts the folder's owner: that must not make a note public
        return set(filter(Ignores(top).match, paths))
