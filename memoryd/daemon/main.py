"""The daemon's life: lock, listen, run until told to stop, and leave nothing behind."""

import logging
import os
import queue
import signal
import sys

from memoryd import __version__
from memoryd.api.errors import MemorydError
from memoryd.daemon import logs, runtime
from memoryd.daemon.assembly import Daemon
from memoryd.daemon.lock import Lock
from memoryd.daemon.server import Server
from memoryd.daemon.settings import Settings
from memoryd.daemon.systemd_notify import SystemdNotifier
from memoryd.daemon.worker import Worker
from memoryd.system import writes
from memoryd.system.paths import State, ancestors
from memoryd.system.writes import read_if_there
from memoryd.workspace.presence import Presence

log = logging.getLogger(__name__)

_TICK_SECONDS = 2
_REST_SECONDS = 10
_RELOAD = "reload"
_DELETED = "its state was deleted"


def serve(root: str, on_demand: bool = False, service: bool = False) -> None:
    """Run in the foreground. `on_demand` is for a daemon that a client started, which leaves when idle."""
    runtime.tune()
    supervisor = SystemdNotifier()
    Presence(root).require()
    state = State(root)
    state.create()
    lock = Lock(state, timeout=30 if on_demand or service else 0)
    _leave_marks(state)
    settings = Settings(root)
    os.environ["MEMORYD_DAEMON"] = "1"  # so that the hooks of our own commits don't wait for us
    # launchd never rotates its log, which is left for crashes.
    logs.configure(state.log, to_stderr=not on_demand and not (service and sys.platform == "darwin"))
    logs.set_level(settings.workspace.config.log.level)

    # A SimpleQueue, unlike an Event, may be used from a signal handler.
    orders: queue.SimpleQueue[str] = queue.SimpleQueue()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda number, _: orders.put(signal.Signals(number).name))
    signal.signal(signal.SIGHUP, lambda *_: orders.put(_RELOAD))

    def owns_state() -> bool:
        if not (held := lock.held):
            orders.put(_DELETED)
        return held

    settings.on_change.append(lambda: logs.set_level(settings.workspace.config.log.level))
    daemon = Daemon(state, settings, Worker(may_work=owns_state), on_demand, stop=lambda: orders.put("stop"))
    server = Server(state.socket, daemon.router.dispatch)
    try:
        daemon.start()
        server.start()
        log.info(
            "listening",
            extra={"root": root, "socket": state.socket, "pid": os.getpid(), "version": __version__},
        )
        supervisor.tell("READY=1")
        reason = _run(orders, lock, server, daemon, supervisor, on_demand)
        log.info("stopping", extra={"reason": reason})
    finally:
        supervisor.tell("STOPPING=1")
        server.close()
        daemon.stop()
        server.drain()
    if service and reason == _DELETED:
        raise MemorydError(f"The state in {state.folder} was deleted. The service starts again, to renew it.")


def _run(
    orders: queue.SimpleQueue[str],
    lock: Lock,
    server: Server,
    daemon: Daemon,
    supervisor: SystemdNotifier,
    on_demand: bool,
) -> str:
    """Wait for a reason to stop."""
    resting = False
    while True:
        try:
            if (order := orders.get(timeout=min(_TICK_SECONDS, supervisor.ping_seconds))) != _RELOAD:
                return order
            daemon.reload()
        except queue.Empty:
            pass
        if not (lock.held and server.reachable):
            return _DELETED
        supervisor.ping_if_well(server.answers, daemon.refresher.work_position())
        if on_demand and daemon.settings.workspace.scope.presence.why_away():
            return "the workspace is gone"
        was_resting, resting = resting, server.idle_seconds > _REST_SECONDS
        if resting and not was_resting:
            runtime.release()
        if on_demand and _has_idled(server.idle_seconds, daemon):
            return "idle"


def _has_idled(seconds: float, daemon: Daemon) -> bool:
    settings = daemon.settings
    if seconds <= settings.idle_seconds(trusted=False) or daemon.gate.conversations():
        return False
    return seconds > settings.idle_seconds(trusted=daemon.consent.is_given())


def _leave_marks(state: State) -> None:
    """Clients read the version. By the mount, `doctor --prune` tells an unplugged disk from a deletion."""
    mount = next(filter(os.path.ismount, ancestors(state.root)), "/")
    for file, mark in ((state.version, __version__), (state.mount, mount)):
        try:
            if read_if_there(file) != os.fsencode(mark):
                writes.replace(file, os.fsencode(mark))
        except OSError:  # a full disk must not stop the start, and no mark is better than a wrong one
            writes.remove(file)
