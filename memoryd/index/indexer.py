"""The life of a workspace's index: open, refresh, rebuild and swap. Only the worker calls it."""

import logging
import os
import threading
import time
from collections.abc import Callable, Collection
from dataclasses import replace

from memoryd.api.errors import MemorydError, StoppingError
from memoryd.api.problems import Problem, edit_command
from memoryd.index.history import History
from memoryd.index.integrity import BadIndexError, Seals, verify
from memoryd.index.refresh import Changes, reading_rules, stage
from memoryd.index.schema import IndexRecord
from memoryd.index.snapshot import Snapshot
from memoryd.index.store import Store
from memoryd.system import writes
from memoryd.system.paths import State
from memoryd.system.steps import Steps
from memoryd.workspace.areas import is_abstract
from memoryd.workspace.scan import Scan, skipped
from memoryd.workspace.workspace import Workspace

log = logging.getLogger(__name__)

_SLICE_SECONDS = 0.05
_WORN_SHARE = 0.1


class Indexer:
    def __init__(self, state: State, stopping: threading.Event) -> None:
        self._stopping = stopping
        self._folder = state.index
        self._history = History(state.file("git-dates.json"))
        self._store: Store | None = None
        self._opened = False
        self.seals = Seals(state.index)
        self.generation = 0
        self.files = 0
        self.snapshot: Snapshot | None = None
        self.scan = Scan()  # of the last refresh
        self.progress: Changes | None = None
        self.problems: list[Problem] = []

    @property
    def usable(self) -> bool:
        """Whether there is an index to refresh. The first call looks for one on disk."""
        if not self._opened:
            self._opened = True
            writes.clear(self._folder + ".new")
            try:
                self._store = Store.open(self._folder) if os.path.exists(self._folder) else None
            except BadIndexError as error:
                self.discard_index(error)
            if self._store:
                self.generation = self._store.about["generation"]
        return self._store is not None

    @property
    def needs_compaction(self) -> bool:
        """BM25 counts deleted documents, and only a rebuild is sure to drop them."""
        if self._store is None:
            return False
        return bool(self._store.about["rewritten"] > _WORN_SHARE * len(self._store.records))

    def discard_index(self, why: BadIndexError) -> None:
        log.warning("rebuilding the index", extra={"reason": str(why)})
        self.close()
        self._store = self.snapshot = None

    def check(self) -> None:
        """Give up the index if its files are damaged."""
        try:
            if self._store:
                verify(self._folder)
        except BadIndexError as error:
            self.discard_index(error)

    def check_seals(self) -> None:
        """As `check`, but only what is new since the last look is read."""
        try:
            if self.snapshot:
                self.seals.verify()
        except BadIndexError as error:
            self.discard_index(error)

    def refresh(self, workspace: Workspace, only: Collection[str] = ()) -> Changes:
        """Index what changed, or `only` these files, in one commit. BadIndexError if the index is damaged."""
        assert self._store is not None
        try:
            changes = self._catch_up(self._store, workspace, Changes(), only)
        except MemorydError:
            verify(self._folder)
            raise
        self._publish(self._store, workspace, changes)
        return changes

    def rebuild(self, current: Callable[[], Workspace]) -> Steps[Changes]:
        """Fill a second index, pausing between slices, then sweep again and swap it in."""
        workspace = current()
        scan, changes = workspace.scope.scan(), Changes()
        store = Store.create(self._folder + ".new")
        try:
            pause_at = time.monotonic() + _SLICE_SECONDS
            for _ in stage(store, workspace, scan, changes):
                self.progress = changes
                if time.monotonic() > pause_at:
                    yield None
                    pause_at = time.monotonic() + _SLICE_SECONDS
            self._commit(store, workspace)
            workspace = current()  # a save between the slices may have brought new settings
            self._catch_up(store, workspace, Changes())
        except Exception:
            store.discard()
            writes.clear(store.folder)  # it may be what filled the disk
            raise
        finally:
            self.progress = None
            store.discard()
        self.close()
        self._store = None
        # Searches under way keep the old files mapped. A crash between these steps costs a rebuild.
        writes.clear(self._folder)
        os.rename(store.folder, self._folder)
        self._store = Store.open(self._folder)
        self._publish(self._store, workspace, changes)
        return changes

    def last_scan(self) -> Scan:
        """The notes as the last commit has them."""
        assert self._store is not None
        return Scan(files={path: record.fingerprint for path, record in self._store.records.items()})

    def publish_as_it_is(self, workspace: Workspace) -> None:
        """Serve the last commit, with no refresh."""
        assert self._store is not None
        self.scan = self.last_scan()
        self._publish(self._store, workspace, Changes())
        self.problems = []  # they come of a real scan

    def close(self) -> None:
        if self._store:
            self._store.discard()

    def _catch_up(
        self, store: Store, workspace: Workspace, changes: Changes, only: Collection[str] = ()
    ) -> Changes:
        scan = replace(self.scan, files=dict(self.scan.files)) if only else workspace.scope.scan()
        for path in only:
            scan.files |= workspace.scope.scan(path).files
        try:
            for _ in stage(store, workspace, scan, changes):
                self.progress = changes
                if self._stopping.is_set():
                    raise StoppingError
            if store.has_changes or store.about["rules"] != reading_rules(workspace):
                self._commit(store, workspace, changes.read - changes.added + changes.removed)
        except BaseException:
            store.discard()
            raise
        finally:
            self.progress = None
        self.scan = scan
        return changes

    def _commit(self, store: Store, workspace: Workspace, rewritten: int = 0) -> None:
        rewritten += store.about.get("rewritten", 0)
        store.commit(generation=self.generation + 1, rules=reading_rules(workspace), rewritten=rewritten)
        self.generation += 1

    def _publish(self, store: Store, workspace: Workspace, changes: Changes) -> None:
        self.seals.renew()  # before anyone can search these files
        self._history.update(workspace)
        self.snapshot = Snapshot(store.searcher, store.records, self._history.dates)
        self.files = sum(bool(r.digest) and not is_abstract(path) for path, r in store.records.items())
        by_path = {
            path: _problem_of(record, workspace) for path, record in store.records.items() if record.problem
        }
        by_path |= self.scan.problems | changes.unreadable
        unused_patterns = workspace.scope.selection.idle_patterns(self.scan)
        self.problems = unused_patterns + [by_path[path] for path in sorted(by_path)]


def _problem_of(record: IndexRecord, workspace: Workspace) -> Problem:
    assert record.problem
    if not record.digest:
        return skipped(workspace.root, record.path, record.problem)
    return Problem("partly-read", record.problem, record.path, edit_command(workspace.file(record.path)))
