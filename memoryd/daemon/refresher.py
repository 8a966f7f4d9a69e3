"""Bring the index up to date with the notes. Every method that returns `Steps` runs on the worker."""

import contextlib
import logging
import time
from collections.abc import Callable, Collection, Iterator

from memoryd.api.errors import MemorydError, StoppingError, describe
from memoryd.api.problems import Problem
from memoryd.daemon.gatekeeper import Gatekeeper
from memoryd.daemon.process import runtime
from memoryd.daemon.settings import Settings
from memoryd.daemon.watch.pending import PendingChanges
from memoryd.daemon.worker import Worker
from memoryd.index.indexer import Indexer
from memoryd.index.integrity import BadIndexError
from memoryd.index.refresh import Changes
from memoryd.system.steps import StepLock, Steps

log = logging.getLogger(__name__)

_LARGE_REFRESH = 200  # after this many notes were read, it pays to give memory back


class Refresher:
    """Refreshes the index, and rebuilds it when it is missing or damaged."""

    def __init__(
        self, settings: Settings, worker: Worker, indexer: Indexer, pending: PendingChanges, gate: Gatekeeper
    ) -> None:
        self._settings = settings
        self._worker = worker
        self._indexer = indexer
        self._pending = pending
        self._gate = gate
        self._rebuild_lock = StepLock()
        self.failure: Problem | None = None  # why the last refresh failed
        self.on_new_snapshot: list[Callable[[], None]] = []
        self.before_refresh: list[Callable[[], Steps[None]]] = []

    def save(self) -> Changes:
        """Refresh, then open the gate. All saves that arrive during a refresh share one more refresh."""
        self._settings.reload()
        return self._worker.submit("save", self._save_steps, merge=True).result()

    def index(self, rebuild: bool) -> Changes:
        """Refresh or rebuild, and leave the gate as it is."""
        self._settings.reload()
        if rebuild:
            return self._worker.submit("rebuild", self.rebuild_steps, merge=True).result()
        return self._worker.submit("index", self.refresh_steps, merge=True).result()

    def refresh_steps(self, only: Collection[str] = ()) -> Steps[Changes]:
        """Index what has changed. If `only` names some files, other changes stay pending."""
        for steps in self.before_refresh:
            yield from steps()
        # Look for damage first, or a segment merge could copy damaged data into a file with a good checksum.
        self._indexer.check_new_files()
        if not self._indexer.open_if_needed():
            yield from self._rebuild_lock.wait()
        if self._indexer.open_if_needed():
            try:
                return self._refresh(only)
            except BadIndexError as error:
                self._indexer.discard_index(error)
        return (yield from self.rebuild_steps())

    def rebuild_steps(self) -> Steps[Changes]:
        """Build a new index. Searches and refreshes use the old one until it is done."""
        return self._rebuild_lock.holding(self._rebuild())

    def compact_steps(self) -> Steps[None]:
        """Rebuild the index if it holds many deleted documents."""
        if self._indexer.needs_compaction:
            yield from self.rebuild_steps()

    def ensure_snapshot_steps(self) -> Steps[None]:
        """Make sure that there is an index to search."""
        yield from self._rebuild_lock.wait()
        if self._indexer.snapshot is None:
            yield from self.refresh_steps()

    def work_position(self) -> object:
        """Return a value that changes as long as the worker makes progress, or None while it is idle."""
        step = self._worker.step
        progress = self._indexer.progress
        if step is None:
            return None
        if progress is None:
            return step, None
        return step, progress.read

    def _save_steps(self) -> Steps[Changes]:
        changes = yield from self.refresh_steps()
        self._gate.saved()
        return changes

    def _refresh(self, only: Collection[str]) -> Changes:
        is_first = self._indexer.snapshot is None
        if is_first or self.failure:
            only = ()  # a refresh of all files is overdue
        started_ns = time.time_ns()
        watcher_was_down = False
        if not only:
            watcher_was_down = self._pending.restart_watcher_if_down()
        try:
            with self._recording_failure():
                changes = self._indexer.refresh(self._settings.workspace, only)
        except (MemorydError, OSError) as error:
            if self._indexer.snapshot is None and not isinstance(error, StoppingError | BadIndexError):
                self._serve_old_index()
            raise
        if only:
            self._pending.mark_indexed(self._indexer.scan, only)
        else:
            self._pending.refreshed(self._indexer.scan, started_ns, check_watcher=not watcher_was_down)
        self._finish("refreshed", changes, started_ns, is_first)
        return changes

    def _rebuild(self) -> Steps[Changes]:
        is_first = self._indexer.snapshot is None
        started_ns = time.time_ns()
        watcher_was_down = self._pending.restart_watcher_if_down()
        with self._recording_failure():
            changes = yield from self._indexer.rebuild(lambda: self._settings.workspace)
        self._pending.refreshed(self._indexer.scan, started_ns, check_watcher=not watcher_was_down)
        self._finish("built", changes, started_ns, is_first)
        return changes

    @contextlib.contextmanager
    def _recording_failure(self) -> Iterator[None]:
        """Set `failure` if the body fails in a way that the user should hear of. Clear it on success."""
        try:
            yield
        except (MemorydError, OSError) as error:
            if not isinstance(error, StoppingError | BadIndexError):
                message = f"The last refresh failed. {describe(error)}"
                self.failure = Problem("refresh-failed", message, fix="memoryd index --force")
            raise
        self.failure = None

    def _serve_old_index(self) -> None:
        """Publish the old index after a failed refresh at start-up. Old answers are better than none."""
        self._pending.compare_with(self._indexer.last_scan())
        self._indexer.publish_last_commit(self._settings.workspace)
        self._notify()

    def _finish(self, event: str, changes: Changes, started_ns: int, is_first: bool) -> None:
        """Tell the listeners of the new snapshot, log `event`, and free memory after a large job."""
        self._settings.workspace.scope.presence.record()
        self._notify()
        milliseconds = (time.time_ns() - started_ns) // 1_000_000
        log.info(event, extra=changes.counts() | {"read": changes.read, "ms": milliseconds})
        if is_first or changes.read >= _LARGE_REFRESH:
            self._worker.submit("trim", runtime.trim, merge=True)

    def _notify(self) -> None:
        for listener in self.on_new_snapshot:
            listener()
