"""Ask a workspace's daemon, starting it if need be."""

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
_RETRY_SECONDS = (0.05, 0.5)  # a process that is dying still takes connections
_STOP_SECONDS = 60
# After a crash nobody knows whether these were carried out, and doing them twice is not harmless.
_NOT_REPEATABLE = ("expire", "restore")


def connect(state: State) -> Connection:
    if not older_daemon(state) and (connection := Connection.open(state)):
        return connection
    from memoryd.client.autostart import start_daemon  # its imports would slow every command

    return start_daemon(state, stop)


def call(state: State, method: str, params: Json, waiting: Callable[[], None] | None = None) -> Json:
    """`waiting` is called now and then while the reply is slow in coming."""
    for pause in () if method in _NOT_REPEATABLE else _RETRY_SECONDS:
        try:
            return _call_once(state, method, params, waiting)
        except (DaemonGoneError, StoppingError):
            time.sleep(pause)
    return _call_once(state, method, params, waiting)


def _call_once(state: State, method: str, params: Json, waiting: Callable[[], None] | None) -> Json:
    with connect(state) as connection:
        connection.send(method, params)
        while waiting and not connection.answers_within(_PROGRESS_SECONDS):
            waiting()
        return connection.receive()


def call_if_running(state: State, method: str, params: Json, timeout: float | None = None) -> Json | None:
    """None if there is no daemon. None is started."""
    connection = Connection.open(state, timeout)
    if connection is None:
        return None
    try:
        with connection:
            return connection.call(method, params)
    except (DaemonGoneError, StoppingError):
        return None


def forget_conversation(state: State, name: str) -> None:
    """End a conversation while no daemon runs, or the next one would take it up again."""
    try:
        with open(state.conversations, "r+") as file:
            others = {key: renewed for key, renewed in json.load(file).items() if key != name}
            file.seek(0)
            json.dump(others, file)
            file.truncate()
    except (OSError, ValueError, AttributeError):
        pass  # it lapses by itself


def stop(state: State) -> int | None:
    """End the daemon, and wait until its process has gone. Its pid, or None if there was none."""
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
    while _is_running(pid):
        if time.monotonic() > deadline:
            raise MemorydError(
                f"The daemon has not stopped in {_STOP_SECONDS} s. End it with `kill -9 {pid}`.",
                fix=f"kill -9 {pid}",
            )
        time.sleep(0.005)
    return pid


def _is_running(pid: int) -> bool:
    """False for a zombie too: its parent may be waiting for us."""
    try:
        os.getpgid(pid)  # fails for a zombie on macOS, though not on Linux
        if os.path.isdir("/proc/self"):
            with open(f"/proc/{pid}/stat", "rb") as stat:
                zombie = stat.read().rpartition(b")")[2].split()[0] == b"Z"
            return not zombie or len(os.listdir(f"/proc/{pid}/task")) > 1
    except OSError:
        return False
    return True
