"""Which files differ from what the last refresh saw, and whether the watcher can be believed."""

import itertools
import logging
import os
import stat
import threading
import time
from collections.abc import Callable, Collection
from dataclasses import replace

from memoryd.api.problems import Problem
from memoryd.daemon.watch.watcher import RESTART_COMMAND, Watcher
from memoryd.system.paths import is_within
from memoryd.workspace.files import CLOCK_TICK_NS, fingerprint_of
from memoryd.workspace.scan import Scan
from memoryd.workspace.scope import Scope

log = logging.getLogger(__name__)

_MAX_HINTS = 1000  # past this, one sweep is cheaper
_MAX_GLANCES = 20  # hints that an answer checks for itself


class PendingChanges:
    """Events are only hints: a path is pending once its stat differs.

    All but `hint`, `count` and `problem` runs on the worker.
    """

    def __init__(self, scope: Callable[[], Scope]) -> None:
        self._scope = scope
        self.on_hint: list[Callable[[], None]] = []  # each has the worker call `follow_hints`
        self._hints: set[str] = set()
        self._hints_lock = threading.Lock()
        self._baseline = Scan()
        self._unheard: set[str] = set()  # changes that a sweep found before any event told of them
        self._heard = False  # whether an event has told of a real change since the last sweep
        self._misses = 0
        self._swept_ns = 0
        self.swept_at = time.monotonic()
        self.watcher = Watcher(scope().root, self.hint)
        self.paths: frozenset[str] = frozenset()

    def count(self, also: Collection[str] = ()) -> int | None:
        """None when there is no telling."""
        if self._misses > 1 or self.watcher.problem:
            return None
        with self._hints_lock:  # a long job keeps the worker from following them
            waiting = list(itertools.islice(self._hints, _MAX_GLANCES))
        if waiting:
            self._wake()  # its last try may have failed
        return len(self.paths.union(also, filter(self._has_changed, waiting)))

    @property
    def problem(self) -> Problem | None:
        advice = "Changes since the last refresh can't be counted; `memoryd save` still finds them all."
        if problem := self.watcher.problem:
            return replace(problem, message=f"{problem.message} {advice}")
        if self._misses > 1:
            message = f"The file watcher keeps missing changes, as it does on a network disk. {advice}"
            return Problem("watcher", message, fix=RESTART_COMMAND)
        if self._misses:
            return Problem(
                "watcher", "The file watcher missed a change, and was restarted.", fix="memoryd save"
            )
        return None

    def hint(self, path: str, is_folder: bool) -> None:
        if is_folder or path.lower().endswith(self._scope().suffixes):
            with self._hints_lock:
                self._hints = {""} if len(self._hints) >= _MAX_HINTS else self._hints
                self._hints.add(path)
            self._wake()

    def follow_hints(self) -> bool:
        """Look where events pointed. True if any of those places differs from the last refresh."""
        with self._hints_lock:
            places, self._hints = self._hints, set()
        if not places:
            return False
        places = {""} if "" in places else places
        below = tuple(place and place + "/" for place in places)

        def covered(paths: Collection[str]) -> set[str]:
            return {path for path in paths if path in places or path.startswith(below)}

        self._unheard -= covered(self._unheard)
        seen = Scan()
        try:
            for scan in map(self._scope().scan, places):
                seen.files |= scan.files
                seen.unreadable += scan.unreadable
        except Exception:  # as when the root is away: no event will tell of these again
            with self._hints_lock:
                self._hints |= places
            raise
        differing = self._differing(seen, covered(self._baseline.files))
        self.paths = (self.paths - covered(self.paths)) | differing
        self._heard |= bool(differing)
        return bool(differing)

    def sweep(self) -> None:
        """Stat everything, in case the watcher has died without a word."""
        restarted = self.revive()
        started = time.time_ns()
        scan = self._scope().scan()
        self.paths = self._take_stock(scan, started, blame=not restarted)

    def refreshed(self, scan: Scan, started_ns: int, blame: bool) -> None:
        self._take_stock(scan, started_ns, blame)
        self._baseline, self.paths = scan, frozenset()

    def differ_from(self, scan: Scan) -> None:
        """Count from what an earlier daemon's last refresh saw."""
        self._baseline = scan
        self.sweep()

    def caught_up(self, scan: Scan, paths: Collection[str]) -> None:
        """Just these files were indexed."""
        self._baseline, self.paths = scan, self.paths.difference(paths)

    def revive(self) -> bool:
        """Restart the watcher if it is known to be down."""
        down = self.watcher.problem is not None
        if down:
            self.watcher.start()
        return down

    def unheard(self) -> frozenset[str]:
        return frozenset(self._unheard)

    def audit(self, suspects: frozenset[str]) -> None:
        """Judge the watcher, once it has had time to report these changes."""
        if missed := suspects & self._unheard:
            log.warning("the watcher missed changes; restarting it", extra={"files": len(missed)})
            self._unheard = set()
            self._misses += 1
            self.watcher.start()

    def _wake(self) -> None:
        for listener in self.on_hint:
            listener()

    def _has_changed(self, path: str) -> bool:
        scope, before = self._scope(), self._baseline.files.get(path)
        try:
            if before is None:  # what is in doubt can wait for the worker
                is_file = stat.S_ISREG(os.lstat(scope.file(path)).st_mode)
                return is_file and path.isprintable() and scope.selection.admits(path)
            return fingerprint_of(os.stat(scope.file(path))) != before
        except OSError:
            return before is not None

    def _differing(self, scan: Scan, known: Collection[str]) -> set[str]:
        before = self._baseline.files
        gone = {path for path in known if path not in scan.files and not scan.hides(path)}
        return gone | {path for path, fingerprint in scan.files.items() if before.get(path) != fingerprint}

    def _take_stock(self, scan: Scan, started_ns: int, blame: bool) -> frozenset[str]:
        differing = self._differing(scan, self._baseline.files)
        if blame and self._swept_ns:
            links = (*scan.linked, *self._baseline.linked)
            unheard = {p for p in differing - self.paths if not any(is_within(p, link) for link in links)}
            self._unheard |= set(filter(self._had_event, unheard))
            if self._heard and not self._unheard:
                self._misses = 0
        self._heard = False
        self._swept_ns, self.swept_at = started_ns, time.monotonic()
        return frozenset(differing)

    def _had_event(self, path: str) -> bool:
        """False for a file that only entered or left the scope, by a change of rules."""
        try:
            return os.stat(self._scope().file(path)).st_ctime_ns > self._swept_ns - CLOCK_TICK_NS
        except OSError:
            return True
