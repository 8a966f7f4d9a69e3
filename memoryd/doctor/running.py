"""What the running daemon can tell: its watcher, its index, the model and the janitor."""

import os
import re
import shlex
from collections.abc import Iterator
from typing import Protocol

from memoryd.api.errors import MemorydError
from memoryd.api.protocol import Json
from memoryd.doctor.diagnosis import Diagnosis
from memoryd.embedding.model.files import find_model
from memoryd.system.paths import CONFIG_NAME
from memoryd.workspace.workspace import Workspace

_MAX_FILES = 10


class Ask(Protocol):
    def __call__(self, method: str, /, **params: object) -> Json: ...


def edit(file: str) -> str:
    return f"${{EDITOR:-vi}} {shlex.quote(file)}"


def command_in(message: str, otherwise: str) -> str:
    """Our messages give their remedy between backticks."""
    named = re.search(r"`((?:memoryd|pipx?|uv|kill) [^`]+)`", message)
    return named[1] if named else f"memoryd {otherwise}"


def check(workspace: Workspace, ask: Ask, already_said: list[str]) -> Iterator[Diagnosis]:
    try:
        inspection = ask("inspect")
        status = ask("status")
    except MemorydError as error:
        yield Diagnosis("index", "fault", str(error), command_in(str(error), "index --force"))
        return
    yield _watcher(status, inspection["watcher"])
    yield _index(status, inspection)
    yield from _files(workspace, inspection["skipped"])
    yield _semantic(status["semantic"], workspace.config.semantic.model)
    yield from _janitor(workspace, status["janitor"])
    # Whatever else `status` warns of, so that no warning is missed here.
    said = {*already_said, *inspection["skipped"], inspection["watcher"], inspection["failure"]}
    retold = [
        (status["janitor"]["lastRun"] or {}).get("error"),
        status["semantic"].get("reason"),
        "have warnings.",
    ]
    for text in status["warnings"]:
        if text not in said and not text.endswith(tuple(filter(None, retold))):
            yield Diagnosis("status", "warning", text, command_in(text, "status"))


def _watcher(status: Json, warning: str | None) -> Diagnosis:
    if not warning:
        return Diagnosis("watcher", "ok", "watching")
    if status["pending"] is not None:
        return Diagnosis("watcher", "warning", warning, "memoryd save")
    if limit := re.search(r"fs\.inotify\.\w+", warning):
        return Diagnosis("watcher", "fault", warning, f"{raise_limit(limit[0])} && memoryd save")
    return Diagnosis("watcher", "fault", warning, "memoryd stop && memoryd status")


def raise_limit(name: str, used: int = 0) -> str:
    value = max(2 * used, 1_048_576 if name.endswith("watches") else 1024)
    return f"echo {name}={value} | sudo tee -a /etc/sysctl.d/90-inotify.conf && sudo sysctl --system"


def _index(status: Json, inspection: Json) -> Diagnosis:
    if inspection["failure"]:
        return Diagnosis("index", "fault", inspection["failure"], "memoryd index --force")
    if not (count := inspection["differing"]):
        return Diagnosis("index", "ok", f"matches the disk; files: {status['files']:,}")
    names = ", ".join(inspection["paths"][:3]) + (f" and {count - 3:,} more" if count > 3 else "")
    return Diagnosis("index", "hint", f"Changed since the last refresh: {names}.", "memoryd save")


def _files(workspace: Workspace, warnings: list[str]) -> Iterator[Diagnosis]:
    if not warnings:
        yield Diagnosis("files", "ok", "none is skipped")
    for text in warnings[:_MAX_FILES]:
        yield Diagnosis("files", "warning", text, mend_file(workspace, text))
    if len(warnings) > _MAX_FILES:
        yield Diagnosis("files", "warning", "More files have warnings.", "memoryd status")


def mend_file(workspace: Workspace, warning: str) -> str:
    """The command for a warning of the form `PATH: what is wrong`."""
    paths = (warning[: colon.start()] for colon in re.finditer(": ", warning))
    path = next((path for path in paths if os.path.lexists(workspace.file(path))), None)
    if path and "Check its permissions" in warning:
        return f"chmod u+rX {shlex.quote(workspace.file(path))} && memoryd save"
    if path and not warning.startswith(f"{path}: skipped"):
        return edit(workspace.file(path))
    if users_file := re.search(r"trusted_paths in (.+)\.$", warning):
        return edit(users_file[1])
    return edit(workspace.file(CONFIG_NAME))  # to list it in index.exclude


def _semantic(semantic: Json, model: str) -> Diagnosis:
    state, why = semantic["state"], semantic.get("reason") or ""
    try:
        if state in ("building", "ready"):  # with every vector cached, nothing has read its files yet
            find_model(model).verify()
    except MemorydError as error:
        state, why = "failed", str(error)
    if state == "failed":
        return Diagnosis(
            "semantic", "fault", f"The model failed. {why}".strip(), command_in(why, "model pull")
        )
    if state == "off" and re.search(r"MEMORYD_SEMANTIC|semantic\.enabled", why):
        return Diagnosis("semantic", "ok", f"switched off: {why}")
    if state == "off":
        return Diagnosis(
            "semantic",
            "hint",
            f"Off: search goes by words alone. {why}".strip(),
            command_in(why, "model pull"),
        )
    return Diagnosis("semantic", "ok", state)


def _janitor(workspace: Workspace, janitor: Json) -> Iterator[Diagnosis]:
    last = janitor["lastRun"]
    when = last and last["at"][:16].replace("T", " ")
    if last and not last["ok"]:
        yield Diagnosis("janitor", "fault", f"Its run of {when} failed. {last['error']}", "memoryd janitor")
    elif not workspace.config.janitor.enabled:
        yield Diagnosis("janitor", "hint", "janitor.enabled is false.", edit(workspace.file(CONFIG_NAME)))
    elif not janitor["scheduled"]:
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
