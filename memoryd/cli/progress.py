"""While a reply is slow in coming, say on standard error what the daemon is doing."""

import sys
import time

from memoryd.api.protocol import Json
from memoryd.client.calls import call_if_running
from memoryd.system.paths import State

_LOG_SECONDS = 2  # between lines, where one line can't be redrawn


def doing(status: Json) -> str:
    """The long work that a daemon is at, if any."""
    if not (progress := status["progress"]):
        return ""
    work = "making vectors" if progress.get("task") == "vectors" else "indexing"
    return f"{work}: {progress['done']:,} of {progress['total']:,} files"


class Progress:
    def __init__(self, state: State) -> None:
        self._state = state
        self._drawn = False
        self._printed = time.monotonic()

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *_: object) -> None:
        if self._drawn:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)

    def show(self) -> None:
        terminal = sys.stderr.isatty()
        if not terminal and time.monotonic() - self._printed < _LOG_SECONDS:
            return
        try:
            status = call_if_running(self._state, "status", {}, timeout=2)
        except TimeoutError:
            line = f"the daemon is not answering; its pid is in {self._state.lock}"
        else:
            line = (status and doing(status)) or "working…"
        print(f"\r\x1b[K{line}" if terminal else line + "\n", end="", file=sys.stderr, flush=True)
        self._drawn, self._printed = terminal, time.monotonic()
