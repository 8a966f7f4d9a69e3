"""Record that the user has agreed, by running `init`, that memoryd may work unasked in this folder.

A marker file is kept with the folder, where a clone can't bring it: in the git folder or else `.memoryd/`.
So it outlasts the state folder, and another repository that is put at the same path doesn't inherit it.
"""

import contextlib
import os

from memoryd.api.errors import MemorydError
from memoryd.system import writes
from memoryd.system.paths import OWN_FOLDER, State, plain_git_folder, short_hash
from memoryd.workspace.git import Git

_MIGRATED_TEXT = b"The consent is kept in the workspace.\n"


class Consent:
    """Gives and checks the consent for one workspace."""

    def __init__(self, state: State) -> None:
        self._state = state
        # The name depends on the state folder, because a sandbox or another machine that shares the workspace
        # needs its own consent.
        self._name = f"consent-{short_hash(state.folder)}"
        self._marker_in_workspace = f"{state.root}/{OWN_FOLDER}/{self._name}"
        self._known_untracked: tuple[int, int] | None = None  # the inode and ctime of a marker that git lacks

    def _marker_in_git_folder(self) -> str | None:
        folder = plain_git_folder(self._state.root)
        if not folder:
            return None
        return f"{folder}/memoryd-{self._name}"

    def give(self) -> None:
        """Write the marker, in the git folder if that can be written."""
        marker = self._marker_in_git_folder()
        if not marker or not os.access(os.path.dirname(marker), os.W_OK):
            marker = self._marker_in_workspace
            if os.path.islink(os.path.dirname(marker)):
                raise MemorydError(
                    f"{os.path.dirname(marker)} is a symlink. Remove it, and run `memoryd init` again."
                )
            writes.make_ignored_folder(os.path.dirname(marker))
        with contextlib.suppress(FileExistsError):
            writes.create(marker, b"")
        # The time of this file is when the schedule starts, so a second `init` must not move it.
        if writes.read_if_exists(self._state.initialised) != _MIGRATED_TEXT:
            since = self.since()
            writes.replace(self._state.initialised, _MIGRATED_TEXT)
            if since:
                os.utime(self._state.initialised, (since, since))

    def migrate(self) -> None:
        """Turn the consent of version 0.1, an empty file in the state folder, into a marker."""
        with contextlib.suppress(OSError, MemorydError):  # the next start tries again
            if writes.read_if_exists(self._state.initialised) == b"":
                self.give()

    def since(self) -> float | None:
        """Return when `init` was first run at this path, or None if the state folder no longer knows."""
        try:
            return os.path.getmtime(self._state.initialised)
        except OSError:
            return None

    def is_given(self) -> bool:
        """Tell whether the marker exists, and did not come with the repository."""
        marker = self._marker_in_git_folder()
        if marker and os.path.exists(marker):
            return True
        try:
            found = os.lstat(self._marker_in_workspace)
        except OSError:
            return False
        identity = found.st_ino, found.st_ctime_ns
        if identity != self._known_untracked:
            # A repository could ship a marker, or a symlink to one.
            if Git(self._state.root).ask("ls-files", "--", OWN_FOLDER):
                return False
            self._known_untracked = identity
        return True
