"""Write the captured turns of conversations to the daily log."""

import contextlib
import logging
from concurrent.futures import Future
from datetime import datetime

from memoryd.api.errors import MemorydError, describe
from memoryd.daemon.settings import Settings
from memoryd.daemon.worker import Worker
from memoryd.journal.forgotten import Forgotten
from memoryd.journal.journal import Journal
from memoryd.system import writes
from memoryd.text.phrases import Phrases
from memoryd.workspace.git import GitBusyError
from memoryd.writing.capture import write_turn

log = logging.getLogger(__name__)

RETRY_SECONDS = 5
_FORGOTTEN_LINE = "> (forgotten)\n"


class TurnQueue:
    """Holds the turns that can't be written yet, as during a git merge. A file keeps them across restarts.

    Only the worker's thread changes the queue.
    """

    def __init__(self, file: str, settings: Settings, worker: Worker, journal: Journal) -> None:
        self._file = file
        self._settings = settings
        self._worker = worker
        self._journal = journal
        self._waiting: list[tuple[datetime, str]] = []
        with contextlib.suppress(LookupError, TypeError, ValueError):  # there is no file, or it is damaged
            saved = writes.load_json(file)["turns"]
            self._waiting = [(datetime.fromisoformat(at), str(quote)) for at, quote in saved]
        if self._waiting:
            self._retry_later()

    def add(self, at: datetime, quote: str) -> Future[None]:
        """Queue a turn. The future is done after the first attempt to write it."""

        def job() -> None:
            self._waiting.append((at, quote))
            self._write()

        return self._worker.submit("capture", job)

    def drop_forgotten(self, phrases: Phrases | None) -> None:
        """Take the forgotten text out of the waiting turns. `phrases` is that text, if it is known."""
        turns = [(at, self._without_forgotten(quote)) for at, quote in self._waiting]
        self._waiting = [(at, quote) for at, quote in turns if not (phrases and phrases.in_text(quote))]
        if self._waiting:
            self._save()
        else:
            writes.remove(self._file)

    def _without_forgotten(self, quote: str) -> str:
        return Forgotten.load(self._settings.workspace.root).without(quote, _FORGOTTEN_LINE)

    def _retry_later(self) -> None:
        self._worker.submit("waiting turns", self._write, merge=True, delay=RETRY_SECONDS)

    def _write(self) -> None:
        """Write the waiting turns in order. If one has to wait, save the queue and try again later."""
        while self._waiting:
            at, quote = self._waiting[0]
            quote = self._without_forgotten(quote)
            try:
                write_turn(quote, self._settings.workspace, self._journal, at)
            except (GitBusyError, OSError):  # These are temporary: git finishes, or the disk gets room.
                self._retry_later()
                self._save()
                return
            except MemorydError as error:
                log.warning("turn not captured", extra={"error": describe(error)})
            del self._waiting[0]
        writes.remove(self._file)

    def _save(self) -> None:
        turns = [(at.isoformat(), self._without_forgotten(quote)) for at, quote in self._waiting]
        writes.save_json(self._file, {"turns": turns})
