"""Read the index from a connection's thread."""

from collections.abc import Callable, Collection
from typing import TypeVar

from memoryd.api.linked import PendingRequest, PendingResult
from memoryd.api.operation import Freshness
from memoryd.api.problems import as_warnings
from memoryd.daemon.refresher import Refresher
from memoryd.daemon.settings import Settings
from memoryd.daemon.watch.follower import EventFollower
from memoryd.daemon.watch.pending import PendingChanges
from memoryd.daemon.worker import Worker
from memoryd.index.indexer import Indexer
from memoryd.index.integrity import BadIndexError
from memoryd.index.snapshot import Snapshot
from memoryd.system.paths import is_memory

T = TypeVar("T")
MAX_PENDING_PATHS = 10


class IndexReader:
    """Gives handlers an undamaged snapshot of the index, and says how far behind the notes it is."""

    def __init__(
        self,
        settings: Settings,
        worker: Worker,
        indexer: Indexer,
        pending: PendingChanges,
        refresher: Refresher,
        events: EventFollower,
    ) -> None:
        self._settings = settings
        self._worker = worker
        self._indexer = indexer
        self._pending = pending
        self._refresher = refresher
        self._events = events

    def read(self, question: Callable[[Snapshot], T]) -> T:
        """Call `question` with the latest snapshot. This waits only for the first refresh or a repair."""
        self._settings.workspace.scope.presence.require()
        # Check that no other program has written to the index's files. This is skipped while the worker is
        # indexing, because each stat releases the GIL, and getting it back is then slow.
        if not self._indexer.progress and self._indexer.write_detector.was_written_to():
            self._worker.submit("check files", self._indexer.check_new_files, merge=True).result()
        snapshot = self._wait_for_snapshot()
        self._events.sweep_if_due()
        try:
            return question(snapshot)
        except BadIndexError:
            self._worker.submit("check", self._indexer.check, merge=True).result()
            return question(self._wait_for_snapshot())

    def snapshot_if_ready(self) -> Snapshot | None:
        """Return the latest snapshot, for a caller that must not wait for the first one."""
        return self._indexer.snapshot

    def freshness(self, also_changed: Collection[str] = (), memory_only: bool = False) -> Freshness:
        """Count the pending files. `also_changed` are files that the caller has itself found changed."""
        freshness: Freshness = {"pending": None}
        if self._indexer.snapshot:
            freshness["pending"] = self._pending.count(also_changed)
        if memory_only and freshness["pending"]:
            freshness["pending"] -= sum(not is_memory(path) for path in self._pending.paths)
        problems = [self._pending.problem, self._refresher.failure, self._settings.failure]
        if warnings := as_warnings(filter(None, problems)):
            freshness["warnings"] = warnings
        return freshness

    def pending_files(self, request: PendingRequest) -> PendingResult:
        """Return the freshness with the first of the pending paths, for a workspace that reads this one."""
        paths = [path for path in self._pending.paths if is_memory(path) or not request.memory_only]
        freshness = self.freshness(memory_only=request.memory_only)
        return {**freshness, "paths": sorted(paths)[:MAX_PENDING_PATHS]}

    def _wait_for_snapshot(self) -> Snapshot:
        while (snapshot := self._indexer.snapshot) is None:
            self._worker.submit("ready", self._refresher.ensure_snapshot_steps, merge=True).result()
        return snapshot
