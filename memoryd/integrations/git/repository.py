"""The repositories that can change a workspace, and where each keeps its hooks and settings."""

import os
from dataclasses import dataclass

from memoryd.system.git import GitError, run_git
from memoryd.system.paths import is_within, work_tree


def git(folder: str, *arguments: str, check: bool = True) -> str:
    """Return git's output as text. Without `check`, it is empty if git exits with an error."""
    try:
        return os.fsdecode(run_git(folder, *arguments)).removesuffix("\n")
    except GitError as error:
        if check or error.status is None:
            raise
        return ""


@dataclass(frozen=True)
class Repository:
    top: str
    common: str  # the git folder that its worktrees share
    hooks: str

    @classmethod
    def at(cls, folder: str) -> "Repository":
        top = os.path.realpath(git(folder, "rev-parse", "--show-toplevel"))
        common, hooks = (
            os.path.realpath(os.path.join(top, git(top, "rev-parse", *question)))
            for question in (["--git-common-dir"], ["--git-path", "hooks"])
        )
        return cls(top, common, hooks)

    def shares(self, file: str) -> bool:
        """Whether `file` is in the work tree, and not ignored, so that a commit may take it to others."""
        inside = is_within(file, self.top) and not is_within(file, self.common)
        return inside and not git(self.top, "check-ignore", file, check=False)

    def committed(self, file: str) -> str:
        return git(self.top, "cat-file", "blob", f"HEAD:{os.path.relpath(file, self.top)}", check=False)


def repositories(root: str) -> list[Repository]:
    """The one that holds the workspace, then the submodules inside the workspace."""
    if not work_tree(root):
        return []
    own = Repository.at(root)
    if not os.path.exists(os.path.join(own.top, ".gitmodules")):
        return [own]
    listed = git(own.top, "submodule", "--quiet", "foreach", "--recursive", "pwd -P", check=False)
    return [own, *(Repository.at(folder) for folder in listed.splitlines() if is_within(folder, root))]
