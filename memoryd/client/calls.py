"""Call a workspace's daemon, and start it first if necessary."""

from __future__ import annotations

import json
import os
import time

from memoryd.api.errors import MemorydError, StoppingError
from memoryd.api.protocol import TYPE_CHECKING, Json
from memoryd.client.connection import Connection, DaemonGoneError
from memoryd.client.upgrade import older_daemon
from memoryd.system.paths import State

if TYPE_CHECKING:
    from collections.abc import Callable

_PROGRESS_SECONDS = 0.25
_RETRY_SECONDS = (0.05, 0.5)  # pauses between tries, since a daemon that is exiting still accepts connections
_STOP_SECONDS = 60
# After a crash nobody knows whether these were carried out, and doing them twice could do harm.
_NOT_REPEATABLE = ("expire", "restore", "forget", "move")


def connect(state: State) -> Connection:
    """Connect to the daemon. Start one if none is running, or if the running one is an older version."""
    if not older_daemon(state):
        connection = Connection.open(state)
        if connection:
            return connection
    from memoryd.client.autostart import start_daemon  # its imports would slow every command

    return start_daemon(state, stop)


def call(state: State, method: str, params: Json, waiting: Callable[[], None] | None = None) -> Json:
    """Call a method and return its result. If the daemon goes away, try again where that is safe.

    `waiting` is called at intervals while the reply has not come.
    """
    if method not in _NOT_REPEATABLE:
        for pause in _RETRY_SECONDS:
            try:
                return _call_once(state, method, params, waiting)
            except (DaemonGoneError, StoppingError):
                time.sleep(pause)
    return _call_once(state, method, params, waiting)


def _call_once(state: State, method: str, params: Json, waiting: Callable[[], None] | None) -> Json:
    try:
        connection = connect(state)
    except (OSError, MemorydError):
        from memoryd.client import sandbox

        if not sandbox.forbids_socket(state):
            raise
        from memoryd.client.sandbox_reads import answer

        return answer(state, method, params)
    with connection:
        connection.send(method, params)
        while waiting and not connection.answers_within(_PROGRESS_SECONDS):
            waiting()
        return connection.receive()


def call_if_running(state: State, method: str, params: Json, timeout: float | None = None) -> Json | None:
    """Call a method without starting a daemon. Return None if no daemon is running."""
    try:
        connection = Connection.open(state, timeout)
    except PermissionError:
        from memoryd.client import sandbox

        if not sandbox.forbids_socket(state):
            raise
        raise sandbox.refusal(method) from None
    if connection is None:
        return None
    try:
        with connection:
            return connection.call(method, params)
    except (DaemonGoneError, StoppingError):
        return None


def forget_conversation(state: State, name: str) -> None:
    """End a conversation while no daemon is running, so that the next daemon does not resume it."""
    try:
        with open(state.conversations, "r+") as file:
            stored = json.load(file)
            others = {key: renewed_at for key, renewed_at in stored.items() if key != name}
            file.seek(0)
            json.dump(others, file)
            file.truncate()
    except (OSError, ValueError, AttributeError):
        pass  # the conversation will time out by itself


def stop(state: State) -> int | None:
    """Stop the daemon, and wait until it has exited. Return its pid, or None if none was running."""
    try:
        reply = call_if_running(state, "stop", {}, _STOP_SECONDS)
    except TimeoutError:
        raise MemorydError(
            f"The daemon does not answer. Its pid is in {state.lock}: end it with `kill -9`."
        ) from None
    if reply is None:
        return None
    pid: int = reply["pid"]
    deadline = time.monotonic() + _STOP_SECONDS
    while is_running(pid):
        if time.monotonic() > deadline:
            raise MemorydError(
                f"The daemon has not stopped in {_STOP_SECONDS} s. End it with `kill -9 {pid}`.",
                fix=f"kill -9 {pid}",
            )
        time.sleep(0.005)
    return pid


def is_running(pid: int) -> bool:
    """Return whether a process is alive. A zombie is not, because its parent may be waiting for us."""
    try:
        os.getpgid(pid)  # this fails for a zombie on macOS, but not on Linux
        if not os.path.isdir("/proc/self"):
            return True
        with open(f"/proc/{pid}/stat", "rb") as stat:
            fields_after_name = stat.read().rpartition(b")")[2].split()
        if fields_after_name[0] != b"Z":
            return True
        # The main thread shows as a zombie while other threads are still running.
        return len(os.listdir(f"/proc/{pid}/task")) > 1
    except OSError:
        return False
