"""Get file events on Linux, where each folder takes a watch, so only the folders in scope get one."""

import contextlib
import errno
import os
import select
import threading
from collections.abc import Callable, Iterable

from inotify_simple import Event, INotify, flags

# Opening and closing a file are left out, because our own reads would cause those events.
_CHANGES = flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO | flags.MODIFY | flags.ATTRIB
_MASK = _CHANGES | flags.DELETE_SELF | flags.ONLYDIR


class InotifyEvents:
    """Watches a chosen set of folders, with one inotify instance and one thread."""

    def __init__(self, root: str, changed: Callable[[str, bool], None], deleted: Callable[[], None]) -> None:
        """`changed` gets a path and whether it is a folder. `deleted` is called when the root is deleted."""
        self._root = root
        self._changed = changed
        self._deleted = deleted
        self._folders: dict[int, str] = {}  # by watch descriptor
        with contextlib.ExitStack() as resources:
            self._inotify = resources.enter_context(INotify())
            self._folders[self._inotify.add_watch(root, _MASK)] = ""
            self._stop_signal = os.eventfd(0)
            resources.callback(os.close, self._stop_signal)
            self._thread = threading.Thread(target=self._read_events, name="inotify", daemon=True)
            self._thread.start()
            self._resources = resources.pop_all()

    def is_alive(self) -> bool:
        return self._thread.is_alive()

    def stop(self) -> None:
        os.eventfd_write(self._stop_signal, 1)
        self._thread.join(5)
        self._resources.close()

    def watch(self, folders: Iterable[str], replacing: tuple[str, ...]) -> set[str]:
        """Watch `folders`, and no others at or below `replacing`. Return those that are newly watched.

        A folder's path ends in a slash, and the root's is empty. Raise OSError at the limit of watches.
        """
        wanted = set()
        added = set()
        for folder in folders:
            # The kernel gives a folder the same descriptor each time, even after the folder was moved.
            try:
                descriptor = self._inotify.add_watch(f"{self._root}/{folder}", _MASK)
            except OSError as error:
                if error.errno in (errno.ENOSPC, errno.ENOMEM):
                    raise
                continue  # it is gone or unreadable, and its parent reports when that changes
            wanted.add(descriptor)
            if self._folders.get(descriptor) != folder:
                self._folders[descriptor] = folder
                added.add(folder)
        for descriptor in self._folders.keys() - wanted:
            if self._folders[descriptor].startswith(replacing):
                del self._folders[descriptor]
                with contextlib.suppress(OSError):  # a deleted folder has lost its watch already
                    self._inotify.rm_watch(descriptor)
        return added

    def _read_events(self) -> None:
        poller = select.poll()
        poller.register(self._inotify, select.POLLIN)
        poller.register(self._stop_signal, select.POLLIN)
        while self._stop_signal not in dict(poller.poll()):
            for event in self._inotify.read(timeout=0):
                self._dispatch(event)

    def _dispatch(self, event: Event) -> None:
        folder = self._folders.get(event.wd)
        if event.mask & flags.Q_OVERFLOW:
            self._changed("", True)
        elif folder is None:
            return
        elif event.name:
            self._changed(folder + event.name, bool(event.mask & flags.ISDIR))
        elif not folder:  # only the root has no parent to report on it
            if event.mask & flags.DELETE_SELF:
                self._deleted()
            self._changed("", True)
