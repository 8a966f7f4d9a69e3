"""Make an index equal to the notes. Every cause (a signal, start-up, a rebuild) runs this one routine."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field

from memoryd.api.problems import Problem
from memoryd.index.extract import Order, read_entry
from memoryd.index.readers import read_ahead
from memoryd.index.store import Store
from memoryd.workspace.scan import Scan, unreadable
from memoryd.workspace.workspace import Workspace


@dataclass
class Changes:
    added: int = 0
    changed: int = 0
    removed: int = 0
    read: int = 0
    to_read: int = 0
    unreadable: dict[str, Problem] = field(default_factory=dict)

    def count(self, was: str, now: str) -> None:
        """Count one note, by its digest before and after. It has none while it is absent or skipped."""
        self.added += bool(now and not was)
        self.changed += bool(now and was and now != was)
        self.removed += bool(was and not now)

    def counts(self) -> dict[str, int]:
        return {"added": self.added, "changed": self.changed, "removed": self.removed}


def reading_rules(workspace: Workspace) -> str:
    """The settings that are baked into passages. When they change, every note is read again."""
    janitor = workspace.config.janitor
    return repr((janitor.paths, janitor.p1_days, janitor.p2_days, janitor.created_dates))


def stage(store: Store, workspace: Workspace, scan: Scan, changes: Changes) -> Iterator[None]:
    """Give `store` what differs from `scan`, pausing after each file. The caller commits."""
    same_rules = store.about.get("rules") == reading_rules(workspace)
    known = store.records
    to_read = [
        path
        for path, fingerprint in scan.files.items()
        if not (same_rules and (old := known.get(path)) and old.fingerprint == fingerprint and not old.racy)
    ]
    changes.to_read += len(to_read)
    gone = [path for path in known.keys() - scan.files.keys() if not scan.hides(path)]
    orders = [
        Order(
            workspace.file(path), path, store.number_for(path), scan.files[path], workspace.areas.policy(path)
        )
        for path in sorted(to_read)
    ]
    with contextlib.closing(read_ahead(orders)) as entries:
        for order, ready in zip(orders, entries, strict=True):
            old = known.get(order.path)
            try:
                entry = ready or read_entry(order)
            except (FileNotFoundError, NotADirectoryError):
                workspace.scope.presence.require()
                gone += [order.path] if old else []
            except OSError as error:
                # Not a deletion: macOS answers EPERM for a protected folder. Its passages stay.
                changes.unreadable[order.path] = unreadable(workspace.root, order.path, error)
            else:
                store.put(entry)
                changes.count(old.digest if old else "", entry.record.digest)
            changes.read += 1
            yield
    for path in gone:
        store.remove(path)
        changes.count(known[path].digest, "")
