"""Merge the state folders that version 0.1 made for other spellings of the workspace's path."""

import logging
import shutil

from memoryd.api.errors import MemorydError, describe
from memoryd.client import calls
from memoryd.journal.journal import Journal
from memoryd.system import writes
from memoryd.system.paths import State, served_spellings
from memoryd.system.steps import finish

log = logging.getLogger(__name__)


def absorb_duplicates(state: State) -> None:
    """Leave the workspace with one state folder. One that can't be merged waits for the next start."""
    for root in served_spellings(state.root):
        duplicate = State(root)
        if duplicate.folder == state.folder:
            continue
        try:
            _absorb(duplicate, state)
        except (MemorydError, OSError) as error:
            log.warning("duplicate state kept", extra={"folder": duplicate.folder, "error": describe(error)})


def _absorb(duplicate: State, state: State) -> None:
    calls.stop(duplicate)
    # This finishes what a crash interrupted, and merges late writes, before it drops the records.
    finish(Journal(duplicate).purge(may_hold=lambda _: True))
    for name in ("initialised", "zone", "service"):
        data = writes.read_if_exists(duplicate.file(name))
        if data is not None and writes.read_if_exists(state.file(name)) is None:
            writes.replace(state.file(name), data)
    shutil.rmtree(duplicate.folder)  # Its index would keep text that `forget` must erase.
