"""While a command waits for its reply, say on standard error what the daemon is doing."""

from __future__ import annotations

import sys
import time

from memoryd.api.protocol import TYPE_CHECKING
from memoryd.client.calls import call_if_running
from memoryd.system.paths import State

if TYPE_CHECKING:
    from memoryd.api import status

_LOG_SECONDS = 2  # the time between lines, when standard error is not a terminal
_CLEAR_LINE = "\r\x1b[K"


def describe_progress(progress: status.Progress) -> str:
    """Return a phrase such as "indexing: 10 of 200 files"."""
    if progress.get("task") == "import":
        return f"importing: {progress['done']:,} of {progress['total']:,} conversations"
    task = "indexing"
    if progress.get("task") == "vectors":
        task = "making vectors"
    return f"{task}: {progress['done']:,} of {progress['total']:,} files"


class ProgressLine:
    """A progress line. On a terminal it is redrawn in place, and erased when the `with` block ends."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._needs_erasing = False
        self._last_shown = time.monotonic()

    def __enter__(self) -> ProgressLine:
        return self

    def __exit__(self, *_: object) -> None:
        if self._needs_erasing:
            print(_CLEAR_LINE, end="", file=sys.stderr, flush=True)

    def show(self) -> None:
        if sys.stderr.isatty():
            print(_CLEAR_LINE + self._current_activity(), end="", file=sys.stderr, flush=True)
            self._needs_erasing = True
        elif time.monotonic() - self._last_shown >= _LOG_SECONDS:
            print(self._current_activity(), file=sys.stderr, flush=True)
            self._last_shown = time.monotonic()

    def _current_activity(self) -> str:
        try:
            reply = call_if_running(self._state, "status", {}, timeout=2)
        except TimeoutError:
            return f"the daemon is not answering; its pid is in {self._state.lock}"
        if reply and reply["progress"]:
            return describe_progress(reply["progress"])
        return "working…"
