"""Turn watchdog's file events into hints, which are paths at which something may have changed."""

import errno
import logging
import os
import posixpath
from collections.abc import Callable

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver

from memoryd.api.errors import describe
from memoryd.api.problems import Problem, raise_limit_command
from memoryd.workspace.ignore import IGNORE_FILE

log = logging.getLogger(__name__)

ROOT = ""  # As a hint, this path means that anything in the workspace may have changed.

# Opening and closing a file are left out, because our own reads would cause those events.
_EVENTS: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileDeletedEvent,
    events.FileMovedEvent,
    events.DirCreatedEvent,
    events.DirDeletedEvent,
    events.DirMovedEvent,
    events.EventsLostEvent,
]
_SYSCTL_FOR_ERRNO = {
    errno.ENOSPC: "fs.inotify.max_user_watches",
    errno.EMFILE: "fs.inotify.max_user_instances",
}
RESTART_COMMAND = "memoryd stop && memoryd status"


class Watcher(events.FileSystemEventHandler):
    """Watches the workspace, and knows when its own events can't be trusted."""

    def __init__(self, root: str, hint: Callable[[str, bool], None]) -> None:
        """`hint` is called with a path relative to `root`, and with True if all below it may have changed."""
        self._root = root
        self._hint = hint
        self._observer: BaseObserver | None = None
        self._watched_identity: tuple[int, int] | None = None
        self._failure: Problem | None = None
        self._error_handler = _WatchdogErrorHandler(self._fail)

    @property
    def problem(self) -> Problem | None:
        """Why the events can't be trusted, if they can't.

        It is None before the first start, because the refresh at start-up follows and finds every change.
        """
        observer = self._observer
        if self._failure or not observer:
            return self._failure
        if not observer.is_alive() or not all(emitter.is_alive() for emitter in list(observer.emitters)):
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
        logging.getLogger("watchdog").addHandler(self._error_handler)
        try:
            observer = Observer()
            observer.schedule(self, self._root, recursive=True, event_filter=_EVENTS)
            observer.start()
        except (OSError, RuntimeError) as error:
            self._fail(error)
        else:
            self._observer = observer

    def stop(self) -> None:
        observer = self._observer
        self._observer = None
        logging.getLogger("watchdog").removeHandler(self._error_handler)
        if observer:
            observer.stop()
            observer.join(5)

    def dispatch(self, event: events.FileSystemEvent) -> None:
        """Pass on one event as hints. watchdog calls this on its own thread."""
        if isinstance(event, events.EventsLostEvent):
            self._hint(ROOT, True)
            return
        for place in filter(None, (event.src_path, event.dest_path)):
            path = os.fsdecode(place)[len(self._root) :].lstrip("/")
            if path == ROOT and isinstance(event, events.DirDeletedEvent):
                # A new folder may get the same inode, and then `problem` would not notice the change.
                self._failure = _problem("The workspace folder was deleted.")
            if posixpath.basename(path) == IGNORE_FILE:
                self._hint(posixpath.dirname(path), True)
            elif ".git" not in path.split("/"):
                self._hint(path, event.is_directory)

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


class _WatchdogErrorHandler(logging.Handler):
    """Catches errors in watchdog's log. After its start, it only logs a folder that it can't watch."""

    def __init__(self, fail: Callable[[BaseException], None]) -> None:
        super().__init__(logging.WARNING)
        self._fail = fail

    def emit(self, record: logging.LogRecord) -> None:
        for detail in (*(record.args or ()), *(record.exc_info or ())):
            if isinstance(detail, OSError):
                self._fail(detail)
