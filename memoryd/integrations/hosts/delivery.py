"""Keep track of what a conversation has been given, in a small file that holds no text of it.

The hook keeps this record, and not the daemon, because only the hook knows whether its answer came in time.
The record also outlives a daemon and the end of the conversation. Its lock makes two copies of the hook, a
user-level one and a project's, take turns.
"""

import contextlib
import fcntl
import json
import os
import time
from collections.abc import Iterator

from memoryd.system.paths import short_hash, state_home

_TWIN_SECONDS = 10  # Hosts give a hook this long, so a second copy of it has come by then.
_KEEP_SECONDS = 90 * 24 * 3600


class Delivery:
    """The record of one conversation."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self.is_new = False
        self.missed: str | None = None  # the event whose injection is still to be made
        self.roots: list[str] = []  # the workspaces in which the conversation is open
        self._recent: dict[str, float] = {}  # when each injection since the last other event was made
        try:
            stored = json.loads(os.pread(descriptor, os.fstat(descriptor).st_size, 0))
            self.roots = [str(root) for root in stored["roots"]]
            self._recent = {key: float(at) for key, at in stored["recent"].items()}
            if stored["missed"] in ("start", "compacting", "compacted"):
                self.missed = stored["missed"]
        except (ValueError, LookupError, TypeError, AttributeError):  # The file is empty, or damaged.
            self.is_new = True

    def just_made(self, injection: str) -> bool:
        """Return whether another copy of the hook has just made this injection."""
        return abs(time.time() - self._recent.get(injection, 0)) < _TWIN_SECONDS

    def mark_made(self, injection: str) -> None:
        self._recent = {key: at for key, at in self._recent.items() if self.just_made(key)}
        self._recent[injection] = time.time()

    def move_on(self) -> None:
        """Note that the conversation has gone on, so that an equal event from now on is a new one."""
        self._recent = {}

    def save(self) -> bool:
        """Write the record, and return whether that worked. A full disk must not fail a hook."""
        data = json.dumps({"missed": self.missed, "roots": self.roots, "recent": self._recent}).encode()
        try:
            written = os.pwrite(self._descriptor, data, 0)
            os.ftruncate(self._descriptor, written)
        except OSError:
            return False
        return written == len(data)


@contextlib.contextmanager
def locked_delivery(conversation: str) -> Iterator[Delivery]:
    """Yield the record of a conversation, once no other hook holds it. Nothing is written until `save`."""
    try:
        os.makedirs(_folder(), mode=0o700, exist_ok=True)
        name = short_hash(ascii(conversation))  # an id may hold a lone surrogate
        descriptor = os.open(os.path.join(_folder(), name), os.O_RDWR | os.O_CREAT, 0o600)
        with contextlib.suppress(OSError):  # Some network file systems have no locks.
            fcntl.flock(descriptor, fcntl.LOCK_EX)
    except OSError:
        descriptor = os.open(os.devnull, os.O_RDONLY)  # an empty record that can't be saved
    try:
        yield Delivery(descriptor)
    finally:
        os.close(descriptor)


def remove_old_deliveries() -> None:
    """Remove the records of conversations that have had no event for three months."""
    with contextlib.suppress(OSError), os.scandir(_folder()) as entries:
        for entry in entries:
            if time.time() - entry.stat().st_mtime > _KEEP_SECONDS:
                os.unlink(entry)


def _folder() -> str:
    """Return the folder of the records. It belongs to no workspace, because an agent can change folder."""
    return os.path.join(os.path.dirname(state_home()), "conversations")
