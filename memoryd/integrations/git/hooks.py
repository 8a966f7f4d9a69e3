"""Add one line to each git hook, and remove it again, without changing what the hook did before.

A shell script gets the line at its top, so that no `exit` comes before it. Any other hook is moved to the
backup folder, which lies beside the hooks folder. A wrapper script takes its place, has our line, and then
runs the moved hook. In the backup folder a hook keeps its name and its depth, and has symlinks to its old
neighbours. It needs these because hooks often find their files by `$0`, or are relative symlinks.
"""

import os
import re

from memoryd.api.errors import MemorydError
from memoryd.integrations.changes import Edits, read
from memoryd.integrations.git.repository import Repository
from memoryd.system.paths import is_within

# post-merge is not enough: `pull --rebase` skips it, and so does the commit that resolves a conflict.
HOOKS = ("post-merge", "post-rewrite", "post-checkout", "post-commit")

_SHELL_SHEBANG = re.compile(r"#![ \t]*(?:\S*/env[ \t]+)?(?:\S*/)?(?:ba|da|k|z)?sh(?:[ \t][^\r\n]*)?\n")
# A polyglot, such as some launchers of pip, is a shell script that has another language run the same file.
_POLYGLOT = re.compile(r'\bexec\b.{0,500}\$\{?0\}?"? +"?\$[@{*]')
_HEADER = "#!/bin/sh\n# Made by `memoryd connect git`.\n"
_BACKUP_SUFFIX = ".memoryd"
_REPOSITORY_LIST = "memoryd-repositories"


def _signal_line(name: str) -> str:
    """Return our line for a hook. It names no local path, and does nothing in an unconnected clone."""
    script = '"$(git rev-parse --git-common-dir)/memoryd/hook"'
    return f"(/bin/sh {script} {name}) </dev/null >/dev/null 2>&1 || : # memoryd\n"


def _run_backup_lines(name: str) -> str:
    """Return the lines by which a wrapper runs the user's hook in the backup folder."""
    return (
        f'before="$(CDPATH= cd "${{0%/*}}" && pwd -P){_BACKUP_SUFFIX}/{name}"\n'
        'if [ -x "$before" ]; then exec "$before" "$@"; fi\n'
    )


