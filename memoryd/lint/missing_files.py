"""Ask git why a file is missing: it was removed, or it is not meant to be in every checkout."""

import os
from collections.abc import Collection
from functools import cached_property

from memoryd.links.resolver import folders_above
from memoryd.system.git import GitError
from memoryd.system.paths import work_tree
from memoryd.workspace.inventory import removals
from memoryd.workspace.workspace import Workspace

_SUBMODULE_MODE = "160000"


class MissingFiles:
    """Answers for one run of `check`. Outside a git repository, nothing is known about any file."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def was_removed(self, path: str) -> bool:
        """Whether git once had this file, or a file in this folder."""
        return path.rstrip("/") in self._removed

    def not_checked_out(self, paths: Collection[str]) -> set[str]:
        """Return the paths that a clone would not have: ignored ones, and those in an empty submodule."""
        if not work_tree(self._workspace.root):
            return set()
        absent = set()
        askable = []
        for path in paths:
            if path.partition("/")[0] in ("", ".."):
                continue
            folders = [folder for folder in folders_above(path) if folder]
            if submodule := next(filter(self._submodules.__contains__, folders), None):
                if not os.path.lexists(self._workspace.file(f"{submodule}/.git")):
                    absent.add(path)
            # Git refuses the whole question if one path is outside, in a submodule or behind a symlink.
            elif not any(os.path.islink(self._workspace.file(folder)) for folder in folders):
                askable.append(path)
        if not askable:
            return absent
        try:
            return absent | self._workspace.git.ignored(askable)
        except GitError:
            return absent

    @cached_property
    def _submodules(self) -> set[str]:
        entries = self._workspace.git.ask("ls-files", "-z", "--stage").split("\0")
        return {entry.partition("\t")[2] for entry in entries if entry.startswith(_SUBMODULE_MODE)}

    @cached_property
    def _removed(self) -> set[str]:
        git = self._workspace.git
        uncommitted = git.ask(
            "diff", "-z", "--name-only", "--relative", "--no-renames", "--diff-filter=D", "HEAD"
        )
        files = {*removals(git), *uncommitted.split("\0")}
        return {*files, *(folder for file in files for folder in folders_above(file))} - {""}
