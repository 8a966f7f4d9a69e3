"""The checks that need a running daemon: its watcher, its index, the model and the janitor."""

import shlex
from collections.abc import Iterator
from typing import Any, Protocol

from memoryd.api.errors import MemorydError
from memoryd.api.problems import Problem, edit_command
from memoryd.api.status import IndexInspection, JanitorStatus, SemanticStatus, StatusResult
from memoryd.api.wording import to_the_minute
from memoryd.doctor.diagnosis import Diagnosis
from memoryd.embedding.model.files import PULL_COMMAND, find_model
from memoryd.system.paths import CONFIG_NAME
from memoryd.system.spelling import spelling_on_disk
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
    """A function that calls a method of the daemon, and returns its result."""

    def __call__(self, method: str, /, **params: object) -> Any: ...


def check(workspace: Workspace, ask: Ask) -> Iterator[Diagnosis]:
    """Ask the daemon about itself, and diagnose each of its parts."""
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
    yield _janitor(workspace, status["janitor"])
    if paths := status["janitor"]["uncommitted"]:
        yield _uncommitted(workspace.root, paths)
    for problem in problems:
        if problem.code not in _CHECKED_CODES:
            yield Diagnosis("status", "warning", str(problem), problem.fix or "memoryd status")


def _watcher(status: StatusResult, problems: list[Problem]) -> Diagnosis:
    for problem in problems:
        if problem.code != "watcher":
            continue
        if status["pending"] is None:  # the daemon can't even count the files that have changed
            return Diagnosis("watcher", "fault", problem.message, problem.fix)
        return Diagnosis("watcher", "warning", problem.message, problem.fix)
    return Diagnosis("watcher", "ok", "watching")


def _index(status: StatusResult, inspection: IndexInspection) -> Diagnosis:
    if inspection["failure"]:
        return Diagnosis("index", "fault", inspection["failure"], "memoryd index --force")
    count = inspection["differing"]
    if not count:
        return Diagnosis("index", "ok", f"matches the disk; files: {status['files']:,}")
    names = ", ".join(inspection["paths"][:3])
    if count > 3:
        names += f" and {count - 3:,} more"
    return Diagnosis("index", "hint", f"Changed since the last refresh: {names}.", "memoryd save")


def _files(problems: list[Problem]) -> Iterator[Diagnosis]:
    if not problems:
        yield Diagnosis("files", "ok", "none is skipped")
    for problem in problems[:_MAX_FILES]:
        yield Diagnosis("files", "warning", str(problem), problem.fix)
    if len(problems) > _MAX_FILES:
        yield Diagnosis("files", "warning", "More files have warnings.", "memoryd status")


def _semantic(semantic: SemanticStatus, model: str) -> Diagnosis:
    state = semantic["state"]
    reason = semantic.get("reason", "")
    fix = semantic.get("fix")
    if "endpoint" in semantic:
        return _endpoint(semantic)
    if state == "failed":
        return _model_failed(reason, fix)
    if state == "off":
        if fix is None:  # the user switched it off on purpose
            return Diagnosis("semantic", "ok", f"switched off: {reason}")
        return Diagnosis("semantic", "hint", f"Off: search goes by words alone. {reason}", fix)
    # If every vector came from the cache, the daemon has not read the model's files yet.
    try:
        find_model(model).verify()
    except MemorydError as error:
        return _model_failed(str(error), error.fix)
    return Diagnosis("semantic", "ok", state)


def _endpoint(semantic: SemanticStatus) -> Diagnosis:
    sent = (
        f"Notes and queries are sent to {semantic['model']} at {semantic['endpoint']}, with secrets masked."
    )
    if semantic["state"] == "failed":
        return Diagnosis("semantic", "fault", f"{sent} {semantic['reason']}", "memoryd index")
    return Diagnosis("semantic", "ok", f"{semantic['state']}. {sent}")


def _model_failed(reason: str, fix: str | None) -> Diagnosis:
    return Diagnosis("semantic", "fault", f"The model failed. {reason}", fix or PULL_COMMAND)


def _janitor(workspace: Workspace, janitor: JanitorStatus) -> Diagnosis:
    last_run = janitor["lastRun"]
    if last_run and not last_run["ok"]:
        message = f"Its run of {to_the_minute(last_run['at'])} failed. {last_run['error']}"
        return Diagnosis("janitor", "fault", message, "memoryd janitor")
    if not workspace.config.janitor.enabled:
        fix = edit_command(workspace.file(CONFIG_NAME))
        return Diagnosis("janitor", "hint", "janitor.enabled is false.", fix)
    if janitor["nextRun"] is None:
        return Diagnosis("janitor", "hint", "Not scheduled on this machine.", "memoryd init")
    if janitor["waitingFor"]:
        message = f"Due, and waiting for {janitor['waitingFor']}."
        return Diagnosis("janitor", "hint", message, "memoryd janitor")
    history = "has not run yet"
    if last_run:
        history = f"last ran {to_the_minute(last_run['at'])}"
    return Diagnosis("janitor", "ok", f"{history}; next at {to_the_minute(janitor['nextRun'])}")


def _uncommitted(root: str, paths: list[str]) -> Diagnosis:
    """Return the hint about the janitor's uncommitted changes. Its fix commits these paths and no others."""
    git = f"git -C {shlex.quote(root)}"
    names = shlex.join(spelling_on_disk(root, path) for path in paths)  # git matches the exact case
    fix = f"{git} add -- {names} && {git} commit -m 'Tidy the memory' -- {names}"
    return Diagnosis("janitor", "hint", "Its changes are not committed, and can stop a pull.", fix)
