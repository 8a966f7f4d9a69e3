"""Start a daemon for a client that found none, or found an older one.

If many clients try at once, a lock lets one of them start it, and the others then connect to it.
"""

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

_START_SECONDS = 60
_LAUNCHD_SECONDS = 10
_POLL_SECONDS = 0.01


def start_daemon(state: State, stop: Callable[[State], object]) -> Connection:
    """Start the daemon, through its service if one is installed, and connect to it.

    `stop` stops an older daemon. It is called under the lock, or else it could stop the newer daemon that
    another client has just started.
    """
    state.create()
    with locked(state.file("start.lock")):
        if older_daemon(state):
            stop(state)
        if connection := Connection.open(state):
            return connection
        connection = _start_service(state)
        if connection is None:
            return _wait_for_daemon(_spawn(state), state)
        if version := older_daemon(state):
            connection.close()
            raise MemorydError(
                f"The service {service_name(state)} keeps starting memoryd {version}, and this is "
                f"{__version__}. Run `memoryd service install` to point it at this one.",
                fix="memoryd service install",
            )
        return connection


def service_name(state: State) -> str | None:
    """Return the name of the systemd unit or launchd agent that runs this daemon, if there is one."""
    try:
        with open(state.service, errors="replace") as file:
            name = file.read().strip()
    except OSError:
        return None
    # The name is used as a file name too, so it must be a safe one.
    if not name or not name.isprintable() or "/" in name:
        return None
    return name


def is_systemd_unit(service: str) -> bool:
    return service.endswith(".service")


def _start_service(state: State) -> Connection | None:
    """Start the installed service, and connect to it.

    Return None if there is no service, or if it won't start. The caller then spawns a daemon, which either
    works or says what is wrong.
    """
    name = service_name(state)
    if not name:
        return None
    if is_systemd_unit(name):
        command = ["systemctl", "--user", "start", "--", name]
        timeout = 0  # systemctl returns only when the daemon is ready
    else:
        command = ["launchctl", "kickstart", f"gui/{os.getuid()}/{name}"]
        timeout = _LAUNCHD_SECONDS
    try:
        subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_START_SECONDS, check=True
        )
    except (OSError, subprocess.SubprocessError):
        return None
    deadline = time.monotonic() + timeout
    while True:
        connection = Connection.open(state)
        if connection or time.monotonic() >= deadline:
            return connection
        time.sleep(_POLL_SECONDS)


def _daemon_environment(state: State) -> dict[str, str]:
    """Return the environment variables for a daemon that this client spawns."""
    environment = dict(os.environ)
    # The caller may be a systemd service itself, and the daemon must not report to systemd in its name.
    environment.pop("NOTIFY_SOCKET", None)
    if home := environment.get("MEMORYD_HOME"):
        environment["MEMORYD_HOME"] = os.path.abspath(os.path.expanduser(home))
    # The nightly job uses the time zone of the user who ran `init`, whichever client starts the daemon.
    with contextlib.suppress(OSError), open(state.zone, "rb") as file:
        environment.pop("TZ", None)
        zone = file.read(200).partition(b"\0")[0]
        if zone:
            environment["TZ"] = os.fsdecode(zone)
    return environment


def _spawn(state: State) -> "subprocess.Popen[bytes]":
    """Start `memoryd serve` as a detached process."""
    # The daemon inherits none of our streams, or a host that reads a hook's output would wait for it to exit.
    with open(state.file("stderr.log"), "wb") as stderr:
        daemon = subprocess.Popen(
            [*own_command(state.root), "serve", "--on-demand"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=stderr,
            cwd="/",
            env=_daemon_environment(state),
            start_new_session=True,
        )
    # Reap the process when it exits, or a long-lived caller would keep a zombie.
    threading.Thread(target=daemon.wait, daemon=True).start()
    return daemon


def _wait_for_daemon(daemon: "subprocess.Popen[bytes]", state: State) -> Connection:
    """Connect to a daemon that is starting. If it exits instead, raise an error with its reason."""
    deadline = time.monotonic() + _START_SECONDS
    while time.monotonic() < deadline:
        has_exited = daemon.returncode is not None
        if connection := Connection.open(state):
            return connection
        if has_exited:
            reason = _last_error(state) or "Check the free space, or run `memoryd serve`."
            raise MemorydError(f"The daemon could not start. {reason}")
        time.sleep(_POLL_SECONDS)
    raise MemorydError(f"The daemon did not start in {_START_SECONDS} s. Run `memoryd serve` to see why.")


def _last_error(state: State) -> str:
    """Return the last line that a spawned daemon wrote to its standard error."""
    with open(state.file("stderr.log"), errors="replace") as stderr:
        last_line = stderr.read().strip().rpartition("\n")[2]
    return last_line.removeprefix("memoryd: ")
