"""Open, refresh and rebuild the index of a workspace."""

import logging
import os
import threading
import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

from memoryd.api.errors import MemorydError, StoppingError
from memoryd.api.problems import Problem, edit_command
from memoryd.index.git_dates import GitDates
from memoryd.index.integrity import BadIndexError, WriteDetector, verify
from memoryd.index.refresh import Changes, reading_rules, stage_changes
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

_SLICE_SECONDS = 0.05  # A rebuild pauses this often, so that the worker can do other jobs.
_MAX_REWRITTEN_SHARE = 0.1  # Compaction is due once this share of the notes was rewritten or removed.


class Indexer:
    """Owns the index on disk, and publishes a `snapshot` of each commit. Only the worker calls it."""

    def __init__(self, state: State, stopping: threading.Event) -> None:
        self._stopping = stopping
        self._folder = state.index
        self._git_dates = GitDates(state.file("git-dates.json"))
        self._store: Store | None = None
        self._opened = False
        self.write_detector = WriteDetector(state.index)
        self.generation = 0  # grows by one with each commit
        self.files = 0  # the number of indexed notes, without abstracts
        self.snapshot: Snapshot | None = None
        self.scan = Scan()  # what the last refresh found on disk
        self.progress: Changes | None = None  # set while notes are being read
        self.problems: list[Problem] = []

    def open_if_needed(self) -> bool:
        """Return whether there is an index to refresh. The first call looks for one on disk."""
        if not self._opened:
            self._opened = True
            self._open()
        return self._store is not None

    def _open(self) -> None:
        writes.clear(self._folder + ".new")  # An interrupted rebuild leaves this folder behind.
        if not os.path.exists(self._folder):
            return
        try:
            self._store = Store.open(self._folder)
        except BadIndexError as error:
            self.discard_index(error)
        else:
            self.generation = self._store.metadata["generation"]

    @property
    def needs_compaction(self) -> bool:
        """Whether the index holds so many deleted documents that it should be rebuilt.

        BM25 counts deleted documents, and only a rebuild is sure to drop them.
        """
        if self._store is None:
            return False
        return self._store.metadata["rewritten"] > _MAX_REWRITTEN_SHARE * len(self._store.records)

    def discard_index(self, why: BadIndexError) -> None:
        """Stop using the index. There is none until it has been rebuilt."""
        log.warning("rebuilding the index", extra={"reason": str(why)})
        self.close()
        self._store = None
        self.snapshot = None

    def check(self) -> None:
        """Verify all files of the index, and discard the index if one is damaged."""
        try:
            if self._store:
                verify(self._folder)
        except BadIndexError as error:
            self.discard_index(error)

    def check_new_files(self) -> None:
        """Discard the index if it is damaged. Unlike `check`, this reads only files that are new."""
        try:
            if self.snapshot:
                self.write_detector.verify()
        except BadIndexError as error:
            self.discard_index(error)

    def refresh(self, workspace: Workspace, only: Collection[str] = ()) -> Changes:
        """Index what has changed, in one commit. If `only` names files, look at no others.

        Raise BadIndexError if the index is damaged.
        """
        assert self._store is not None
        try:
            changes = self._synchronize(self._store, workspace, Changes(), only)
        except MemorydError:
            verify(self._folder)  # If damage caused the failure, report the damage instead.
            raise
        self._publish(self._store, workspace, changes)
        return changes

    def rebuild(self, current_workspace: Callable[[], Workspace]) -> Steps[Changes]:
        """Build a second index in short slices, add what changed meanwhile, and replace the first with it."""
        workspace = current_workspace()
        scan = workspace.scope.scan()
        changes = Changes()
        store = Store.create(self._folder + ".new")
        if self._store:
            store.share_records_with(self._store)
        try:
            pause_at = time.monotonic() + _SLICE_SECONDS
            for _ in stage_changes(store, workspace, scan, changes):
                self.progress = changes
                if time.monotonic() > pause_at:
                    yield None
                    pause_at = time.monotonic() + _SLICE_SECONDS
            self._commit(store, workspace)
            workspace = current_workspace()  # A save between the slices may have brought new settings.
            self._synchronize(store, workspace, Changes())
        except Exception:
            store.discard()
            writes.clear(store.folder)  # The new index may be what filled the disk.
            raise
        finally:
            self.progress = None
            store.discard()
        self.close()
        self._store = None
        # Searches under way keep the old files mapped. A crash between these steps costs a rebuild.
        writes.clear(self._folder)
        os.rename(store.folder, self._folder)
        self._store = Store.open(self._folder, store.records.values())
        self._publish(self._store, workspace, changes)
        return changes

    def last_scan(self) -> Scan:
        """Return a scan that lists the notes as they were at the last commit."""
        assert self._store is not None
        return Scan(files={path: record.fingerprint for path, record in self._store.records.items()})

    def publish_last_commit(self, workspace: Workspace) -> None:
        """Make the last commit searchable, without a refresh."""
        assert self._store is not None
        self.scan = self.last_scan()
        self._publish(self._store, workspace, Changes())
        self.problems = []  # Only a real scan of the disk can tell which problems there are.

    def close(self) -> None:
        """Release the index writer. Changes that are not committed are lost."""
        if self._store:
            self._store.discard()

    def _synchronize(
        self, store: Store, workspace: Workspace, changes: Changes, only: Collection[str] = ()
    ) -> Changes:
        """Make `store` equal to the notes, without a pause. Commit if anything differs."""
        scan = self._rescan(workspace, only)
        try:
            for _ in stage_changes(store, workspace, scan, changes):
                self.progress = changes
                if self._stopping.is_set():
                    raise StoppingError
            if store.has_changes or store.metadata["rules"] != reading_rules(workspace):
                rewritten = changes.read - changes.added + changes.removed
                self._commit(store, workspace, rewritten)
        except BaseException:
            store.discard()
            raise
        finally:
            self.progress = None
        _share_fingerprints(scan, store.records)
        self.scan = scan
        return changes

    def _rescan(self, workspace: Workspace, only: Collection[str]) -> Scan:
        """Scan the whole workspace, or return the last scan with just the files in `only` updated."""
        if not only:
            return workspace.scope.scan()
        files = dict(self.scan.files)
        for path in only:
            files |= workspace.scope.scan(path).files
        return replace(self.scan, files=files)

    def _commit(self, store: Store, workspace: Workspace, rewritten: int = 0) -> None:
        """Commit the next generation. `rewritten` counts the notes whose old documents it deletes."""
        rewritten += store.metadata["rewritten"]
        store.commit(generation=self.generation + 1, rules=reading_rules(workspace), rewritten=rewritten)
        self.generation += 1

    def _publish(self, store: Store, workspace: Workspace, changes: Changes) -> None:
        """Give searches a snapshot of the last commit, and update the count of notes and the problems."""
        self.write_detector.record_new_files()  # This must happen before anyone can search those files.
        self._git_dates.update(workspace)
        self.snapshot = Snapshot(store.searcher, store.records, self._git_dates)
        self.files = sum(
            1 for path, record in store.records.items() if record.digest and not is_abstract(path)
        )
        by_path = {
            path: _problem_of(record, workspace) for path, record in store.records.items() if record.problem
        }
        by_path |= self.scan.problems | changes.unreadable
        unused_patterns = workspace.scope.selection.unused_patterns(self.scan)
        self.problems = unused_patterns + [by_path[path] for path in sorted(by_path)]


def _share_fingerprints(scan: Scan, records: Mapping[str, IndexRecord]) -> None:
    """Have the scan use the records' equal fingerprints. Its own would take 250 bytes more for each note."""
    files = scan.files
    for path, record in records.items():
        if files.get(path) == record.fingerprint:
            files[path] = record.fingerprint


def _problem_of(record: IndexRecord, workspace: Workspace) -> Problem:
    assert record.problem
    if not record.digest:
        return skipped(workspace.root, record.path, record.problem)
    return Problem("partly-read", record.problem, record.path, edit_command(workspace.file(record.path)))
