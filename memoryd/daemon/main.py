"""The daemon's life: lock, listen, run until told to stop, and leave nothing behind."""

import logging
import os
import queue
import signal
import sys

from memoryd import __version__
from memoryd.api.errors import MemorydError
from memoryd.daemon import logs, runtime
from memoryd.daemon.engine import Engine
from memoryd.daemon.handlers.inspection import work_position
from memoryd.daemon.lock import Lock
from memoryd.daemon.methods import Methods
from memoryd.daemon.nightly import Nightly
from memoryd.daemon.server import Server
from memoryd.daemon.settings import Settings
from memoryd.daemon.systemd_notify import SystemdNotifier
from memoryd.daemon.worker import Worker
from memoryd.system import writes
from memoryd.system.paths import State, ancestors
from memoryd.system.writes import read_if_there
from memoryd.workspace.consent import Consent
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

    engine = Engine(state, settings, Worker(may_work=owns_state))
    engine.on_config.append(lambda: logs.set_level(engine.workspace.config.log.level))
    nightly = Nightly(state, engine, on_demand)
    methods = Methods(state, engine, nightly, lambda: orders.put("stop"))
    server = Server(state.socket, methods.dispatch)
    try:
        nightly.recover()
        start_up = engine.start()
        methods.unreported = start_up if on_demand else None
        nightly.start()
        server.start()
        log.info(
            "listening",
            extra={"root": root, "socket": state.socket, "pid": os.getpid(), "version": __version__},
        )
        supervisor.tell("READY=1")
        reason = _run(orders, lock, server, engine, supervisor, nightly.consent, on_demand)
        log.info("stopping", extra={"reason": reason})
    finally:
        supervisor.tell("STOPPING=1")
        server.close()
        nightly.stop()
        engine.stop()
        server.drain()
    if service and reason == _DELETED:
        raise MemorydError(f"The state in {state.folder} was deleted. The service starts again, to renew it.")


def _run(
    orders: queue.SimpleQueue[str],
    lock: Lock,
    server: Server,
    engine: Engine,
    supervisor: SystemdNotifier,
    consent: Consent,
    on_demand: bool,
) -> str:
    """Wait for a reason to stop."""
    resting = False
    while True:
        try:
            if (order := orders.get(timeout=min(_TICK_SECONDS, supervisor.ping_seconds))) != _RELOAD:
                return order
            engine.reload_config()
            engine.worker.submit("index", engine.refresh_steps, merge=True)
        except queue.Empty:
            pass
        if not (lock.held and server.reachable):
            return _DELETED
        supervisor.ping_if_well(server.answers, work_position(engine))
        if on_demand and engine.workspace.scope.presence.why_away():
            return "the workspace is gone"
        was_resting, resting = resting, server.idle_seconds > _REST_SECONDS
        if resting and not was_resting:
            runtime.release()
        if on_demand and _has_idled(server.idle_seconds, engine, consent):
            return "idle"


def _has_idled(seconds: float, engine: Engine, consent: Consent) -> bool:
    settings = engine.settings
    if seconds <= settings.idle_seconds(trusted=False) or engine.conversations():
        return False
    return seconds > settings.idle_seconds(trusted=consent.is_given())


def _leave_marks(state: State) -> None:
    """Clients read the version. By the mount, `doctor --prune` tells an unplugged disk from a deletion."""
    mount = next(filter(os.path.ismount, ancestors(state.root)), "/")
    for file, mark in ((state.version, __version__), (state.mount, mount)):
        try:
            if read_if_there(file) != os.fsencode(mark):
                writes.replace(file, os.fsencode(mark))
        except OSError:  # a full disk must not stop the start, and no mark is better than a wrong one
            writes.remove(file)
