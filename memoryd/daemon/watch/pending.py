"""Track which files have changed since the last refresh, and whether the watcher can be trusted.

A hint is a path from a file event. It only says where to look: a file is pending once its stat differs.
A sweep compares every file. An audit checks that the watcher has reported what a sweep found.
"""

import itertools
import logging
import os
import stat
import threading
import time
from collections.abc import Callable, Collection
from dataclasses import replace

from memoryd.api.problems import Problem
from memoryd.daemon.watch.watcher import RESTART_COMMAND, ROOT, Watcher
from memoryd.system.paths import is_within
from memoryd.workspace.files import CLOCK_TICK_NS, Fingerprint, fingerprint_of
from memoryd.workspace.scan import Scan
from memoryd.workspace.scope import Scope

log = logging.getLogger(__name__)

_MAX_HINTS = 1000  # With more hints than this, one scan of the whole workspace is cheaper.
_MAX_HINTS_PER_COUNT = 20  # how many hints `count` checks itself, without waiting for the worker


class PendingChanges:
    """Compares the files on disk with a baseline, which is the scan that the last refresh made.

    Any thread may use `hint`, `count` and `problem`. The other methods run on the worker.
    """

    def __init__(self, scope: Callable[[], Scope]) -> None:
        self._scope = scope
        self.on_hint: list[Callable[[], None]] = []  # A listener has the worker call `follow_hints`.
        self._hints: set[str] = set()
        self._following: Collection[str] = ()  # the hints that the worker is scanning now
        self._hints_lock = threading.Lock()
        self._baseline = Scan()
        self._unreported: set[str] = set()  # changes that a sweep found before any event reported them
        self._left_out: set[str] = set()  # what scans have left out since the last sweep began
        self._watcher_reported = False  # whether an event has reported a real change since the last sweep
        self._failed_audits = 0
        self._swept_ns = 0  # when the last sweep began, on the wall clock, to compare with files' times
        self.swept_at = time.monotonic()
        self.watcher = Watcher(scope, self.hint)
        self.paths: frozenset[str] = frozenset()

    def count(self, also: Collection[str] = ()) -> int | None:
        """Count the pending files together with `also`. Return None if the watcher can't be trusted."""
        if self._failed_audits > 1 or self.watcher.problem:
            return None
        # A long job can keep the worker from following the hints, so check some of them here.
        with self._hints_lock:
            waiting = list(itertools.islice(self._hints, _MAX_HINTS_PER_COUNT))
            following = list(itertools.islice(self._following, _MAX_HINTS_PER_COUNT))
        if waiting:
            self._notify()  # The worker's last attempt to follow them may have failed.
        changed = filter(self._has_changed, waiting + following)
        return len(self.paths.union(also, changed))

    @property
    def problem(self) -> Problem | None:
        """The warning to show if the watcher is down or has missed changes."""
        advice = "Changes since the last refresh can't be counted; `memoryd save` still finds them all."
        if problem := self.watcher.problem:
            return replace(problem, message=f"{problem.message} {advice}")
        if self._failed_audits > 1:
            message = f"The file watcher keeps missing changes, as it does on a network disk. {advice}"
            return Problem("watcher", message, fix=RESTART_COMMAND)
        if self._failed_audits:
            message = "The file watcher missed a change, and was restarted."
            return Problem("watcher", message, fix="memoryd save")
        return None

    def hint(self, path: str, is_folder: bool) -> None:
        """Record that something may have changed at `path`."""
        if not is_folder and not path.lower().endswith(self._scope().suffixes):
            return
        with self._hints_lock:
            if len(self._hints) >= _MAX_HINTS:
                self._hints = {ROOT}
            self._hints.add(self._scope().standard(path))
        self._notify()

    def follow_hints(self) -> bool:
        """Scan the hinted paths and update `paths`. Return whether any of them differs from the baseline."""
        places = self._take_hints()
        if not places:
            return False
        self._unreported -= _at_or_below(places, self._unreported)
        try:
            scan = self._scan_all(places)
        except Exception:
            # The root may be missing, for example. Keep the hints, because their events will not come again.
            with self._hints_lock:
                self._hints |= places
                self._following = ()
            raise
        self.watcher.follow(scan, places)
        self._left_out.update(scan.left_out)
        differing = self._differing(scan, _at_or_below(places, self._baseline.files))
        elsewhere = self.paths - _at_or_below(places, self.paths)
        self.paths = elsewhere | differing
        self._following = ()
        if differing:
            self._watcher_reported = True
        return bool(differing)

    def sweep(self) -> None:
        """Compare every file with the baseline, in case the watcher has stopped without an error."""
        watcher_was_down = self.restart_watcher_if_down()
        started_ns = time.time_ns()
        scan = self._scope().scan()
        self.paths = self._record_full_scan(scan, started_ns, check_watcher=not watcher_was_down)

    def refreshed(self, scan: Scan, started_ns: int, check_watcher: bool) -> None:
        """Make the scan of a full refresh the baseline. No file is pending after this."""
        self._record_full_scan(scan, started_ns, check_watcher)
        self._baseline = scan
        self.paths = frozenset()

    def mark_indexed(self, scan: Scan, paths: Collection[str]) -> None:
        """Take the baseline from a refresh that indexed only `paths`. Other files stay pending."""
        self._baseline = scan
        self.paths = self.paths.difference(paths)

    def compare_with(self, scan: Scan) -> None:
        """Take an earlier daemon's last scan as the baseline, and find what has changed since."""
        self._baseline = scan
        self.sweep()

    def restart_watcher_if_down(self) -> bool:
        """Restart the watcher if it is known to be down, and return whether it was."""
        is_down = self.watcher.problem is not None
        if is_down:
            self.watcher.start()
        return is_down

    def unreported(self) -> frozenset[str]:
        """Return the changed files that a scan has found, and that no event has reported yet."""
        return frozenset(self._unreported)

    def audit(self, changes: frozenset[str]) -> None:
        """Restart the watcher if any of `changes` is still unreported. Give it time to report them first."""
        if missed := changes & self._unreported:
            log.warning("the watcher missed changes; restarting it", extra={"files": len(missed)})
            self._unreported = set()
            self._failed_audits += 1
            self.watcher.start()

    def _notify(self) -> None:
        for listener in self.on_hint:
            listener()

    def _take_hints(self) -> set[str]:
        with self._hints_lock:
            hints = self._hints
            self._following = hints
            self._hints = set()
        if ROOT in hints:
            return {ROOT}
        return hints

    def _scan_all(self, places: Collection[str]) -> Scan:
        scope = self._scope()
        combined = Scan()
        for place in places:
            scan = scope.scan(place)
            combined.files |= scan.files
            combined.folders += scan.folders
            combined.left_out |= scan.left_out
            combined.unreadable += scan.unreadable
        return combined

    def _has_changed(self, path: str) -> bool:
        """Compare one file with the baseline, cheaply. A doubtful case is False, and left to the worker."""
        scope = self._scope()
        before = self._baseline.files.get(path)
        try:
            if before is None:
                is_file = stat.S_ISREG(os.lstat(scope.file(path)).st_mode)
                return is_file and path.isprintable() and scope.selection.admits(path)
            return fingerprint_of(os.stat(scope.file(path))) != before
        except OSError:
            return before is not None

    def _differing(self, scan: Scan, expected: Collection[str]) -> set[str]:
        """Return the files of `scan` that are new or changed, and those of `expected` that are gone."""
        before = self._baseline.files
        gone = {path for path in expected if path not in scan.files and not scan.hides(path)}
        changed = {path for path, fingerprint in scan.files.items() if before.get(path) != fingerprint}
        return gone | changed

    def _record_full_scan(self, scan: Scan, started_ns: int, check_watcher: bool) -> frozenset[str]:
        """Count `scan` as a sweep, and return the files that differ from the baseline.

        With `check_watcher`, the changes that no event has reported are kept for an audit.
        """
        differing = self._differing(scan, self._baseline.files)
        if check_watcher and self._swept_ns:
            links = (*scan.linked, *self._baseline.linked)
            for path in differing - self.paths:
                if self._should_have_had_event(path, links):
                    self._unreported.add(path)
            if self._watcher_reported and not self._unreported:
                self._failed_audits = 0
        self.watcher.follow(scan)
        self._left_out = set(scan.left_out)
        self._watcher_reported = False
        self._swept_ns = started_ns
        self.swept_at = time.monotonic()
        return frozenset(differing)

    def _should_have_had_event(self, path: str, links: Collection[str]) -> bool:
        """Return whether the watcher should have reported that this file differs.

        It can't see behind symlinks. A file that entered or left the scope by a new rule has no event either.
        Nor has one that is changed through another hard link, or that gains or loses such a link.
        """
        if any(is_within(path, link) for link in links):
            return False
        folders = itertools.accumulate(name + "/" for name in path.split("/")[:-1])
        if not self._left_out.isdisjoint([path, *folders]):
            return False
        try:
            found = os.stat(self._scope().file(path))
        except OSError:
            return True
        if found.st_nlink > 1 or _only_ctime_differs(self._baseline.files.get(path), found):
            return False
        return found.st_ctime_ns > self._swept_ns - CLOCK_TICK_NS


def _only_ctime_differs(before: Fingerprint | None, found: os.stat_result) -> bool:
    if before is None:
        return False
    size, mtime, _, inode = before
    return (size, mtime, inode) == (found.st_size, found.st_mtime_ns, found.st_ino)


def _at_or_below(places: set[str], paths: Collection[str]) -> set[str]:
    """Return those of `paths` that are one of `places`, or lie in a folder that is."""
    if ROOT in places:
        return set(paths)
    prefixes = tuple(place + "/" for place in places)
    return {path for path in paths if path in places or path.startswith(prefixes)}
