"""Finish an erasure: change the notes, and then purge the state folder of the forgotten text.

A daemon that did not get the request does not know the text. It purges all that could hold any.
"""

import json
import logging
import os
from collections.abc import Callable

from memoryd.api.errors import MemorydError, StoppingError
from memoryd.daemon.nightly.janitor_history import JanitorHistory
from memoryd.daemon.process import logs
from memoryd.daemon.refresher import Refresher
from memoryd.daemon.settings import Settings
from memoryd.daemon.turns import TurnQueue
from memoryd.daemon.vector_builder import VectorBuilder
from memoryd.index.indexer import Indexer
from memoryd.journal.forgotten import Forgotten, PurgeStamp
from memoryd.journal.journal import Journal
from memoryd.system import writes
from memoryd.system.paths import State
from memoryd.system.steps import StepLock, Steps
from memoryd.text.phrases import Phrases
from memoryd.text.terms import terms
from memoryd.workspace.files import walk
from memoryd.writing.forget.copies import has_generated_text
from memoryd.writing.forget.erase import Erasure, erase

log = logging.getLogger(__name__)

_FREE_TEXT_FIELDS = ("query", "error", "exception")  # of the log's records


class Purger:
    """Carries out erasures and purges, one at a time. Only the worker may use it."""

    def __init__(
        self,
        state: State,
        settings: Settings,
        journal: Journal,
        indexer: Indexer,
        refresher: Refresher,
        vectors: VectorBuilder,
        turns: TurnQueue,
        history: JanitorHistory,
    ) -> None:
        self._state = state
        self._settings = settings
        self._journal = journal
        self._indexer = indexer
        self._refresher = refresher
        self._vectors = vectors
        self._turns = turns
        self._history = history
        self._saved_erasure = state.file("erasure.json")
        self._stamp = PurgeStamp(state)
        self.lock = StepLock()

    def catch_up_steps(self) -> Steps[None]:
        """Finish an interrupted erasure, and purge after another daemon's. This precedes each refresh."""
        try:
            yield from self.lock.holding(self.finish_steps())
        except StoppingError:
            raise
        except (MemorydError, OSError) as error:  # The refresh must still run, and the next one tries again.
            log.warning("forgotten text not purged", extra={"cause": type(error).__name__})

    def finish_steps(self) -> Steps[None]:
        """Do what `catch_up_steps` does, with `lock` held already, and raise if it fails."""
        if erasure := Erasure.load(self._saved_erasure):
            yield from self._journal.recover()
            changed, errors = yield from self._carry_out(erasure)
            notices = [f"An interrupted `forget` must be run again. {error}" for error in errors]
            self._history.add_notices(notices, [path for path in changed if not _holds(erasure, path)])
        writes.remove(self._saved_erasure)
        if self._stamp.due():
            yield from self.purge_steps(None)

    def erase_steps(self, erasure: Erasure) -> Steps[tuple[list[str], list[str]]]:
        """Erase and purge, with `lock` held. Return the changed paths, and the errors."""
        erasure.save(self._saved_erasure)
        return (yield from self._carry_out(erasure))

    def _carry_out(self, erasure: Erasure) -> Steps[tuple[list[str], list[str]]]:
        outcome = erase(erasure, self._settings.workspace, self._journal)
        yield from self.purge_steps(Phrases(erasure.traces))
        return outcome

    def purge_steps(self, phrases: Phrases | None) -> Steps[None]:
        """Purge the state folder, with `lock` held. `phrases` is None if the text is not known."""
        forgotten = Forgotten.load(self._state.root)

        def may_hold(data: bytes) -> bool:
            return phrases is None or phrases.in_bytes(data) or has_generated_text(data)

        self._turns.drop_forgotten(phrases)
        yield from self._journal.purge(may_hold)
        self._history.purge(phrases, self._settings.workspace)
        logs.purge(self._state.log, _log_filter(phrases))
        self._purge_stray_files(may_hold)
        # The rest needs no text. After a crash, the stamp shows that it is still to do.
        writes.remove(self._saved_erasure)
        writes.sync_folder(self._state.folder)
        # Only a new index is sure to lack the terms and the stored text of deleted documents.
        yield from self._refresher.rebuild_steps()
        vectors_purged = self._vectors.purge()
        yield vectors_purged
        vectors_purged.result()
        self._stamp.mark(forgotten)

    def _purge_stray_files(self, may_hold: Callable[[bytes], bool]) -> None:
        """Remove the scratch files that crashes have left, and empty the output of the last crash."""
        writes.remove_scratch_files(self._state.folder)
        stderr = self._state.file("stderr.log")
        if (data := writes.read_if_exists(stderr)) and may_hold(data):
            os.truncate(stderr, 0)

    def has_traces(self, phrases: Phrases) -> bool:
        """Tell whether the state folder seems to hold a phrase. The index counts deleted text too."""
        snapshot = self._indexer.snapshot
        for words in map(terms, phrases.texts):
            if snapshot and words and all(map(snapshot.has_term, words)):
                return True
        for folder, folders, names in walk(self._state.folder):
            folders[:] = [name for name in folders if not name.startswith(("index", "vectors"))]
            for file in filter(os.path.isfile, (os.path.join(folder, name) for name in names)):
                if phrases.in_bytes(writes.read_if_exists(file) or b""):
                    return True
        return False


def _holds(erasure: Erasure, path: str) -> bool:
    return Phrases(erasure.phrases).in_text(path)


def _log_filter(phrases: Phrases | None) -> Callable[[str], bool]:
    """Return the test for the log's lines that must go. A query goes if it shares a word with the text."""
    words = set()
    if phrases:
        words = set(terms(" ".join(phrases.texts)))

    def must_go(line: str) -> bool:
        try:
            fields = dict(json.loads(line))
        except (ValueError, TypeError):
            return True  # a crash has cut it short
        if phrases is None:
            return any(fields.get(name) for name in _FREE_TEXT_FIELDS)
        return phrases.in_text(line) or not words.isdisjoint(terms(str(fields.get("query", ""))))

    return must_go
