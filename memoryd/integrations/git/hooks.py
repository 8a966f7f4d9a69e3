"""Put one line in each hook, and take it out again, without changing what the hook did before.

A shell script gets the line at its top, where no `exit` comes first. Any other hook moves to a folder
beside the hooks, and a script with the line takes its place and runs it. There it keeps its name and
its depth, and has links to its old neighbours: hooks find their work by `$0`, and are often relative
symlinks.
"""

import os
import re

from memoryd.api.errors import MemorydError
from memoryd.integrations.changes import Edits, read
from memoryd.integrations.git.repository import Repository
from memoryd.system.paths import is_within

# `pull --rebase` skips post-merge, and so does the commit that ends a conflict.
HOOKS = ("post-merge", "post-rewrite", "post-checkout", "post-commit")

_SHELL = re.compile(r"#![ \t]*(?:\S*/env[ \t]+)?(?:\S*/)?(?:ba|da|k|z)?sh(?:[ \t][^\r\n]*)?\n")
# It starts as a shell script, and has another language read the same file, as pip's launchers may.
_POLYGLOT = re.compile(r'\bexec\b.{0,500}\$\{?0\}?"? +"?\$[@{*]')
_HEAD = "#!/bin/sh\n# Made by `memoryd connect git`.\n"
_ASIDE = ".memoryd"
_USERS = "memoryd-repositories"


def _line(name: str) -> str:
    """It names no path of this machine, and does nothing in a clone that isn't connected."""
    script = '"$(git rev-parse --git-common-dir)/memoryd/hook"'
    return f"(/bin/sh {script} {name}) </dev/null >/dev/null 2>&1 || : # memoryd\n"


def _hand_over(name: str) -> str:
    return (
        f'before="$(CDPATH= cd "${{0%/*}}" && pwd -P){_ASIDE}/{name}"\n'
        'if [ -x "$before" ]; then exec "$before" "$@"; fi\n'
    )


