"""The checks of the service, of the git hooks and of the agent hosts."""

import shlex
from collections.abc import Iterator
from pkgutil import resolve_name

from memoryd.api.errors import MemorydError
from memoryd.api.status import StatusResult
from memoryd.doctor.diagnosis import Diagnosis
from memoryd.integrations.git import connection
from memoryd.integrations.hosts.host import Host
from memoryd.integrations.hosts.registry import HOSTS
from memoryd.integrations.service import control
from memoryd.system.paths import State, work_tree

_INSTALL = "memoryd service install"
_CONNECT_GIT = "memoryd connect git"
_OPEN_MACOS_PRIVACY = "open 'x-apple.systempreferences:com.apple.preference.security?Privacy_AllFiles'"


def service(state: State, daemon: StatusResult | None) -> Iterator[Diagnosis]:
    """Check the systemd or launchd service. `daemon` is the status of the daemon that answers, if any."""
    status = control.status(state, control.manager_for(state))
    name = status["name"]
    if status["unavailable"]:
        message = f"{status['unavailable']}, so commands start the daemon themselves."
        fix = "memoryd stop && memoryd serve"  # stop first, because doctor itself has started a daemon
        if status["installed"]:
            yield Diagnosis("service", "warning", message, fix)
        else:
            yield Diagnosis("service", "hint", message, fix)
    elif not status["installed"]:
        message = "Not installed: nothing starts the daemon after a reboot."
        yield Diagnosis("service", "hint", message, _INSTALL)
    elif not status["answering"]:
        trouble = f"is {status['state']}"
        if status["pid"] and daemon:
            trouble = "is not the daemon that answers"
        yield Diagnosis("service", "fault", f"{name} {trouble}; `{status['logs']}` shows why.", _INSTALL)
    elif not status["enabled"]:
        yield Diagnosis("service", "warning", f"{name} runs, but won't start at the next login.", _INSTALL)
    else:
        yield Diagnosis("service", "ok", f"{name} is running")

    for advice in status["advice"]:
        if status["platform"] == "systemd":
            yield Diagnosis("service", "hint", advice, "loginctl enable-linger")
        else:
            yield Diagnosis("service", "hint", advice, _OPEN_MACOS_PRIVACY)


def hooks(root: str) -> Iterator[Diagnosis]:
    """Check that git's hooks and merge drivers are installed and intact."""
    repository = work_tree(root)
    if not repository:
        yield Diagnosis("hooks", "ok", "none is needed outside a git repository")
        return
    try:
        problems = connection.problems(root)
    except MemorydError as error:
        yield Diagnosis("hooks", "warning", str(error), f"git -C {shlex.quote(repository)} status")
        return
    if problems is None:
        yield Diagnosis("hooks", "hint", "Not connected: a pull is not indexed until a save.", _CONNECT_GIT)
    elif problems:
        yield Diagnosis("hooks", "fault", f"Broken: {'; '.join(problems)}.", _CONNECT_GIT)
    elif shortcomings := connection.shortcomings(root):
        message = f"git signals the daemon, but {', and '.join(shortcomings)}."
        yield Diagnosis("hooks", "hint", message, _CONNECT_GIT)
    else:
        yield Diagnosis("hooks", "ok", "git signals the daemon")


def hosts(root: str) -> Iterator[Diagnosis]:
    """Check each host that is connected to this workspace or for every folder, and give its advice."""
    for name, path in HOSTS.items():
        host: Host = resolve_name(path)
        found = [*_host_connection(name, host, root), *_host_connection(name, host, None)]
        yield from dict.fromkeys(found)  # both connections may give the same advice


def _host_connection(name: str, host: Host, root: str | None) -> Iterator[Diagnosis]:
    """Check one connection of a host: the workspace's, or the user's if `root` is None."""
    connect = f"memoryd connect {name}"
    where = "in this workspace"
    if not root:
        connect += " --user"
        where = "for every folder"
    try:
        if not host.has_connection(root):
            return
    except MemorydError:
        return  # `connect` refuses a file that it can't edit, so this one is not known to be connected
    if host.describe(root).connected:
        yield Diagnosis(name, "ok", f"connected {where}")
    else:
        yield Diagnosis(name, "warning", f"The connection {where} is incomplete or out of date.", connect)
    for advice in host.advice(root):
        if advice.warning:
            yield Diagnosis(name, "warning", advice.message, advice.fix)
        else:
            yield Diagnosis(name, "hint", advice.message, advice.fix)