class Hooks:
    """This installs, checks and removes memoryd's line in the hooks of one repository."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self.folder = repository.hooks
        # husky 9 rewrites `.husky/_` at each npm install, and has `sh` run the scripts one level up.
        self._uses_husky = os.path.basename(self.folder) == "_" and os.path.isfile(self._file("h"))
        if self._uses_husky:
            self.folder = os.path.dirname(self.folder)
        self._backup_folder = self.folder + _BACKUP_SUFFIX

    def missing(self) -> list[str]:
        """Return the names of the hooks that won't signal, because they lack our line or are not run."""
        return [
            name for name in HOOKS if _signal_line(name) not in self._text(name) or not self._is_run(name)
        ]

    def require_installable(self) -> None:
        """Raise if `install` could not finish. Call this before anything is changed."""
        if os.path.exists(self.folder) and not os.path.isdir(self.folder):
            raise MemorydError(
                f"Hooks are switched off: core.hooksPath is {self.folder}, which is not a folder. "
                "Unset it, or run `git config core.hooksPath .git/hooks` in this clone."
            )
        if os.path.islink(self._backup_folder):
            raise MemorydError(
                f"{self._backup_folder} is a symlink, and hooks would be moved there. Remove it."
            )
        for name in self.missing():
            file = self._file(name)
            if os.path.isdir(file):
                raise MemorydError(f"{file} is a folder, which git can't run. Rename it.")
            if self._needs_wrapper(name) and self._has_backup(name):
                raise MemorydError(
                    f"{file} has replaced memoryd's hook, which ran the older {self._backup_file(name)}. "
                    "Remove the one that you no longer want, and try again."
                )

    def install(self, edits: Edits) -> None:
        wrapped_any = False
        for name in self.missing():
            if self._needs_wrapper(name):
                self._wrap(name, edits)
                wrapped_any = True
            else:
                self._add_line(name, edits)
        self._update_repository_list(edits, connecting=True)
        if wrapped_any and not edits.dry_run:
            self._link_neighbours()

    def _wrap(self, name: str, edits: Edits) -> None:
        """Move the user's hook to the backup folder, and put a wrapper in its place."""
        file = self._file(name)
        backup = self._backup_file(name)
        note = ""
        if self._repository.can_commit(file):
            note = f"commit it with {os.path.basename(self._backup_folder)}/, or others lose the old hook"
        if edits.record("move", file, f"to {backup}, where the new hook runs it"):
            os.makedirs(self._backup_folder, exist_ok=True)
            os.rename(file, backup)
        edits.write(file, _HEADER + _signal_line(name) + _run_backup_lines(name), note, mode=0o755)

    def _add_line(self, name: str, edits: Edits) -> None:
        """Make a hook signal that is a shell script, or that does not exist yet."""
        file = self._file(name)
        text = self._text(name)
        line = _signal_line(name)
        note = ""
        if self._repository.can_commit(file):
            note = "commit it; it does nothing for others"
        if line in text:
            if edits.record("update", file, "made executable"):
                os.chmod(file, os.stat(file).st_mode | 0o111)
        elif os.path.exists(file):
            shebang_end = 0
            if text.startswith("#!"):
                shebang_end = text.find("\n") + 1
            edits.write(file, text[:shebang_end] + line + text[shebang_end:], note)
        else:
            script = _HEADER + line
            if self._has_backup(name):  # our wrapper was deleted
                script += _run_backup_lines(name)
            edits.write(file, script, note, mode=0o755)

    def _link_neighbours(self) -> None:
        """Give the backup folder a symlink to each file of the hooks folder that it lacks."""
        for name in set(os.listdir(self.folder)) - set(os.listdir(self._backup_folder)):
            if not name.endswith(".sample"):
                os.symlink(self._neighbour_link(name), self._backup_file(name))

    def uninstall(self, edits: Edits) -> None:
        other_repositories = self._update_repository_list(edits, connecting=False)
        if other_repositories:
            edits.record("keep", self.folder, "other repositories use these hooks")
            return
        for name in HOOKS:
            # The tool pre-commit renames a hook that is in its way to NAME.legacy, and goes on running it.
            for file_name in (name, f"{name}.legacy"):
                if _signal_line(name) in self._text(file_name):
                    self._remove_line(name, file_name, edits)
        if not edits.dry_run:
            self._remove_backup_folder()

    def _remove_line(self, name: str, file_name: str, edits: Edits) -> None:
        """Remove the line for the hook `name` from a file.

        If memoryd wrote the whole file, remove the file or put the user's old hook back in its place.
        """
        file = self._file(file_name)
        backup = self._backup_file(name)
        rest = self._text(file_name).replace(_signal_line(name), "")
        if _signal_line(name).rstrip() in self._repository.committed_text(file):
            edits.record("keep", file, "it is committed, and does nothing in this clone now")
        elif rest not in (_HEADER, _HEADER + _run_backup_lines(name)):
            edits.write(file, rest)
        elif not self._has_backup(name):
            edits.remove(file)
        elif edits.record("move", backup, f"back to {file}"):
            os.replace(backup, file)

    def _remove_backup_folder(self) -> None:
        """Remove the backup folder, if it holds nothing but our symlinks."""
        if not os.path.isdir(self._backup_folder) or os.path.islink(self._backup_folder):
            return
        names = os.listdir(self._backup_folder)
        if any(self._has_backup(name) for name in names):
            return
        for name in names:
            os.unlink(self._backup_file(name))
        os.rmdir(self._backup_folder)

    def _update_repository_list(self, edits: Edits, connecting: bool) -> list[str]:
        """Add this repository to the list of those that share the hooks folder, or remove it.

        Return the other repositories. Only a hooks folder outside the repository has such a list.
        """
        git_folder = self._repository.common
        if is_within(self.folder, self._repository.top) or is_within(self.folder, git_folder):
            return []
        file = self._file(_REPOSITORY_LIST)
        listed = (read(file) or "").splitlines()
        others = [folder for folder in listed if folder != git_folder and os.path.isdir(folder)]
        folders = list(others)
        if connecting:
            folders.append(git_folder)
        if folders:
            edits.write(file, "\n".join(sorted(folders)) + "\n")
        else:
            edits.remove(file)
        return others

    def _needs_wrapper(self, name: str) -> bool:
        """Return whether the hook is one of the user's that can't take our line."""
        file = self._file(name)
        text = self._text(name)
        if not os.path.lexists(file) or text.startswith(_HEADER):
            return False
        if os.path.islink(file):  # its target is not ours to edit
            return True
        if self._uses_husky:
            return False
        if not self._is_run(name):  # a hook that is switched off must stay off
            return True
        return not _SHELL_SHEBANG.match(text) or bool(_POLYGLOT.search(text))

    def _has_backup(self, name: str) -> bool:
        """Return whether the backup folder has the user's file of this name, and not just our symlink."""
        backup = self._backup_file(name)
        if os.path.islink(backup):
            return os.readlink(backup) != self._neighbour_link(name)
        return os.path.exists(backup)

    def _is_run(self, name: str) -> bool:
        """Return whether the hook would be run. Git needs it to be executable, and husky does not."""
        return self._uses_husky or os.access(self._file(name), os.X_OK)

    def _neighbour_link(self, name: str) -> str:
        """Return the relative path from the backup folder to a file in the hooks folder."""
        return os.path.join(os.pardir, os.path.basename(self.folder), name)

    def _file(self, name: str) -> str:
        return os.path.join(self.folder, name)

    def _backup_file(self, name: str) -> str:
        return os.path.join(self._backup_folder, name)

    def _text(self, name: str) -> str:
        """Return the text of a file in the hooks folder, or "" if it is missing or is not a regular file."""
        file = self._file(name)
        if not os.path.isfile(file):
            return ""
        return read(file) or ""
