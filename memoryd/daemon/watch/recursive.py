"""Get file events through watchdog on macOS, where one watch covers a whole tree at no cost per folder."""

import os
from collections.abc import Callable, Iterable

from watchdog import events
from watchdog.observers import Observer

# Opening and closing a file are left out, because our own reads would cause those events.
_EVENTS: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileAttribEvent,
    events.FileDeletedEvent,
    events.FileMovedEvent,
    events.DirCreatedEvent,
    events.DirAttribEvent,
    events.DirDeletedEvent,
    events.DirMovedEvent,
    events.EventsLostEvent,
]


class RecursiveEvents(events.FileSystemEventHandler):
    """Watches everything below the root."""

    def __init__(self, root: str, changed: Callable[[str, bool], None], deleted: Callable[[], None]) -> None:
        """`changed` gets a path and whether it is a folder. `deleted` is called when the root is deleted."""
        self._root = root
        self._changed = changed
        self._deleted = deleted
        self._observer = Observer()
        self._observer.schedule(self, root, recursive=True, event_filter=_EVENTS)
        self._observer.start()

    def is_alive(self) -> bool:
        return all(thread.is_alive() for thread in (self._observer, *self._observer.emitters))

    def stop(self) -> None:
        self._observer.stop()
        self._observer.join(5)

    def watch(self, folders: Iterable[str], replacing: tuple[str, ...]) -> set[str]:
        """Return no newly watched folders, because every folder is watched from the start."""
        return set()

    def dispatch(self, event: events.FileSystemEvent) -> None:
        """Pass on one event. watchdog calls this on its own thread."""
        if isinstance(event, events.EventsLostEvent):
            self._changed("", True)
            return
        for place in filter(None, (event.src_path, event.dest_path)):
            path = os.fsdecode(place)[len(self._root) :].lstrip("/")
            if not path and isinstance(event, events.DirDeletedEvent):
                self._deleted()
            self._changed(path, event.is_directory)
