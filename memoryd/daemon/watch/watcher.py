"""File events from watchdog, as hints: paths at which something may have changed."""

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

# Not opens and closes, which our own reads would cause.
_EVENTS: list[type[events.FileSystemEvent]] = [
    *(events.FileCreatedEvent, events.FileModifiedEvent, events.FileDeletedEvent, events.FileMovedEvent),
    *(events.DirCreatedEvent, events.DirDeletedEvent, events.DirMovedEvent, events.EventsLostEvent),
]
_LIMITS = {errno.ENOSPC: "fs.inotify.max_user_watches", errno.EMFILE: "fs.inotify.max_user_instances"}
RESTART_COMMAND = "memoryd stop && memoryd status"


class Watcher(events.FileSystemEventHandler):
    def __init__(self, root: str, hint: Callable[[str, bool], None]) -> None:
        """`hint` gets a path from the root, and whether all below it is in question."""
        self._root = root
        self._hint = hint
        self._observer: BaseObserver | None = None
        self._watched: tuple[int, int] | None = None
        self._failure: Problem | None = None
        self._complaints = _Complaints(self._fail)

    @property
    def problem(self) -> Problem | None:
        """Why events can't be relied on. None until it is started: the start-up refresh comes after."""
        observer = self._observer
        if self._failure or not observer:
            return self._failure
        if not observer.is_alive() or not all(emitter.is_alive() for emitter in list(observer.emitters)):
            return _problem("The file watcher has stopped.")
        # Events end, and the threads live on, when the root is deleted or renamed.
        if self._identity() != self._watched:
            return _problem("The workspace folder was moved or replaced.")
        return None

    def start(self) -> None:
        """Start afresh. A failure is kept in `problem`, since signals work without a watcher."""
        self.stop()
        self._failure, self._watched = None, self._identity()
        logging.getLogger("watchdog").addHandler(self._complaints)
        try:
            observer = Observer()
            observer.schedule(self, self._root, recursive=True, event_filter=_EVENTS)
            observer.start()
        except (OSError, RuntimeError) as error:
            self._fail(error)
        else:
            self._observer = observer

    def stop(self) -> None:
        observer, self._observer = self._observer, None
        logging.getLogger("watchdog").removeHandler(self._complaints)
        if observer:
            observer.stop()
            observer.join(5)

    def dispatch(self, event: events.FileSystemEvent) -> None:
        if isinstance(event, events.EventsLostEvent):
            self._hint("", True)
            return
        for place in filter(None, (event.src_path, event.dest_path)):
            path = os.fsdecode(place)[len(self._root) :].lstrip("/")
            if not path and isinstance(event, events.DirDeletedEvent):
                # A new folder may get the same inode, so `problem` could not tell.
                self._failure = _problem("The workspace folder was deleted.")
            if posixpath.basename(path) == IGNORE_FILE:
                self._hint(posixpath.dirname(path), True)
            elif ".git" not in path.split("/"):
                self._hint(path, event.is_directory)

    def _identity(self) -> tuple[int, int] | None:
        try:
            found = os.stat(self._root)
        except OSError:
            return None
        return found.st_dev, found.st_ino

    def _fail(self, error: BaseException) -> None:
        if not self._failure:
            log.warning("watching failed", extra={"error": describe(error)})
        self._failure = _problem(f"Watching failed: {describe(error)}.")
        if limit := _LIMITS.get(getattr(error, "errno", 0)):
            message = f"{self._failure.message} Raise the sysctl {limit}."
            self._failure = Problem("watcher", message, fix=f"{raise_limit_command(limit)} && memoryd save")


def _problem(message: str) -> Problem:
    return Problem("watcher", message, fix=RESTART_COMMAND)


class _Complaints(logging.Handler):
    """Once it has started, watchdog only logs a folder that it can't watch."""

    def __init__(self, fail: Callable[[BaseException], None]) -> None:
        super().__init__(logging.WARNING)
        self._fail = fail

    def emit(self, record: logging.LogRecord) -> None:
        for detail in (*(record.args or ()), *(record.exc_info or ())):
            if isinstance(detail, OSError):
                self._fail(detail)
