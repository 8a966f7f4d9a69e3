"""Commit the janitor's own changes, and nobody else's, when the setting `janitor.commit` is on."""

import os

from memoryd.api.janitor import JanitorRun
from memoryd.journal.rewrite import Rewrite
from memoryd.notes.formats.abstract import outside_block
from memoryd.system.git import GitError
from memoryd.system.steps import Steps, in_thread
from memoryd.system.writes import read_if_exists
from memoryd.workspace.areas import is_abstract
from memoryd.workspace.files import text_of
from memoryd.workspace.privacy import Privacy
from memoryd.workspace.workspace import Workspace


class Committer:
    """Commits one run's changes. Create it before the run, to record which notes have uncommitted work."""

    def __init__(self, workspace: Workspace, notes: list[str]) -> None:
        self._workspace = workspace
        real_paths = [self._real_path(path) for path in notes]
        self._dirty_before = set(workspace.git.uncommitted(real_paths, committing=True))

    def commit(self, rewrites: list[Rewrite], result: JanitorRun) -> Steps[str | None]:
        """Return the new commit's id, if any. Obstacles are added to the result's warnings and errors."""
        git = self._workspace.git
        paths = self._paths_to_commit(rewrites, result["warnings"])
        if not paths:
            return None
        message = "memoryd: tidy the notes"
        if result["archived"]:
            message = "memoryd: archive expired items"
        try:
            yield from in_thread(lambda: git.commit_only(paths, message))  # Git's hooks may take minutes.
        except GitError as error:
            result["errors"].append(f"The changes were made, but not committed. {error}")
            return None
        return git.head()

    def _paths_to_commit(self, rewrites: list[Rewrite], warnings: list[str]) -> list[str]:
        """Choose the files to commit. A note and its new archive entries go together, or not at all."""
        groups = [self._note_and_entries(rewrite) for rewrite in rewrites]
        all_paths = [path for group in groups for path in group]
        changed = set(self._workspace.git.uncommitted(all_paths, committing=True))
        privacy = Privacy(self._workspace, all_paths)
        paths: list[str] = []
        for rewrite, group in zip(rewrites, groups, strict=True):
            note = group[0]
            if note not in changed:
                continue  # Git ignores the note, so its items must not reach git through the archive.
            repositories = {privacy.repository(path) for path in group}
            if len(repositories) > 1:
                warnings.append(
                    f"git ignores the archive, so {rewrite.path} is not committed: "
                    "no other clone could restore its items."
                )
            elif self._has_only_our_changes(rewrite, note):
                paths += [path for path in group if path in changed]
            else:
                warnings.append(f"{rewrite.path} has other changes too, so it is left for you to commit.")
        return paths

    def _note_and_entries(self, rewrite: Rewrite) -> list[str]:
        paths = [rewrite.path, *(copy.path for copy in rewrite.copies)]
        return [self._real_path(path) for path in paths]

    def _real_path(self, path: str) -> str:
        """Resolve the symlinks in a path, and give it relative to the workspace."""
        return os.path.relpath(self._workspace.scope.file_on_disk(path), self._workspace.root)

    def _has_only_our_changes(self, rewrite: Rewrite, path: str) -> bool:
        """Whether a note had no uncommitted work before the run, and nobody has edited it since."""
        is_generated = is_abstract(path) and not outside_block(text_of(rewrite.before or b"").text).strip()
        if path in self._dirty_before and not is_generated:
            return False
        return read_if_exists(self._workspace.file(path)) == rewrite.after
