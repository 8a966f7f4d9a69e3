"""The service and the git hooks."""

import shlex
from collections.abc import Iterator

from memoryd.api.errors import MemorydError
from memoryd.api.status import StatusResult
from memoryd.doctor.diagnosis import Diagnosis
from memoryd.integrations.git import connection
from memoryd.integrations.service import control
from memoryd.system.paths import State, work_tree

_INSTALL = "memoryd service install"


def service(state: State, daemon: StatusResult | None) -> Iterator[Diagnosis]:
    found = control.status(state, control.manager_for(state))
    name = found["name"]
    if found["unavailable"]:
        text = f"{found['unavailable']}, so commands start the daemon themselves."
        fix = "memoryd stop && memoryd serve"  # doctor itself has started one
        yield Diagnosis("service", "warning" if found["installed"] else "hint", text, fix)
    elif not found["installed"]:
        yield Diagnosis(
            "service", "hint", "Not installed: nothing starts the daemon after a reboot.", _INSTALL
        )
    elif not found["answering"]:
        how = "is not the daemon that answers" if found["pid"] and daemon else f"is {found['state']}"
        yield Diagnosis("service", "fault", f"{name} {how}; `{found['logs']}` shows why.", _INSTALL)
    elif not found["enabled"]:
        yield Diagnosis("service", "warning", f"{name} runs, but won't start at the next login.", _INSTALL)
    else:
        yield Diagnosis("service", "ok", f"{name} is running")
    for advice in found["advice"]:
        settings = "open 'x-apple.systempreferences:com.apple.preference.security?Privacy_AllFiles'"
        fix = "loginctl enable-linger" if found["platform"] == "systemd" else settings
        yield Diagnosis("service", "hint", advice, fix)


def hooks(root: str) -> Iterator[Diagnosis]:
    if not (top := work_tree(root)):
        yield Diagnosis("hooks", "ok", "none is needed outside a git repository")
        return
    try:
        problems = connection.problems(root)
    except MemorydError as error:
        yield Diagnosis("hooks", "warning", str(error), f"git -C {shlex.quote(top)} status")
        return
    if problems is None:
        yield Diagnosis(
            "hooks", "hint", "Not connected: a pull is not indexed until a save.", "memoryd connect git"
        )
    elif problems:
        yield Diagnosis("hooks", "fault", f"Broken: {'; '.join(problems)}.", "memoryd connect git")
    elif not connection.merges_notes(root):
        message = "git signals the daemon, but items that two machines add to one note will conflict."
        yield Diagnosis("hooks", "hint", message, "memoryd connect git")
    else:
        yield Diagnosis("hooks", "ok", "git signals the daemon")
