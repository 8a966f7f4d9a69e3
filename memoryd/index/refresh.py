"""Make an index equal to the notes. Every cause (a signal, start-up, a rebuild) runs this one routine."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field

from memoryd.api.problems import Problem
from memoryd.index.extract import ReadTask, extract_note
from memoryd.index.readers import read_ahead
from memoryd.index.store import Store
from memoryd.workspace.scan import Scan, unreadable
from memoryd.workspace.workspace import Workspace


@dataclass
class Changes:
    """Counts what a refresh has done so far, in notes."""

    added: int = 0
    changed: int = 0
    removed: int = 0
    read: int = 0
    to_read: int = 0
    unreadable: dict[str, Problem] = field(default_factory=dict)

    def count(self, old_digest: str, new_digest: str) -> None:
        """Count one note by the hash of its contents before and after. An absent or skipped note has none."""
        if old_digest == new_digest:
            return
        if not old_digest:
            self.added += 1
        elif not new_digest:
            self.removed += 1
        else:
            self.changed += 1

    def counts(self) -> dict[str, int]:
        return {"added": self.added, "changed": self.changed, "removed": self.removed}


def reading_rules(workspace: Workspace) -> str:
    """Return the settings that the stored passages depend on. When they change, every note is read again."""
    janitor = workspace.config.janitor
    return repr((janitor.paths, janitor.p1_days, janitor.p2_days, janitor.created_dates))


def stage_changes(store: Store, workspace: Workspace, scan: Scan, changes: Changes) -> Iterator[None]:
    """Stage in `store` whatever differs from `scan`, and yield after each file. The caller commits."""
    records = store.records
    outdated = _outdated_paths(store, workspace, scan)
    changes.to_read += len(outdated)
    deleted = [path for path in records.keys() - scan.files.keys() if not scan.hides(path)]
    tasks = [
        ReadTask(
            file=workspace.file(path),
            path=path,
            number=store.number_for(path),
            fingerprint=scan.files[path],
            policy=workspace.areas.policy(path),
        )
        for path in outdated
    ]
    with contextlib.closing(read_ahead(tasks)) as results:
        for task, read_by_child in zip(tasks, results, strict=True):
            try:
                extracted = read_by_child or extract_note(task)
            except (FileNotFoundError, NotADirectoryError):
                workspace.scope.presence.require()  # If the whole workspace is missing, delete nothing.
                if task.path in records:
                    deleted.append(task.path)
            except OSError as error:
                # This is not a deletion, so the passages stay. macOS answers EPERM for a protected folder.
                changes.unreadable[task.path] = unreadable(workspace.root, task.path, error)
            else:
                store.put(extracted)
                old_digest = ""
                if task.path in records:
                    old_digest = records[task.path].digest
                changes.count(old_digest, extracted.record.digest)
            changes.read += 1
            yield
    for path in deleted:
        store.remove(path)
        changes.count(records[path].digest, "")


def _outdated_paths(store: Store, workspace: Workspace, scan: Scan) -> list[str]:
    """Return the sorted paths of the notes that have to be read."""
    if store.metadata["rules"] != reading_rules(workspace):
        return sorted(scan.files)
    outdated = []
    for path, fingerprint in scan.files.items():
        record = store.records.get(path)
        if record is None or record.fingerprint != fingerprint or record.racy:
            outdated.append(path)
    return sorted(outdated)
