"""What the running daemon can tell: its watcher, its index, the model and the janitor."""

import shlex
from collections.abc import Iterator
from typing import Any, Protocol

from memoryd.api.errors import MemorydError
from memoryd.api.problems import Problem, edit_command
from memoryd.api.status import IndexInspection, JanitorStatus, SemanticStatus, StatusResult
from memoryd.doctor.diagnosis import Diagnosis
from memoryd.embedding.model.files import PULL_COMMAND, find_model
from memoryd.system.paths import CONFIG_NAME
from memoryd.workspace.workspace import Workspace

_MAX_FILES = 10
_FILE_CODES = ("skipped", "unreadable", "partly-read", "unused-pattern")
# Each of these has a check of its own. Any other problem is shown as it is, so that none is missed.
_CHECKED_CODES = (
    *_FILE_CODES,
    "more",
    "config-ignored",
    "watcher",
    "refresh-failed",
    "model-failed",
    "janitor-failed",
)


class Ask(Protocol):
    """Calls a method of the daemon."""

    def __call__(self, method: str, /, **params: object) -> Any: ...


def check(workspace: Workspace, ask: Ask) -> Iterator[Diagnosis]:
    try:
        inspection: IndexInspection = ask("inspect")
        status: StatusResult = ask("status")
    except MemorydError as error:
        yield Diagnosis("index", "fault", str(error), error.fix or "memoryd index --force")
        return
    problems = [Problem(**problem) for problem in status["problems"]]
    yield _watcher(status, problems)
    yield _index(status, inspection)
    yield from _files([problem for problem in problems if problem.code in _FILE_CODES])
    yield _semantic(status["semantic"], workspace.config.semantic.model)
    yield from _janitor(workspace, status["janitor"])
    for problem in problems:
        if problem.code not in _CHECKED_CODES:
            yield Diagnosis("status", "warning", str(problem), problem.fix or "memoryd status")


def _watcher(status: StatusResult, problems: list[Problem]) -> Diagnosis:
    problem = next((problem for problem in problems if problem.code == "watcher"), None)
    if problem is None:
        return Diagnosis("watcher", "ok", "watching")
    can_count_changes = status["pending"] is not None
    return Diagnosis("watcher", "warning" if can_count_changes else "fault", problem.message, problem.fix)


def _index(status: StatusResult, inspection: IndexInspection) -> Diagnosis:
    if inspection["failure"]:
        return Diagnosis("index", "fault", inspection["failure"], "memoryd index --force")
    if not (count := inspection["differing"]):
        return Diagnosis("index", "ok", f"matches the disk; files: {status['files']:,}")
    names = ", ".join(inspection["paths"][:3]) + (f" and {count - 3:,} more" if count > 3 else "")
    return Diagnosis("index", "hint", f"Changed since the last refresh: {names}.", "memoryd save")


def _files(problems: list[Problem]) -> Iterator[Diagnosis]:
    if not problems:
        yield Diagnosis("files", "ok", "none is skipped")
    for problem in problems[:_MAX_FILES]:
        yield Diagnosis("files", "warning", str(problem), problem.fix)
    if len(problems) > _MAX_FILES:
        yield Diagnosis("files", "warning", "More files have warnings.", "memoryd status")


def _semantic(semantic: SemanticStatus, model: str) -> Diagnosis:
    state, why, fix = semantic["state"], semantic.get("reason", ""), semantic.get("fix")
    try:
        if state in ("building", "ready"):  # with every vector cached, nothing has read its files yet
            find_model(model).verify()
    except MemorydError as error:
        state, why, fix = "failed", str(error), error.fix
    if state == "failed":
        return Diagnosis("semantic", "fault", f"The model failed. {why}", fix or PULL_COMMAND)
    if state == "off" and fix is None:
        return Diagnosis("semantic", "ok", f"switched off: {why}")
    if state == "off":
        return Diagnosis("semantic", "hint", f"Off: search goes by words alone. {why}", fix)
    return Diagnosis("semantic", "ok", state)


def _janitor(workspace: Workspace, janitor: JanitorStatus) -> Iterator[Diagnosis]:
    last = janitor["lastRun"]
    when = last and last["at"][:16].replace("T", " ")
    if last and not last["ok"]:
        yield Diagnosis("janitor", "fault", f"Its run of {when} failed. {last['error']}", "memoryd janitor")
    elif not workspace.config.janitor.enabled:
        yield Diagnosis(
            "janitor", "hint", "janitor.enabled is false.", edit_command(workspace.file(CONFIG_NAME))
        )
    elif janitor["nextRun"] is None:
        yield Diagnosis("janitor", "hint", "Not scheduled on this machine.", "memoryd init")
    elif janitor["waitingFor"]:
        yield Diagnosis(
            "janitor", "hint", f"Due, and waiting for {janitor['waitingFor']}.", "memoryd janitor"
        )
    else:
        ran = f"last ran {when}" if last else "has not run yet"
        yield Diagnosis("janitor", "ok", f"{ran}; next at {janitor['nextRun'][:16].replace('T', ' ')}")
    if paths := janitor["uncommitted"]:
        git, names = f"git -C {shlex.quote(workspace.root)}", shlex.join(paths)
        commit = f"{git} add -- {names} && {git} commit -m 'Tidy the memory' -- {names}"
        yield Diagnosis("janitor", "hint", "Its changes are not committed, and can stop a pull.", commit)
