"""`doctor PATH`: why a file is or isn't indexed."""

import json
import os
import re

from memoryd.api.errors import MemorydError, UsageError
from memoryd.api.problems import edit_command
from memoryd.api.status import FileInspection
from memoryd.config.load import load_config
from memoryd.doctor.diagnosis import Diagnosis
from memoryd.doctor.running import Ask
from memoryd.system.paths import ARCHIVE_FOLDER, CONFIG_NAME, current_folder, is_within
from memoryd.workspace.areas import is_abstract
from memoryd.workspace.locate import OutsideWorkspaceError, from_root
from memoryd.workspace.scan import Scan
from memoryd.workspace.selection import MARKDOWN
from memoryd.workspace.workspace import Workspace

_RULES = {
    "hidden": "is hidden",
    "git-ignored": "is git-ignored",
    "installed packages": "holds installed packages",
    "index.exclude": "matches index.exclude",
}


def explain(root: str, given: str, ask: Ask) -> tuple[str, bool, Diagnosis]:
    """The path from the root, whether it is indexed, and why."""
    workspace = Workspace(root, load_config(root)[0])
    try:
        path = from_root(_existing_file(root, given), root)
    except OutsideWorkspaceError:
        text = f"{given} is not indexed: it is outside the workspace {root}."
        return given, False, Diagnosis("file", "hint", text, "memoryd status --all")
    if ".git" in path.split("/"):
        return path, False, Diagnosis("file", "ok", f"{path} is not indexed: git's own files never are.")
    scan = workspace.scope.scan(path)
    if path in scan.files:
        return path, *_in_scope(workspace, path, ask)
    if scan.files:
        text = f"{path or root} is a folder; notes in scope: {len(scan.files):,}."
        return path, True, Diagnosis("file", "ok", text)
    return path, False, _out_of_scope(workspace, path, scan)


def _existing_file(root: str, given: str) -> str:
    """A path is taken from the current folder, or from the root as results give it."""
    if not given or "\0" in given:
        raise UsageError("PATH is empty. Name a file, such as memory/2026-06-07.md.")
    places = [os.path.normpath(os.path.join(base, given)) for base in (current_folder(), root)]
    if not (place := next(filter(os.path.lexists, places), None)):
        raise MemorydError(f"There is no file {given}, here or in {root}. Check the path.")
    return place


def _in_scope(workspace: Workspace, path: str, ask: Ask) -> tuple[bool, Diagnosis]:
    known: FileInspection = ask("inspect", path=path)
    indexed = known["indexed"]
    if known["problem"]:
        text = f"{path}: {known['problem']}"
        return indexed, Diagnosis("file", "warning", text, known["fix"])
    if not known["current"]:
        how = "is indexed, and has changed since" if indexed else "is in scope, and is not indexed yet"
        return indexed, Diagnosis("file", "hint", f"{path} {how}: it is pending.", "memoryd save")
    text = f"{path} is indexed and up to date; passages: {known['passages']:,}."
    if is_abstract(path):
        text += " Abstracts are searched only with --layer L0."
    elif is_within(path, ARCHIVE_FOLDER):
        text += " What the janitor moved is found only with --include-archive."
    return indexed, Diagnosis("file", "ok", text)


def _out_of_scope(workspace: Workspace, path: str, scan: Scan) -> Diagnosis:
    for place, problem in scan.problems.items():
        if is_within(path, place):
            return Diagnosis("file", "warning", str(problem), problem.fix)
    is_folder = os.path.isdir(workspace.file(path))
    pattern = "/" + re.sub(r"[][*?\\]", r"\\\g<0>", path) + "/" * is_folder
    include = f"To index it, add {json.dumps(pattern, ensure_ascii=False)} to index.include."
    why = "it holds no notes." if is_folder else f"it is not Markdown, or JSONL in memory/. {include}"
    if not is_folder and path.lower().endswith(MARKDOWN):  # a scan lists no rule for these
        why = f"its folder is skipped, but for what index.include names. {include}"
    for place, rule in scan.left_out.items():
        if is_within(path, place.rstrip("/")):
            remedy = "Take it out of that list." if rule == "index.exclude" else include
            why = f"{'it' if place == path else place} {_RULES.get(rule, rule)}. {remedy}"
    text = f"{path or workspace.root} is not indexed: {why}"
    return Diagnosis("file", "hint", text, edit_command(workspace.file(CONFIG_NAME)))
