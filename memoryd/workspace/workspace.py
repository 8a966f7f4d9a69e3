"""Bundle a root folder with the settings that apply in it."""

from memoryd.config.schema import Config
from memoryd.workspace.areas import Areas
from memoryd.workspace.git import Git
from memoryd.workspace.scope import Scope


class Workspace:
    """The folder that one daemon serves, under one config. A config change makes a new `Workspace`."""

    def __init__(self, root: str, config: Config) -> None:
        self.root = root
        self.config = config
        self.scope = Scope(root, config)
        # In a worktree that shares a memory, this is the workspace that holds it.
        self.main_checkout = self.scope.selection.main_checkout
        self.areas = Areas(config, self.scope.ignores_case)
        self.git = Git(root)

    def file(self, path: str) -> str:
        """Return the absolute path for a path from the root. Symlinks are not followed or checked."""
        return self.scope.file(path)
