"""The `inspect` method, for `doctor`: how the index compares with the disk, whatever the watcher says."""

import os
from concurrent.futures import wait
from dataclasses import dataclass
from typing import Annotated

from memoryd.api.errors import MemorydError
from memoryd.api.protocol import Json
from memoryd.daemon.engine import Engine
from memoryd.index.snapshot import Snapshot

STUCK_SECONDS = 15
_MAX_LISTED = 200


def _in_workspace(path: str) -> None:
    if {"", ".", ".."}.intersection(path.split("/")) or "\0" in path:
        raise ValueError("must be a path from the workspace's root")


@dataclass(frozen=True)
class InspectRequest:
    path: Annotated[str, _in_workspace] | None = None


def work_position(engine: Engine) -> object:
    """None while the worker is idle. Otherwise a value that changes as it gets on."""
    step, progress = engine.worker.step, engine.indexer.progress
    return None if step is None else (step, progress and progress.read)


def inspect(request: InspectRequest, engine: Engine) -> Json:
    engine.reload_config()
    if path := request.path:
        return engine.read(lambda snapshot: _one(snapshot, engine, path))
    _verify(engine)
    return engine.read(lambda snapshot: _whole(snapshot, engine))


def _verify(engine: Engine) -> None:
    """Damage leads to a rebuild. The wait for the worker is a check too, of the worker."""
    checked, position = engine.worker.submit("check", engine.indexer.check, merge=True), None
    while wait([checked], STUCK_SECONDS).not_done:
        before, position = position, work_position(engine)
        if position == before:
            raise MemorydError(
                f"The daemon answers, but its work has not moved for {STUCK_SECONDS} s. "
                f"Unless git or a slow disk explains that, end it with `kill -9 {os.getpid()}`."
            )
    checked.result()


def _one(snapshot: Snapshot, engine: Engine, path: str) -> Json:
    record = snapshot.records.get(path)
    current = record is not None and record.fingerprint == engine.workspace.scope.scan(path).files.get(path)
    # A file that can't be opened has a warning and no record; an edited one may be rid of its problem.
    warned = (text[len(path) + 2 :] for text in engine.indexer.warnings if text.startswith(f"{path}: "))
    return {
        "indexed": bool(record and record.digest),
        "current": current,
        "passages": record.passages if record else 0,
        "problem": next(warned, None) if current or not record else None,
    }


def _whole(snapshot: Snapshot, engine: Engine) -> Json:
    records, scan = snapshot.records, engine.workspace.scope.scan()
    differing = {p for p in records if p not in scan.files and not scan.hides(p)}
    differing |= {p for p, found in scan.files.items() if p not in records or records[p].fingerprint != found}
    return {
        "differing": len(differing),
        "paths": sorted(differing)[:_MAX_LISTED],
        "skipped": engine.indexer.warnings[:_MAX_LISTED],
        "watcher": engine.pending.warning,
        "failure": engine.failure,
    }
