"""The socket's `inspect` method, for `doctor`: compare the index with the disk, whatever the watcher says."""

import os
from concurrent.futures import wait

from memoryd.api import status as api
from memoryd.api.errors import MemorydError
from memoryd.api.problems import Problem, as_warnings
from memoryd.daemon.health import MAX_PROBLEMS
from memoryd.daemon.reader import IndexReader
from memoryd.daemon.refresher import Refresher
from memoryd.daemon.settings import Settings
from memoryd.daemon.transport.router import Router
from memoryd.daemon.watch.pending import PendingChanges
from memoryd.daemon.worker import Worker
from memoryd.index.indexer import Indexer
from memoryd.index.snapshot import Snapshot

STUCK_SECONDS = 15


class InspectionHandler:
    """Verifies the index, and lists the files that differ from it."""

    def __init__(
        self,
        settings: Settings,
        worker: Worker,
        indexer: Indexer,
        reader: IndexReader,
        refresher: Refresher,
        pending: PendingChanges,
    ) -> None:
        self._settings = settings
        self._worker = worker
        self._indexer = indexer
        self._reader = reader
        self._refresher = refresher
        self._pending = pending

    def register(self, router: Router) -> None:
        router.add(api.INSPECT, self._inspect)

    def _inspect(self, request: api.InspectRequest) -> api.InspectResult:
        self._settings.reload()
        if path := request.path:
            return self._reader.read(lambda snapshot: self._inspect_file(snapshot, path))
        self._verify_index()
        return self._reader.read(self._inspect_index)

    def _verify_index(self) -> None:
        """Have a damaged index discarded. The wait also shows whether the worker is stuck."""
        check = self._worker.submit("check", self._indexer.check, merge=True)
        position = None
        while wait([check], STUCK_SECONDS).not_done:
            before = position
            position = self._refresher.work_position()
            if position == before:
                kill = f"kill -9 {os.getpid()}"
                raise MemorydError(
                    f"The daemon answers, but its work has not moved for {STUCK_SECONDS} s. "
                    f"Unless git or a slow disk explains that, end it with `{kill}`.",
                    fix=kill,
                )
        check.result()

    def _inspect_file(self, snapshot: Snapshot, path: str) -> api.FileInspection:
        record = snapshot.records.get(path)
        on_disk = self._settings.workspace.scope.scan(path).files.get(path)
        is_current = record is not None and record.fingerprint == on_disk
        problem = None
        # An edit may have solved the problem. A file that can't be opened has a problem and no record.
        if is_current or record is None:
            problem = next((found for found in self._indexer.problems if found.path == path), None)
        inspection: api.FileInspection = {
            "indexed": bool(record and record.digest),
            "current": is_current,
            "passages": 0,
            "problem": None,
            "fix": None,
        }
        if record:
            inspection["passages"] = record.passages
        if problem:
            inspection["problem"] = problem.message
            inspection["fix"] = problem.fix
        return inspection

    def _inspect_index(self, snapshot: Snapshot) -> api.IndexInspection:
        records = snapshot.records
        scan = self._settings.workspace.scope.scan()
        differing = {path for path in records if path not in scan.files and not scan.hides(path)}
        for path, fingerprint in scan.files.items():
            if path not in records or records[path].fingerprint != fingerprint:
                differing.add(path)
        return {
            "differing": len(differing),
            "paths": sorted(differing)[:MAX_PROBLEMS],
            "skipped": as_warnings(self._indexer.problems[:MAX_PROBLEMS]),
            "watcher": _message_of(self._pending.problem),
            "failure": _message_of(self._refresher.failure),
        }


def _message_of(problem: Problem | None) -> str | None:
    if problem is None:
        return None
    return problem.message
