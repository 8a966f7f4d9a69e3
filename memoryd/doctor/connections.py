"""The service and the git hooks."""

import shlex
from collections.abc import Iterator

from memoryd.api.errors import MemorydError
from memoryd.api.protocol import Json
from memoryd.doctor.finding import Finding
from memoryd.integrations.git import connection
from memoryd.integrations.service import control
from memoryd.system.paths import State, work_tree

_INSTALL = "memoryd service install"


def service(state: State, daemon: Json | None) -> Iterator[Finding]:
    found = control.status(state, control.manager_for(state))
    name = found["name"]
    if found["unavailable"]:
        text = f"{found['unavailable']}, so commands start the daemon themselves."
        fix = "memoryd stop && memoryd serve"  # doctor itself has started one
        yield Finding("service", "warning" if found["installed"] else "hint", text, fix)
    elif not found["installed"]:
        yield Finding("service", "hint", "Not installed: nothing starts the daemon after a reboot.", _INSTALL)
    elif not found["answering"]:
        how = "is not the daemon that answers" if found["pid"] and daemon else f"is {found['state']}"
        yield Finding("service", "fault", f"{name} {how}; `{found['logs']}` shows why.", _INSTALL)
    elif not found["enabled"]:
        yield Finding("service", "warning", f"{name} runs, but won't start at the next login.", _INSTALL)
    else:
        yield Finding("service", "ok", f"{name} is running")
    for advice in found["advice"]:
        settings = "open 'x-apple.systempreferences:com.apple.preference.security?Privacy_AllFiles'"
        fix = "loginctl enable-linger" if found["platform"] == "systemd" else settings
        yield Finding("service", "hint", advice, fix)


def hooks(root: str) -> Iterator[Finding]:
    if not (top := work_tree(root)):
        yield Finding("hooks", "ok", "none is needed outside a git repository")
        return
    try:
        problems = connection.problems(root)
    except MemorydError as error:
        yield Finding("hooks", "warning", str(error), f"git -C {shlex.quote(top)} status")
        return
    if problems is None:
        yield Finding(
            "hooks", "hint", "Not connected: a pull is not indexed until a save.", "memoryd connect git"
        )
    elif problems:
        yield Finding("hooks", "fault", f"Broken: {'; '.join(problems)}.", "memoryd connect git")
    elif not connection.merges_notes(root):
        message = "git signals the daemon, but items that two machines add to one note will conflict."
        yield Finding("hooks", "hint", message, "memoryd connect git")
    else:
        yield Finding("hooks", "ok", "git signals the daemon")
