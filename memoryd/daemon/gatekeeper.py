"""The daemon's one gate, with a lock around it, and a file that keeps conversations across restarts."""

import contextlib
import threading
import time
from collections.abc import Callable

from memoryd.api.status import GateState
from memoryd.daemon.gate import Gate
from memoryd.daemon.settings import Settings
from memoryd.system.writes import load_json, save_json


class Gatekeeper:
    """Applies signals and file events to the gate. Any thread may call it."""

    def __init__(self, file: str, settings: Settings) -> None:
        self._file = file
        self._settings = settings
        saved = {name: at for name, at in load_json(file).items() if isinstance(at, int | float)}
        self._gate = Gate(settings.workspace.config.watch, saved)
        self._lock = threading.Lock()
        self.on_conversation_start: list[Callable[[], None]] = []
        self.on_conversation_end: list[Callable[[], None]] = []
        settings.on_change.append(self._follow_settings)

    def state(self) -> GateState:
        with self._lock:
            return self._gate.state(time.time())

    def conversations(self) -> list[str]:
        """Return the ids of the conversations that are running."""
        with self._lock:
            return sorted(self._gate.conversations(time.time()))

    def start_conversation(self, name: str) -> None:
        """Start a conversation, or renew it."""
        self._settings.reload()
        with self._lock:
            self._gate.start_conversation(name, time.time())
            self._store_conversations()
        for listener in self.on_conversation_start:
            listener()

    def end_conversation(self, name: str) -> None:
        self._settings.reload()
        with self._lock:
            self._gate.end_conversation(name)
            self._store_conversations()
        for listener in self.on_conversation_end:
            listener()

    def saved(self) -> None:
        """Open the gate after a save, unless a conversation is running."""
        with self._lock:
            self._gate.saved(time.time())

    def file_event(self) -> None:
        with self._lock:
            self._gate.file_event(time.time())

    def claim_refresh(self) -> float | None:
        """Return the seconds until the events that passed the gate are due, or None if there are none.

        After an answer of 0 the caller must refresh, because those events then count as indexed.
        """
        with self._lock:
            seconds = self._gate.seconds_to_refresh(time.time())
            if seconds == 0:
                self._gate.mark_indexed()
            return seconds

    def _follow_settings(self) -> None:
        self._gate.settings = self._settings.workspace.config.watch

    def _store_conversations(self) -> None:
        with contextlib.suppress(OSError):  # a full disk must not fail a hook
            save_json(self._file, self._gate.conversations(time.time()))
