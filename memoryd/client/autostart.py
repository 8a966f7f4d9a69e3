"""Start a daemon for a client that found none, or an older one. Of many such clients, one does it."""

import contextlib
import os
import subprocess
import threading
import time
from collections.abc import Callable

from memoryd import __version__
from memoryd.api.errors import MemorydError
from memoryd.client.connection import Connection
from memoryd.client.upgrade import older_daemon
from memoryd.system.locks import locked
from memoryd.system.paths import State, own_command

_PATIENCE_SECONDS = 60
_LAUNCHD_SECONDS = 10
_POLL_SECONDS = 0.01


def start_daemon(state: State, stop: Callable[[State], object]) -> Connection:
    """`stop` ends an older daemon. It is called under the lock, or it could end the newer one."""
    state.create()
    with locked(state.file("start.lock")):
        if older_daemon(state):
            stop(state)
        if connection := Connection.open(state):
            return connection
        if not (connection := _start_service(state)):
            return _await(_spawn(state), state)
        if version := older_daemon(state):
            connection.close()
            raise MemorydError(
                f"The service {service_name(state)} keeps starting memoryd {version}, and this is "
                f"{__version__}. Run `memoryd service install` to point it at this one.",
                fix="memoryd service install",
            )
        return connection


def service_name(state: State) -> str | None:
    try:
        with open(state.service, errors="replace") as file:
            name = file.read().strip()
    except OSError:
        return None
    return name if name and name.isprintable() and "/" not in name else None  # it names a file too


def is_systemd_unit(service: str) -> bool:
    return service.endswith(".service")


def _start_service(state: State) -> Connection | None:
    """None if there is no service or it won't start. Then our own daemon serves, or says what is wrong."""
    if not (name := service_name(state)):
        return None
    if is_systemd_unit(name):
        command, timeout = ["systemctl", "--user", "start", "--", name], 0  # it returns once we are ready
    else:
        command, timeout = ["launchctl", "kickstart", f"gui/{os.getuid()}/{name}"], _LAUNCHD_SECONDS
    try:
        subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_PATIENCE_SECONDS, check=True
        )
    except (OSError, subprocess.SubprocessError):
        return None
    deadline = time.monotonic() + timeout
    while not (connection := Connection.open(state)) and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
    return connection


def _spawn(state: State) -> "subprocess.Popen[bytes]":
    environment = dict(os.environ)
    environment.pop("NOTIFY_SOCKET", None)  # the caller may be a service, and the daemon is no part of it
    if home := environment.get("MEMORYD_HOME"):
        environment["MEMORYD_HOME"] = os.path.abspath(os.path.expanduser(home))
    # The nightly job keeps the time of the user who ran `init`, whichever client comes first.
    with contextlib.suppress(OSError), open(state.zone, "rb") as stream:
        environment.pop("TZ", None)
        if zone := os.fsdecode(stream.read(200).partition(b"\0")[0]):
            environment["TZ"] = zone
    # No stream of ours is passed on: a hook's reader would wait for the daemon to close it.
    with open(state.file("stderr.log"), "wb") as stderr:
        daemon = subprocess.Popen(
            [*own_command(state.root), "serve", "--on-demand"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=stderr,
            cwd="/",
            env=environment,
            start_new_session=True,
        )
    threading.Thread(target=daemon.wait, daemon=True).start()  # or a long-lived caller keeps a zombie
    return daemon


def _await(daemon: "subprocess.Popen[bytes]", state: State) -> Connection:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        ended = daemon.returncode is not None
        if connection := Connection.open(state):
            return connection
        if ended:
            with open(state.file("stderr.log"), errors="replace") as stderr:
                said = stderr.read().strip().rpartition("\n")[2].removeprefix("memoryd: ")
            raise MemorydError(
                f"The daemon could not start. {said or 'Check the free space, or run `memoryd serve`.'}"
            )
        time.sleep(_POLL_SECONDS)
    raise MemorydError(f"The daemon did not start in {_PATIENCE_SECONDS} s. Run `memoryd serve` to see why.")
