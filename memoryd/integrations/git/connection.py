"""`connect git`. What is particular to this machine stays in the clone's git folder, under `memoryd/`:

hook          what the hooks run: it starts each script in workspaces/
workspaces/   a script for each connected workspace, which signals its daemon
merge         the merge driver for abstracts
merge-notes   the merge driver for notes
made          the folders and files that did not exist before, for `disconnect` to remove
"""

import contextlib
import glob
import os
import re
import shlex

from memoryd.api.errors import MemorydError
from memoryd.integrations.changes import Change, Edits, read
from memoryd.integrations.git.drivers import Drivers
from memoryd.integrations.git.hooks import Hooks
from memoryd.integrations.git.repository import Repository, git, repositories
from memoryd.system.paths import ancestors, own_command, pinned_environment, short_hash

_WAIT_SECONDS = 1.6  # Python's start takes some of the 2 s that a hook may last

_HOOK = """\
# Run by the git hooks, with the hook's name.
# The daemon refreshes after its own commits, and could not answer while it waits for one.
[ -z "${MEMORYD_DAEMON-}" ] || exit 0
# A rebase commits many times, and post-rewrite follows.
[ "$1" != post-commit ] || [ ! -d "$(git rev-parse --git-path rebase-merge)" ] || exit 0
for workspace in "${0%/*}"/workspaces/*; do
    /bin/sh "$workspace" &
done
wait
"""


def _exports() -> str:
    """Git run by a GUI has none of the shell's variables."""
    return "".join(f"export {name}={shlex.quote(value)}\n" for name, value in pinned_environment().items())


class _Clone:
    """One repository's part in the connection of one workspace."""

    def __init__(self, repository: Repository, root: str) -> None:
        self._repository = repository
        self.hooks = Hooks(repository)
        # Hooks run at the top of whichever worktree changed, so a relative path serves them all.
        self._workspace = os.path.join(os.curdir, os.path.relpath(root, repository.top))
        self._script = self._own("workspaces", short_hash(self._workspace))
        self._drivers = Drivers(repository, root)

    @property
    def connected(self) -> bool:
        return os.path.exists(self._script)

    def connect(self, edits: Edits) -> None:
        places = (*ancestors(self.hooks.folder), *ancestors(self._drivers.attributes))
        if made := [os.path.relpath(p, self._repository.common) for p in places if not os.path.lexists(p)]:
            edits.write(self._own("made"), "\n".join(dict.fromkeys(self._made() + made)) + "\n")
        edits.write(self._own("hook"), _HOOK)
        edits.write(self._script, self._signalling(), "signals this workspace")
        self.hooks.install(edits)
        self._drivers.install(edits)

    def disconnect(self, edits: Edits) -> None:
        scripts = os.path.dirname(self._script)
        others = sorted(set(glob.glob(f"{glob.escape(scripts)}/*")) - {self._script})
        if any(map(self._has_workspace, others)):
            edits.remove(self._script, "the hooks stay for this repository's other workspaces")
            self._drivers.release_notes(edits)
            return
        made = [os.path.normpath(os.path.join(self._repository.common, path)) for path in self._made()]
        self.hooks.uninstall(edits)
        self._drivers.uninstall(edits, made_attributes=self._drivers.attributes in made)
        for file in (self._script, *others, *map(self._own, ("hook", "made"))):
            edits.remove(file)
        for folder in () if edits.dry_run else (scripts, self._own(), *made):
            with contextlib.suppress(OSError):  # it holds something of the user's by now
                os.rmdir(folder)

    def problems(self) -> list[str]:
        top = self._repository.top
        if not self.connected:
            return [f"{top} has no hooks for this workspace"]
        found = []
        if missing := self.hooks.missing():
            found.append(f"{', '.join(missing)} in {self.hooks.folder} will not signal")
        script = read(self._script) or ""
        python = re.search(r"^exec (.+?) -P -m memoryd ", script, re.MULTILINE)
        if not python or not os.path.exists(self._own("hook")):
            found.append(f"the scripts in {self._own()} are damaged")
        elif not os.access(shlex.split(python[1])[0], os.X_OK):
            found.append(f"the hooks run {python[1]}, which is gone")
        elif not script.startswith(_exports()):
            found.append("the hooks were connected with another HOME, MEMORYD_HOME or XDG_STATE_HOME")
        if not self._drivers.merges_abstracts():
            found.append(f"{top} lacks the merge driver for abstracts")
        return found

    def merges_notes(self) -> bool:
        return self._drivers.merges_notes()

    def _signalling(self) -> str:
        command = [*own_command(self._workspace), "signal", "git-pull", "--timeout", str(_WAIT_SECONDS)]
        return f"{_exports()}exec {shlex.join(command)}\n"

    def _has_workspace(self, script: str) -> bool:
        """Whether a worktree still has the folder that it signals. One that was renamed can't disconnect."""
        named = re.search(r" -P -m memoryd -C (.+) signal git-pull ", read(script) or "", re.DOTALL)
        listed = git(self._repository.top, "worktree", "list", "--porcelain", check=False)
        tops = [self._repository.top, *re.findall(r"^worktree (.+)", listed, re.MULTILINE)]
        return not named or any(os.path.isdir(os.path.join(top, shlex.split(named[1])[0])) for top in tops)

    def _own(self, *names: str) -> str:
        return os.path.join(self._repository.common, "memoryd", *names)

    def _made(self) -> list[str]:
        return (read(self._own("made")) or "").splitlines()


def _clones(root: str) -> list[_Clone]:
    return [_Clone(repository, root) for repository in repositories(root)]


def connect(root: str, dry_run: bool = False) -> list[Change]:
    if not (clones := _clones(root)):
        raise MemorydError(f"{root} is not in a git repository. Run `git init` there first.")
    edits = Edits(dry_run)
    for clone in clones:
        clone.hooks.check()
    for clone in clones:
        clone.connect(edits)
    return edits.changes


def disconnect(root: str, dry_run: bool = False) -> list[Change]:
    edits = Edits(dry_run)
    for clone in _clones(root):
        clone.disconnect(edits)
    return edits.changes


def problems(root: str) -> list[str] | None:
    """What `connect` would mend. None if the workspace was never connected."""
    clones = _clones(root)
    if not any(clone.connected for clone in clones):
        return None
    return [problem for clone in clones for problem in clone.problems()]


def merges_notes(root: str) -> bool:
    """Whether git merges notes item by item. A clone that version 0.1 connected has no driver for that."""
    return all(clone.merges_notes() for clone in _clones(root))


def describe(root: str) -> str:
    try:
        if not repositories(root):
            return "not a git repository"
        found = problems(root)
    except MemorydError as error:
        return str(error)
    if found is None:
        return "not connected"
    return f"broken: {'; '.join(found)}" if found else "connected"
