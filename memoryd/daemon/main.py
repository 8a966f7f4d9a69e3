"""Run the daemon: take the lock, listen until there is a reason to stop, and then clean up."""

import contextlib
import logging
import os
import queue
import signal
import sys

from memoryd import __version__
from memoryd.api.errors import MemorydError
from memoryd.daemon.assembly import Daemon
from memoryd.daemon.process import logs, runtime
from memoryd.daemon.process.duplicates import absorb_duplicates
from memoryd.daemon.process.lock import DaemonLock
from memoryd.daemon.process.systemd_notify import SystemdNotifier
from memoryd.daemon.settings import Settings
from memoryd.daemon.transport.server import Server
from memoryd.daemon.worker import Worker
from memoryd.system import writes
from memoryd.system.paths import State, ancestors
from memoryd.workspace.presence import Presence

log = logging.getLogger(__name__)

_TICK_SECONDS = 2
_LOCK_WAIT_SECONDS = 30
_RELEASE_AFTER_SECONDS = 10  # After this long with no request, freed memory goes back to the system.

# Other threads and signal handlers send commands to the main loop. Each is _RELOAD, or a reason to stop.
_RELOAD = "reload"
_STATE_DELETED = "its state was deleted"


class StateDeletedError(MemorydError):
    """The state folder of a service was deleted. A restart cures that."""


def serve(root: str, on_demand: bool = False, service: bool = False) -> None:
    """Run the daemon in the foreground.

    `on_demand` means that a client started it, so it exits when it is idle. `service` means that systemd
    or launchd started it.
    """
    runtime.tune()
    notifier = SystemdNotifier()
    Presence(root).require()
    state = State(root)
    state.create()
    lock_timeout = 0
    if on_demand or service:
        lock_timeout = _LOCK_WAIT_SECONDS
    lock = DaemonLock(state, lock_timeout)
    _record_version_and_mount(state)
    settings = Settings(root)
    os.environ["MEMORYD_DAEMON"] = "1"  # This tells the git hooks of our own commits not to wait for us.
    # launchd never rotates the file that standard error goes to, so only crashes are written there.
    under_launchd = service and sys.platform == "darwin"
    _start_logging(state, settings, to_stderr=not (on_demand or under_launchd))
    absorb_duplicates(state)

    # A SimpleQueue, unlike an Event, may be used from a signal handler.
    commands: queue.SimpleQueue[str] = queue.SimpleQueue()
    _handle_process_signals(commands)

    def owns_state() -> bool:
        if lock.is_held:
            return True
        commands.put(_STATE_DELETED)
        return False

    worker = Worker(may_work=owns_state)
    daemon = Daemon(state, settings, worker, on_demand, stop=lambda: commands.put("stop"))
    server = Server(state.socket, daemon.router.dispatch)
    try:
        daemon.start()
        server.start()
        log.info(
            "listening",
            extra={"root": root, "socket": state.socket, "pid": os.getpid(), "version": __version__},
        )
        notifier.notify("READY=1")
        reason = _wait_for_stop(commands, lock, server, daemon, notifier, on_demand)
        log.info("stopping", extra={"reason": reason})
    finally:
        notifier.notify("STOPPING=1")
        server.close()
        daemon.stop()
        server.drain()
    if service and reason == _STATE_DELETED:
        raise StateDeletedError(
            f"The state in {state.folder} was deleted. The service starts again, to renew it."
        )


def _start_logging(state: State, settings: Settings, to_stderr: bool) -> None:
    def apply_level() -> None:
        logs.set_level(settings.workspace.config.log.level)

    logs.configure(state.log, to_stderr)
    apply_level()
    settings.on_change.append(apply_level)


def _handle_process_signals(commands: queue.SimpleQueue[str]) -> None:
    """Make SIGTERM and SIGINT stop the daemon, and SIGHUP reload its config."""
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda received, _: commands.put(signal.Signals(received).name))
    signal.signal(signal.SIGHUP, lambda *_: commands.put(_RELOAD))


def _wait_for_stop(
    commands: queue.SimpleQueue[str],
    lock: DaemonLock,
    server: Server,
    daemon: Daemon,
    notifier: SystemdNotifier,
    on_demand: bool,
) -> str:
    """Carry out commands and check the daemon's health until there is a reason to stop. Return it."""
    was_quiet = False
    while True:
        with contextlib.suppress(queue.Empty):
            command = commands.get(timeout=min(_TICK_SECONDS, notifier.ping_seconds))
            if command != _RELOAD:
                return command
            daemon.reload()
        if not (lock.is_held and server.is_reachable):
            return _STATE_DELETED
        notifier.ping_if_healthy(server.responds_within, daemon.refresher.work_position())
        if on_demand and daemon.settings.workspace.scope.presence.why_missing():
            return "the workspace is gone"
        is_quiet = server.idle_seconds > _RELEASE_AFTER_SECONDS
        if is_quiet and not was_quiet:
            daemon.release_memory()
        was_quiet = is_quiet
        if on_demand and _is_idle_too_long(server.idle_seconds, daemon):
            return "idle"


def _is_idle_too_long(idle_seconds: float, daemon: Daemon) -> bool:
    """Return whether the daemon should exit. Consent is looked up only after the shorter limit has passed."""
    settings = daemon.settings
    if idle_seconds <= settings.idle_limit(trusted=False) or daemon.gate.conversations():
        return False
    return idle_seconds > settings.idle_limit(trusted=daemon.consent.is_given())


def _record_version_and_mount(state: State) -> None:
    """Write the daemon's version and the workspace's mount point to the state folder.

    Clients read the version. `doctor --prune` uses the mount point to tell an unplugged disk from a deletion.
    """
    mount = next(filter(os.path.ismount, ancestors(state.root)), "/")
    for file, text in ((state.version, __version__), (state.mount, mount)):
        data = os.fsencode(text)
        try:
            if writes.read_if_exists(file) != data:
                writes.replace(file, data)
        except OSError:  # A full disk must not stop the start, and a missing file is better than a wrong one.
            writes.remove(file)
