"""Whether the user has agreed, by running `init`, that memoryd may work unasked in this folder.

The mark is kept with the folder, where a clone can't bring it: in the git folder, or else in `.memoryd/`. So
it outlasts the state folder, and another repository that is put at the same path doesn't inherit it.
"""

import contextlib
import os

from memoryd.api.errors import MemorydError
from memoryd.system import writes
from memoryd.system.paths import OWN_FOLDER, State, short_hash, usual_git_folder
from memoryd.workspace.git import Git

_MOVED = b"The consent is kept in the workspace.\n"


class Consent:
    def __init__(self, state: State) -> None:
        self._state = state
        # Named for the state folder: a sandbox or another machine that shares the workspace needs its own.
        self._name = f"consent-{short_hash(state.folder)}"
        self._in_workspace = f"{state.root}/{OWN_FOLDER}/{self._name}"
        self._untracked: tuple[int, int] | None = None  # the mark that git was last asked about

    def _in_git_folder(self) -> str | None:
        folder = usual_git_folder(self._state.root)
        return folder and f"{folder}/memoryd-{self._name}"

    def give(self) -> None:
        mark = self._in_git_folder()
        if not mark or not os.access(os.path.dirname(mark), os.W_OK):
            mark = self._in_workspace
            if os.path.islink(os.path.dirname(mark)):
                raise MemorydError(
                    f"{os.path.dirname(mark)} is a symlink. Remove it, and run `memoryd init` again."
                )
            writes.make_ignored_folder(os.path.dirname(mark))
        with contextlib.suppress(FileExistsError):
            writes.create(mark, b"")
        # The time of this file is when the schedule starts, so a second `init` must not move it.
        if writes.read_if_there(self._state.initialised) != _MOVED:
            since = self.since()
            writes.replace(self._state.initialised, _MOVED)
            if since:
                os.utime(self._state.initialised, (since, since))

    def migrate(self) -> None:
        """Version 0.1 kept the consent as an empty file in the state. It passes to the folder there now."""
        with contextlib.suppress(OSError, MemorydError):  # the next start tries again
            if writes.read_if_there(self._state.initialised) == b"":
                self.give()

    def since(self) -> float | None:
        """When `init` was first run at this path, if the state still knows."""
        try:
            return os.path.getmtime(self._state.initialised)
        except OSError:
            return None

    def is_given(self) -> bool:
        if (mark := self._in_git_folder()) and os.path.exists(mark):
            return True
        try:
            found = os.lstat(self._in_workspace)
        except OSError:
            return False
        identity = found.st_ino, found.st_ctime_ns
        if identity != self._untracked:
            # A repository could ship a mark, or a symlink to one.
            if Git(self._state.root).ask("ls-files", "--", OWN_FOLDER):
                return False
            self._untracked = identity
        return True
