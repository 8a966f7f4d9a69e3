"""Get a snapshot of a workspace's index in a process that is not its daemon, and that may write nothing."""

import os
import tempfile
import time

from memoryd.api.errors import MemorydError
from memoryd.index.git_dates import GitDates
from memoryd.index.integrity import BadIndexError
from memoryd.index.refresh import Changes, reading_rules, stage_changes
from memoryd.index.snapshot import Snapshot
from memoryd.index.store import Store
from memoryd.system.paths import State
from memoryd.workspace.workspace import Workspace

_BUILD_SECONDS = 20


class TooManyNotesError(MemorydError):
    """The index can't be opened, and the notes are too many to be indexed for one request."""


def read_only_snapshot(workspace: Workspace) -> Snapshot:
    """Return the daemon's last commit. If that can't be opened, index the notes in memory instead."""
    state = State(workspace.root)
    try:
        store = _open_through_links(state.index)
    except (OSError, BadIndexError):
        store = _build_in_memory(workspace)
    return Snapshot(store.searcher, store.records, GitDates(state.file("git-dates.json")))


def _open_through_links(folder: str) -> Store:
    """Open an index through a temporary folder of symlinks, since even a reader writes a lock file.

    Tantivy maps the files as it opens them, so the store outlives that folder.
    """
    with tempfile.TemporaryDirectory(prefix="memoryd-") as links:
        for name in os.listdir(folder):
            if not name.startswith("."):
                os.symlink(os.path.join(folder, name), os.path.join(links, name))
        return Store.open(links)


def _build_in_memory(workspace: Workspace) -> Store:
    store = Store(None)  # type: ignore[arg-type]  # Without a folder, Tantivy keeps the index in memory.
    deadline = time.monotonic() + _BUILD_SECONDS
    try:
        for _ in stage_changes(store, workspace, workspace.scope.scan(), Changes()):
            if time.monotonic() > deadline:
                raise TooManyNotesError(
                    f"The index of {workspace.root} can't be opened here, and its notes are too many to read."
                )
        store.commit(generation=1, rules=reading_rules(workspace), rewritten=0)
    finally:
        store.discard()
    return store
