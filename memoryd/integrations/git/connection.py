"""Carry out `connect git` and `disconnect git`. This module is a `Target`.

The files that are specific to this machine stay in the clone's git folder, under `memoryd/`:

hook          is run by the git hooks, and starts each script in workspaces/
workspaces/   has a script for each connected workspace, which signals its daemon
merge         is the merge driver for abstracts
merge-notes   is the merge driver for notes
made          lists the folders and files that `connect` created, for `disconnect` to remove
"""

import contextlib
import glob
import os
import re
import shlex

from memoryd.api.errors import MemorydError
from memoryd.integrations.changes import Change, Edits, read
from memoryd.integrations.git.drivers import MergeDrivers
from memoryd.integrations.git.hooks import Hooks
from memoryd.integrations.git.repository import Repository, git, repositories
from memoryd.integrations.targets import CONNECTED, ConnectionState
from memoryd.system.paths import ancestors, own_command, pinned_environment, short_hash

_WAIT_SECONDS = 1.6  # a hook may last 2 s, and Python needs a part of that to start

_NOT_IN_FIRST_RELEASE = ["post-applypatch"]  # a clone that lacks only this hook is outdated, not broken

_HOOK = """\
# Run by the git hooks, with the hook's name.
# The daemon refreshes after its own commits, and could not answer while it waits for one.
[ -z "${MEMORYD_DAEMON-}" ] || exit 0
# A rebase commits many times, and post-rewrite follows.
[ "$1" != post-commit ] || [ ! -d "$(git rev-parse --git-path rebase-merge)" ] || exit 0
[ "$1" != post-applypatch ] || [ ! -f "$(git rev-parse --git-path rebase-apply/rebasing)" ] || exit 0
for workspace in "${0%/*}"/workspaces/*; do
    /bin/sh "$workspace" &
done
wait
"""


def _export_lines() -> str:
    """Return shell lines that set the variables which locate the socket. Git run by a GUI lacks them."""
    return "".join(f"export {name}={shlex.quote(value)}\n" for name, value in pinned_environment().items())


class _Connection:
    """This is the connection between one workspace and one of the repositories that can change it."""

    def __init__(self, repository: Repository, root: str) -> None:
        self._repository = repository
        self.hooks = Hooks(repository)
        self.drivers = MergeDrivers(repository, root)
        # Hooks run at the top of the worktree that changed, so a relative path works for every worktree.
        self._workspace = os.path.join(os.curdir, os.path.relpath(root, repository.top))
        self._hook_script = repository.memoryd_path("hook")
        self._created_list = repository.memoryd_path("made")
        self._scripts_folder = repository.memoryd_path("workspaces")
        self._signal_script = os.path.join(self._scripts_folder, short_hash(self._workspace))

    @property
    def connected(self) -> bool:
        return os.path.exists(self._signal_script)

    def connect(self, edits: Edits) -> None:
        self._record_created_paths(edits)
        edits.write(self._hook_script, _HOOK)
        edits.write(self._signal_script, self._signal_script_text(), "signals this workspace")
        self.hooks.install(edits)
        self.drivers.install(edits)

    def disconnect(self, edits: Edits) -> None:
        """Remove the workspace's script. If no other workspace is connected, remove everything else too."""
        scripts = glob.glob(f"{glob.escape(self._scripts_folder)}/*")
        other_scripts = sorted(script for script in scripts if script != self._signal_script)
        if any(self._workspace_exists(script) for script in other_scripts):
            edits.remove(self._signal_script, "the hooks stay for this repository's other workspaces")
            self.drivers.release_notes(edits)
            return
        git_folder = self._repository.common
        created = [os.path.normpath(os.path.join(git_folder, path)) for path in self._created_paths()]
        self.hooks.uninstall(edits)
        self.drivers.uninstall(edits, created_attributes=self.drivers.attributes_file in created)
        for file in (self._signal_script, *other_scripts, self._hook_script, self._created_list):
            edits.remove(file)
        if edits.dry_run:
            return
        for folder in (self._scripts_folder, self._repository.memoryd_path(), *created):
            with contextlib.suppress(OSError):  # the user may have put something in it
                os.rmdir(folder)

    def problems(self) -> list[str]:
        top = self._repository.top
        if not self.connected:
            return [f"{top} has no hooks for this workspace"]
        found = []
        missing = self.hooks.missing()
        if missing and missing != _NOT_IN_FIRST_RELEASE:
            found.append(f"{', '.join(missing)} in {self.hooks.folder} will not signal")
        if problem := self._script_problem():
            found.append(problem)
        if not self.drivers.merges_abstracts():
            found.append(f"{top} lacks the merge driver for abstracts")
        return found

    def _script_problem(self) -> str | None:
        """Return the reason why the scripts can't signal this workspace's daemon, or None if they can."""
        script = read(self._signal_script) or ""
        python = re.search(r"^exec (.+?) -P -m memoryd ", script, re.MULTILINE)
        if not python or not os.path.exists(self._hook_script):
            return f"the scripts in {self._repository.memoryd_path()} are damaged"
        if not os.access(shlex.split(python[1])[0], os.X_OK):
            return f"the hooks run {python[1]}, which is gone"
        if not script.startswith(_export_lines()):
            return "the hooks were connected with another HOME, MEMORYD_HOME or XDG_STATE_HOME"
        return None

    def _signal_script_text(self) -> str:
        command = [*own_command(self._workspace), "signal", "git-pull", "--timeout", str(_WAIT_SECONDS)]
        return f"{_export_lines()}exec {shlex.join(command)}\n"

    def _workspace_exists(self, script: str) -> bool:
        """Return whether some worktree still has the workspace that the script signals.

        A workspace that was renamed can no longer disconnect, so its script must not keep the hooks.
        """
        named = re.search(r" -P -m memoryd -C (.+) signal git-pull ", read(script) or "", re.DOTALL)
        if not named:
            return True
        workspace = shlex.split(named[1])[0]
        listing = git(self._repository.top, "worktree", "list", "--porcelain", check=False)
        worktrees = [self._repository.top, *re.findall(r"^worktree (.+)", listing, re.MULTILINE)]
        return any(os.path.isdir(os.path.join(worktree, workspace)) for worktree in worktrees)

    def _record_created_paths(self, edits: Edits) -> None:
        """Add to `made` the folders and files that the hooks and the drivers are about to create."""
        needed = [*ancestors(self.hooks.folder), *ancestors(self.drivers.attributes_file)]
        missing = [
            os.path.relpath(path, self._repository.common) for path in needed if not os.path.lexists(path)
        ]
        if missing:
            paths = dict.fromkeys(self._created_paths() + missing)
            edits.write(self._created_list, "\n".join(paths) + "\n")

    def _created_paths(self) -> list[str]:
        """Return the paths in `made`. They are relative to the git folder."""
        return (read(self._created_list) or "").splitlines()


