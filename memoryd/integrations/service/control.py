"""`service install`, `uninstall` and `status`, the same over either manager."""

import os
import sys
import time

from memoryd.api.errors import MemorydError
from memoryd.api.protocol import Json
from memoryd.client import calls
from memoryd.client.autostart import is_systemd_unit, service_name
from memoryd.integrations.changes import Edits
from memoryd.integrations.service.launchd import Launchd
from memoryd.integrations.service.manager import Manager
from memoryd.integrations.service.systemd import Systemd
from memoryd.system.paths import State

_START_SECONDS = 30


def manager_for(state: State, platform: str | None = None) -> Manager:
    name = service_name(state)
    systemd = is_systemd_unit(name) if name else sys.platform != "darwin"
    kind = Systemd if (platform == "systemd" if platform else systemd) else Launchd
    # One that was installed by hand has a name of the user's choosing.
    by_hand = kind(state.root, name)
    return by_hand if os.path.exists(by_hand.file) else kind(state.root)


def install(state: State, manager: Manager) -> Json:
    if why := manager.unavailable():
        raise MemorydError(
            f"No service manager: {why}. memoryd works without one: any command starts the "
            "daemon. To keep it up for the nightly job, run `memoryd serve` under your own supervisor, or "
            "have cron run `memoryd janitor`."
        )
    Edits().write(manager.file, manager.render())
    try:
        manager.load()
        _await_daemon(state, manager)
    except MemorydError as error:
        remedy = f"`{manager.logs}` shows why. Then install it again, or run `memoryd service uninstall`."
        raise MemorydError(" ".join([str(error), remedy, *manager.advice()])) from None
    return status(state, manager)


def _await_daemon(state: State, manager: Manager) -> None:
    """Until the daemon on the socket is the service's own: another may still be leaving."""
    deadline = time.monotonic() + _START_SECONDS
    while time.monotonic() < deadline and (condition := manager.condition()).state != "failed":
        if condition.pid and condition.pid == _answering_pid(state):
            return
        time.sleep(0.1)
    raise MemorydError("The service is installed, but its daemon does not answer.")


def _answering_pid(state: State) -> int | None:
    try:
        return (calls.call_if_running(state, "status", {}, timeout=5) or {}).get("pid")
    except TimeoutError:
        return None


def uninstall(state: State, manager: Manager) -> Json:
    installed = os.path.exists(manager.file)
    Edits().remove(state.service)  # first, or a client would start it again
    if installed:
        manager.unload()
        calls.stop(state)  # launchd doesn't wait for it
    return {
        "platform": manager.platform,
        "name": manager.name,
        "file": manager.file,
        "uninstalled": installed,
    }


def status(state: State, manager: Manager) -> Json:
    installed, unavailable = os.path.exists(manager.file), manager.unavailable()
    about = {"platform": manager.platform, "name": manager.name, "file": manager.file, "logs": manager.logs}
    about_install = {"installed": installed, "unavailable": unavailable}
    if unavailable or not installed:
        unknown = {"state": "unknown" if installed else "not installed", "enabled": False, "pid": None}
        return about | about_install | unknown | {"answering": False, "advice": []}
    condition = manager.condition()
    answering = bool(condition.pid) and condition.pid == _answering_pid(state)
    return about | about_install | condition._asdict() | {"answering": answering, "advice": manager.advice()}