class Hooks:
    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        folder = repository.hooks
        # husky 9 rewrites `.husky/_` at each npm install, and has `sh` run the scripts one level up.
        self._husky = os.path.basename(folder) == "_" and os.path.isfile(os.path.join(folder, "h"))
        self.folder = os.path.dirname(folder) if self._husky else folder
        self._aside = self.folder + _ASIDE

    def missing(self) -> list[str]:
        """The hooks that won't signal."""
        return [name for name in HOOKS if _line(name) not in self._text(name) or not self._runs(name)]

    def check(self) -> None:
        """Refuse, before anything has changed, what `install` could not finish."""
        if os.path.exists(self.folder) and not os.path.isdir(self.folder):
            raise MemorydError(
                f"Hooks are switched off: core.hooksPath is {self.folder}, which is no folder. "
                "Unset it, or run `git config core.hooksPath .git/hooks` in this clone."
            )
        if os.path.islink(self._aside):
            raise MemorydError(f"{self._aside} is a symlink, and hooks would be moved there. Remove it.")
        for name in self.missing():
            aside = os.path.join(self._aside, name)
            if os.path.isdir(self._file(name)):
                raise MemorydError(f"{self._file(name)} is a folder, which git can't run. Rename it.")
            if self._must_move(name) and self._is_aside(name):
                raise MemorydError(
                    f"{self._file(name)} has replaced memoryd's hook, which ran the older {aside}. "
                    "Remove the one that you no longer want, and try again."
                )

    def install(self, edits: Edits) -> None:
        moved = False
        for name in self.missing():
            file, text = self._file(name), self._text(name)
            note = "commit it; it does nothing for others" if self._repository.shares(file) else ""
            if self._must_move(name):
                moved, aside = True, os.path.join(self._aside, name)
                if edits.announce("move", file, f"to {aside}, where the new hook runs it"):
                    os.makedirs(self._aside, exist_ok=True)
                    os.rename(file, aside)
                if note:
                    note = f"commit it with {os.path.basename(self._aside)}/, or others lose the old hook"
                edits.write(file, _HEAD + _line(name) + _hand_over(name), note, 0o755)
            elif _line(name) in text:
                if edits.announce("update", file, "made executable"):
                    os.chmod(file, os.stat(file).st_mode | 0o111)
            elif os.path.exists(file):
                top = text.find("\n") + 1 if text.startswith("#!") else 0
                edits.write(file, text[:top] + _line(name) + text[top:], note)
            else:
                again = _hand_over(name) if self._is_aside(name) else ""
                edits.write(file, _HEAD + _line(name) + again, note, 0o755)
        self._enlist(edits, joining=True)
        if moved and not edits.dry_run:
            for name in set(os.listdir(self.folder)) - set(os.listdir(self._aside)):
                if not name.endswith(".sample"):
                    os.symlink(self._neighbour(name), os.path.join(self._aside, name))

    def uninstall(self, edits: Edits) -> None:
        if self._enlist(edits, joining=False):
            edits.announce("keep", self.folder, "other repositories use these hooks")
            return
        for name in HOOKS:
            # pre-commit renames a hook that it finds in its way, and goes on running it.
            for place in (name, f"{name}.legacy"):
                if _line(name) in self._text(place):
                    self._take_out(name, place, edits)
        if os.path.isdir(self._aside) and not os.path.islink(self._aside) and not edits.dry_run:
            names = os.listdir(self._aside)
            if not any(map(self._is_aside, names)):
                for name in names:
                    os.unlink(os.path.join(self._aside, name))
                os.rmdir(self._aside)

    def _take_out(self, name: str, place: str, edits: Edits) -> None:
        file, aside = self._file(place), os.path.join(self._aside, name)
        rest = self._text(place).replace(_line(name), "")
        if _line(name).rstrip() in self._repository.committed(file):
            edits.announce("keep", file, "it is committed, and does nothing in this clone now")
        elif rest not in (_HEAD, _HEAD + _hand_over(name)):
            edits.write(file, rest)
        elif not self._is_aside(name):
            edits.remove(file)
        elif edits.announce("move", aside, f"back to {file}"):
            os.replace(aside, file)

    def _enlist(self, edits: Edits, joining: bool) -> bool:
        """Keep the list of who uses a hooks folder outside the repository. True if others do."""
        own = self._repository
        if is_within(self.folder, own.top) or is_within(self.folder, own.common):
            return False
        file = self._file(_USERS)
        others = [user for user in (read(file) or "").splitlines() if user != own.common]
        others = list(filter(os.path.isdir, others))
        if users := sorted(others + [own.common] * joining):
            edits.write(file, "".join(user + "\n" for user in users))
        else:
            edits.remove(file)
        return bool(others)

    def _must_move(self, name: str) -> bool:
        file, text = self._file(name), self._text(name)
        if not os.path.lexists(file) or text.startswith(_HEAD):
            return False
        # A symlink's target isn't ours to edit, and a hook that is switched off must stay so.
        shell = self._runs(name) and _SHELL.match(text) and not _POLYGLOT.search(text)
        return os.path.islink(file) or not (self._husky or shell)

    def _is_aside(self, name: str) -> bool:
        """Whether the folder beside the hooks has a file of the user's by this name, not just our link."""
        file = os.path.join(self._aside, name)
        return os.readlink(file) != self._neighbour(name) if os.path.islink(file) else os.path.exists(file)

    def _runs(self, name: str) -> bool:
        return self._husky or os.access(self._file(name), os.X_OK)

    def _neighbour(self, name: str) -> str:
        return os.path.join(os.pardir, os.path.basename(self.folder), name)

    def _file(self, name: str) -> str:
        return os.path.join(self.folder, name)

    def _text(self, name: str) -> str:
        return (os.path.isfile(self._file(name)) and read(self._file(name))) or ""
