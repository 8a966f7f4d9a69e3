"""Say which notes may be shown to other people."""

import os

from memoryd.system.paths import is_within, personal_root
from memoryd.system.worktrees import in_main_checkout
from memoryd.workspace.team import Team, is_personal
from memoryd.workspace.workspace import Workspace


class Sharing:
    """Tells which notes of a workspace may appear in a conversation that others can read."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._team = Team(workspace)
        self._personal_root = personal_root()
        if self._personal_root and in_main_checkout(workspace.root) == self._personal_root:
            self._personal_root = workspace.root  # A worktree of it holds the same notes.

    def allows(self, path: str) -> bool:
        """Whether the note is not personal. If it is a symlink, its target must not be personal either."""
        file = self._workspace.scope.real_file(path)
        if self._is_in_personal_workspace(file):
            return False
        real_path = os.path.relpath(file, self._workspace.root)
        return not any(is_personal(self._workspace, self._team, name) for name in (path, real_path))

    def _is_in_personal_workspace(self, file: str) -> bool:
        """Of two workspaces of which one holds the other, a file belongs to the inner one."""
        personal = self._personal_root
        if personal is None or not is_within(file, personal):
            return False
        root = self._workspace.root
        return is_within(personal, root) or not is_within(file, root)
