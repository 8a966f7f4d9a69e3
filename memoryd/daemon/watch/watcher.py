"""Turn file events into hints, which are paths at which something may have changed."""

import contextlib
import errno
import logging
import os
import posixpath
import sys
from collections.abc import Callable, Collection

from memoryd.api.errors import MemorydError, describe
from memoryd.api.problems import Problem, raise_limit_command
from memoryd.workspace.ignore import IGNORE_FILE
from memoryd.workspace.scan import Scan
from memoryd.workspace.scope import Scope

if sys.platform == "linux":
    from memoryd.daemon.watch.inotify import InotifyEvents as Events
else:
    from memoryd.daemon.watch.recursive import RecursiveEvents as Events

log = logging.getLogger(__name__)

ROOT = ""  # As a hint, this path means that anything in the workspace may have changed.

_SYSCTL_FOR_ERRNO = {
    errno.ENOSPC: "fs.inotify.max_user_watches",
    errno.EMFILE: "fs.inotify.max_user_instances",
}
RESTART_COMMAND = "memoryd stop && memoryd status"


class Watcher:
    """Watches the workspace, and knows when its own events can't be trusted."""

    def __init__(self, scope: Callable[[], Scope], hint: Callable[[str, bool], None]) -> None:
        """`hint` is called with a path from the root, and with True if all below it may have changed."""
        self._scope = scope
        self._root = scope().root
        self._hint = hint
        self._events: Events | None = None
        self._watched_identity: tuple[int, int] | None = None
        self._failure: Problem | None = None

    @property
    def problem(self) -> Problem | None:
        """Why the events can't be trusted, if they can't.

        It is None before the first start, because the refresh at start-up follows and finds every change.
        """
        events = self._events
        if self._failure or not events:
            return self._failure
        if not events.is_alive():
            return _problem("The file watcher has stopped.")
        # When the root is deleted or renamed, the events stop although the threads keep running.
        if self._root_identity() != self._watched_identity:
            return _problem("The workspace folder was moved or replaced.")
        return None

    def start(self) -> None:
        """Start or restart watching. A failure only sets `problem`, as signals work without a watcher."""
        self.stop()
        self._failure = None
        self._watched_identity = self._root_identity()
        try:
            self._events = Events(self._root, self.dispatch, self._root_deleted)
            with contextlib.suppress(MemorydError):  # the next refresh reports why the scan fails
                self._events.watch(self._scope().scan().folders, replacing=(ROOT,))
        except (OSError, RuntimeError) as error:
            self._fail(error)
            self.stop()

    def stop(self) -> None:
        events = self._events
        self._events = None
        if events:
            events.stop()

    def follow(self, scan: Scan, places: Collection[str] = (ROOT,)) -> None:
        """Watch the folders that a scan of `places` has entered, and no others in those places."""
        events = self._events
        if not events:
            return
        replacing = [f"{place}/".lstrip("/") for place in places]
        replacing += [path for path in scan.left_out if path.endswith("/")]
        try:
            added = events.watch(scan.folders, tuple(replacing))
        except OSError as error:
            self._fail(error)
            self.stop()  # other programs need watches too
            return
        # A change between the scan and the new watch had no event, so have those folders scanned again.
        paths = {folder.removesuffix("/") for folder in added}
        for path in paths:
            if path == ROOT or posixpath.dirname(path) not in paths:
                self._hint(path, True)

    def dispatch(self, path: str, is_folder: bool) -> None:
        """Pass on one event as a hint. This is called on the thread that reads the events."""
        folder, name = posixpath.split(path)
        if ".git" in folder.split("/"):
            return
        if name in (IGNORE_FILE, ".git"):  # the rules for the whole folder may have changed
            self._hint(folder, True)
        else:
            self._hint(path, is_folder)

    def _root_deleted(self) -> None:
        # A new folder may get the same inode, and then `problem` would not notice the change.
        self._failure = _problem("The workspace folder was deleted.")

    def _root_identity(self) -> tuple[int, int] | None:
        """Return the device and inode of the root, or None if it is missing."""
        try:
            found = os.stat(self._root)
        except OSError:
            return None
        return found.st_dev, found.st_ino

    def _fail(self, error: BaseException) -> None:
        """Record why watching failed. If a limit of the kernel is the cause, say how to raise it."""
        if not self._failure:
            log.warning("watching failed", extra={"error": describe(error)})
        self._failure = _problem(f"Watching failed: {describe(error)}.")
        if limit := _SYSCTL_FOR_ERRNO.get(getattr(error, "errno", 0)):
            message = f"{self._failure.message} Raise the sysctl {limit}."
            self._failure = Problem("watcher", message, fix=f"{raise_limit_command(limit)} && memoryd save")


def _problem(message: str) -> Problem:
    return Problem("watcher", message, fix=RESTART_COMMAND)
