"""The gate decides whether a file event may change the index. It reads no clock: callers pass the time."""

from collections.abc import Mapping

from memoryd.api.status import GateState
from memoryd.config.schema import WatchSettings

MAX_OPEN_SECONDS = 60
CONVERSATION_SECONDS = 30 * 60  # A conversation that is not renewed ends after this long.


class Gate:
    """Opens after a save, closes once the files are quiet, and never opens during a conversation.

    Times are seconds on the wall clock, because a conversation continues across a restart.
    """

    def __init__(self, settings: WatchSettings, conversations: Mapping[str, float] | None = None) -> None:
        self.settings = settings
        self._renewed_at = dict(conversations or {})
        self._opened_at: float | None = None
        self._last_event_at: float | None = None
        self._has_unindexed_events = False

    def conversations(self, now: float) -> dict[str, float]:
        """Return the conversations that are still running, with the time when each was last renewed."""
        return {name: at for name, at in self._renewed_at.items() if abs(now - at) < CONVERSATION_SECONDS}

    def state(self, now: float) -> GateState:
        if self.conversations(now):
            return "conversation"
        if self._opened_at is None or not 0 <= now - self._opened_at < MAX_OPEN_SECONDS:
            return "closed"
        quiet_since = self._last_event_at
        if quiet_since is None:
            quiet_since = self._opened_at
        if self._has_unindexed_events or now - quiet_since < self.settings.settle_seconds:
            return "open"
        return "closed"

    def saved(self, now: float) -> None:
        """Open the gate after a `save` or `git-pull`, so that writes which follow it are indexed too."""
        if not self.conversations(now):
            self._opened_at = now
            self._last_event_at = None
            self._has_unindexed_events = False

    def file_event(self, now: float) -> None:
        """Let a file event through if the gate is open. The event keeps it open for longer."""
        if self.state(now) == "open":
            self._last_event_at = now
            self._has_unindexed_events = True

    def seconds_to_refresh(self, now: float) -> float | None:
        """Return how soon the events that passed the gate should be indexed, or None if there are none."""
        if self._last_event_at is None or not self._has_unindexed_events or self.state(now) != "open":
            return None
        debounce = self.settings.debounce_ms / 1000
        remaining = self._last_event_at + debounce - now
        return max(0, min(debounce, remaining))

    def mark_indexed(self) -> None:
        """Record that a refresh is about to index the events that passed the gate."""
        self._has_unindexed_events = False

    def start_conversation(self, name: str, now: float) -> None:
        """Start a conversation, or renew it."""
        self._renewed_at = self.conversations(now) | {name: now}
        self._opened_at = None

    def end_conversation(self, name: str) -> None:
        self._renewed_at.pop(name, None)