def _connections(root: str) -> list[_Connection]:
    return [_Connection(repository, root) for repository in repositories(root)]


def connect(root: str, dry_run: bool = False) -> list[Change]:
    """Install the hooks and the merge drivers in the workspace's repository and in its submodules."""
    connections = _connections(root)
    if not connections:
        raise MemorydError(f"{root} is not in a git repository. Run `git init` there first.")
    for connection in connections:
        connection.hooks.require_installable()
    edits = Edits(dry_run)
    for connection in connections:
        connection.connect(edits)
    return edits.changes


def disconnect(root: str, dry_run: bool = False) -> list[Change]:
    edits = Edits(dry_run)
    for connection in _connections(root):
        connection.disconnect(edits)
    return edits.changes


def problems(root: str) -> list[str] | None:
    """Return the faults that `connect` would fix, or None if the workspace is not connected at all."""
    connections = _connections(root)
    if not any(connection.connected for connection in connections):
        return None
    found = []
    for connection in connections:
        found += connection.problems()
    return found


def shortcomings(root: str) -> list[str]:
    """Return what connecting again would improve in a connection that works, such as one of version 0.1."""
    connections = _connections(root)
    found = []
    if not all(connection.drivers.merges_notes() for connection in connections):
        found.append("items that two machines add to one note will conflict")
    if any(connection.hooks.missing() for connection in connections):
        found.append("`git am` sends no signal")
    if any(connection.hooks.blocking_lfs() for connection in connections):
        found.append("Git LFS can't install or update its hooks")
    return found


def describe(root: str) -> ConnectionState:
    try:
        if not repositories(root):
            return ConnectionState(False, "not a git repository")
        found = problems(root)
        is_outdated = found == [] and bool(shortcomings(root))
    except MemorydError as error:
        return ConnectionState(False, str(error))
    if found is None:
        return ConnectionState(False, "not connected")
    if found:
        return ConnectionState(False, f"broken: {'; '.join(found)}")
    if is_outdated:
        return ConnectionState(True, "connected, but out of date: connect again")
    return CONNECTED
