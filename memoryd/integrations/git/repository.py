"""Find the git repositories that can change a workspace, and where each keeps its hooks and settings."""

import os
from dataclasses import dataclass

from memoryd.system.git import GitError, run_git
from memoryd.system.paths import is_within, work_tree
from memoryd.system.spelling import real_path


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
    """This holds the real paths of one clone's folders."""

    top: str  # the top of the work tree
    common: str  # the git folder that all of its worktrees share
    hooks: str

    @classmethod
    def at(cls, folder: str) -> "Repository":
        """Return the repository that contains `folder`."""
        top = real_path(git(folder, "rev-parse", "--show-toplevel"))
        common = os.path.join(top, git(top, "rev-parse", "--git-common-dir"))
        hooks = os.path.join(top, git(top, "rev-parse", "--git-path", "hooks"))
        return cls(top, real_path(common), real_path(hooks))

    def memoryd_path(self, *names: str) -> str:
        """Return a path in memoryd's own folder inside the git folder."""
        return os.path.join(self.common, "memoryd", *names)

    def can_commit(self, file: str) -> bool:
        """Return whether `file` is in the work tree and not ignored, so that it can be committed."""
        inside = is_within(file, self.top) and not is_within(file, self.common)
        return inside and not git(self.top, "check-ignore", file, check=False)

    def committed_text(self, file: str) -> str:
        """Return the file's text in HEAD, or "" if HEAD lacks the file."""
        return git(self.top, "cat-file", "blob", f"HEAD:{os.path.relpath(file, self.top)}", check=False)


def repositories(root: str) -> list[Repository]:
    """Return the repository that contains the workspace, and then the submodules inside the workspace."""
    if not work_tree(root):
        return []
    outer = Repository.at(root)
    if not os.path.exists(os.path.join(outer.top, ".gitmodules")):
        return [outer]
    listing = git(outer.top, "submodule", "--quiet", "foreach", "--recursive", "pwd -P", check=False)
    submodules = [Repository.at(folder) for folder in listing.splitlines() if is_within(folder, root)]
    return [outer, *submodules]
