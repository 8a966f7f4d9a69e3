"""`janitor.commit`: commit the janitor's own changes, and nobody else's."""

import os

from memoryd.api.janitor import JanitorRun
from memoryd.janitor.abstracts.block import outside_block
from memoryd.journal.rewrite import Rewrite
from memoryd.system.git import GitError
from memoryd.system.steps import Steps, in_thread
from memoryd.system.writes import read_if_there
from memoryd.workspace.areas import is_abstract
from memoryd.workspace.files import text_of
from memoryd.workspace.privacy import Privacy
from memoryd.workspace.workspace import Workspace


class Commit:
    def __init__(self, workspace: Workspace, notes: list[str]) -> None:
        """Made before the run, to learn which notes hold somebody's uncommitted work."""
        self._workspace = workspace
        self._dirty = set(workspace.git.uncommitted([self._real(path) for path in notes], committing=True))

    def _real(self, path: str) -> str:
        return os.path.relpath(os.path.realpath(self._workspace.file(path)), self._workspace.root)

    def make(self, rewrites: list[Rewrite], result: JanitorRun) -> Steps[str | None]:
        """The new commit. What stands in the way goes into the result's warnings."""
        git = self._workspace.git
        groups = [[self._real(r.path), *(self._real(c.path) for c in r.copies)] for r in rewrites]
        changed = set(git.uncommitted([path for group in groups for path in group], committing=True))
        privacy = Privacy(self._workspace, [path for group in groups for path in group])
        paths: list[str] = []
        for rewrite, group in zip(rewrites, groups, strict=True):
            if group[0] not in changed:
                continue  # git ignores the note, so its items must not reach git by way of the archive
            if len(set(map(privacy.repository, group))) > 1:
                result["warnings"].append(
                    f"git ignores the archive, so {rewrite.path} is not committed: "
                    "no other clone could restore its items."
                )
            elif self._is_ours(rewrite, group[0]):
                paths += [path for path in group if path in changed]
            else:
                result["warnings"].append(
                    f"{rewrite.path} has other changes too, so it is left for you to commit."
                )
        if not paths:
            return None
        message = "memoryd: archive expired items" if result["archived"] else "memoryd: tidy the notes"
        try:
            yield from in_thread(lambda: git.commit_only(paths, message))  # its hooks may take minutes
        except GitError as error:
            result["errors"].append(f"The changes were made, but not committed. {error}")
            return None
        return git.head()

    def _is_ours(self, rewrite: Rewrite, path: str) -> bool:
        generated = is_abstract(path) and not outside_block(text_of(rewrite.before or b"").text).strip()
        return (generated or path not in self._dirty) and read_if_there(
            self._workspace.file(path)
        ) == rewrite.after
