"""Carry out `service install`, `service uninstall` and `service status`, with either service manager."""

import os
import sys
import time
from typing import Literal, TypedDict

from memoryd.api.errors import MemorydError
from memoryd.client import calls
from memoryd.client.autostart import is_systemd_unit, service_name
from memoryd.integrations.changes import Edits
from memoryd.integrations.service.launchd import Launchd
from memoryd.integrations.service.manager import Manager, RunState
from memoryd.integrations.service.systemd import Systemd
from memoryd.system.paths import State

_START_TIMEOUT_SECONDS = 30
_MANAGERS: dict[str, type[Systemd | Launchd]] = {"systemd": Systemd, "launchd": Launchd}


class ServiceStatus(TypedDict):
    """`service status` and `service install` describe the service in this form."""

    platform: str
    name: str
    file: str
    logs: str  # a shell command that shows the service's output
    installed: bool
    unavailable: str | None  # why the service manager can't be used
    state: RunState | Literal["not installed", "unknown"]
    enabled: bool  # whether it starts at login
    pid: int | None
    answering: bool  # whether the daemon on the socket is the service's own
    advice: list[str]


class UninstallResult(TypedDict):
    """`service uninstall` names the service, and says whether there was one to remove."""

    platform: str
    name: str
    file: str
    uninstalled: bool


class ServiceFile(TypedDict):
    """`service install --print` shows the unit or plist, and where it would be written."""

    file: str
    text: str


def manager_for(state: State, platform: str | None = None) -> Manager:
    """Return the manager of the workspace's service. `platform` is "systemd" or "launchd"."""
    recorded_name = service_name(state)
    manager_class = _MANAGERS[platform or _default_platform(recorded_name)]
    # A service that was installed by hand has a name that the user chose.
    recorded = manager_class(state.root, recorded_name)
    if os.path.exists(recorded.file):
        return recorded
    return manager_class(state.root)


def _default_platform(recorded_name: str | None) -> str:
    """Return the platform of the service that has started the daemon, or else that of this system."""
    uses_systemd = sys.platform != "darwin"
    if recorded_name:
        uses_systemd = is_systemd_unit(recorded_name)
    if uses_systemd:
        return "systemd"
    return "launchd"


def install(state: State, manager: Manager) -> ServiceStatus:
    """Write the service's file, start the service, and wait until its daemon answers."""
    if reason := manager.why_unavailable():
        raise MemorydError(
            f"No service manager: {reason}. memoryd works without one: any command starts the "
            "daemon. To keep it up for the nightly job, run `memoryd serve` under your own supervisor, or "
            "have cron run `memoryd janitor`."
        )
    Edits().write(manager.file, manager.render())
    try:
        manager.load()
        _wait_for_daemon(state, manager)
    except MemorydError as error:
        remedy = (
            f"`{manager.logs_command}` shows why. Then install it again, or run `memoryd service uninstall`."
        )
        raise MemorydError(" ".join([str(error), remedy, *manager.advice()])) from None
    return status(state, manager)


def _wait_for_daemon(state: State, manager: Manager) -> None:
    """Wait until the daemon on the socket is the service's own. An earlier one may still be stopping."""
    deadline = time.monotonic() + _START_TIMEOUT_SECONDS
    while time.monotonic() < deadline:
        condition = manager.condition()
        if condition.state == "failed":
            break
        if _is_answering(state, condition.pid):
            return
        time.sleep(0.1)
    raise MemorydError("The service is installed, but its daemon does not answer.")


def _is_answering(state: State, pid: int | None) -> bool:
    """Return whether the process `pid` is the daemon that answers on the workspace's socket."""
    if not pid:
        return False
    try:
        answer = calls.call_if_running(state, "status", {}, timeout=5)
    except TimeoutError:
        return False
    return answer is not None and answer.get("pid") == pid


def uninstall(state: State, manager: Manager) -> UninstallResult:
    """Stop the service and remove its file, if it is installed."""
    installed = os.path.exists(manager.file)
    # Remove the record of the service first, or a client would start the service again.
    Edits().remove(state.service)
    if installed:
        manager.unload()
        calls.stop(state)  # launchd does not wait until the daemon has stopped
    return {
        "platform": manager.platform,
        "name": manager.name,
        "file": manager.file,
        "uninstalled": installed,
    }


def status(state: State, manager: Manager) -> ServiceStatus:
    result: ServiceStatus = {
        "platform": manager.platform,
        "name": manager.name,
        "file": manager.file,
        "logs": manager.logs_command,
        "installed": os.path.exists(manager.file),
        "unavailable": manager.why_unavailable(),
        "state": "unknown",
        "enabled": False,
        "pid": None,
        "answering": False,
        "advice": [],
    }
    if not result["installed"]:
        result["state"] = "not installed"
    elif not result["unavailable"]:
        condition = manager.condition()
        result["state"] = condition.state
        result["enabled"] = condition.enabled
        result["pid"] = condition.pid
        result["answering"] = _is_answering(state, condition.pid)
        result["advice"] = manager.advice()
    return result
