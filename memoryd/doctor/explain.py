"""`doctor PATH` explains why a file is or isn't indexed."""

import json
import os
import re
from dataclasses import dataclass

from memoryd.api.errors import MemorydError, UsageError
from memoryd.api.problems import edit_command
from memoryd.api.status import FileInspection
from memoryd.config.load import load_config
from memoryd.doctor.diagnosis import Diagnosis
from memoryd.doctor.running import Ask
from memoryd.system.paths import (
    ARCHIVE_FOLDER,
    CONFIG_NAME,
    OutsideWorkspaceError,
    current_folder,
    from_root,
    is_within,
)
from memoryd.workspace.areas import is_abstract
from memoryd.workspace.scan import Scan
from memoryd.workspace.selection import LINKED_RULE, MARKDOWN, SHARED_RULE
from memoryd.workspace.workspace import Workspace

# How to word each rule by which a scan leaves a path out.
_RULE_PHRASES = {
    "hidden": "is hidden",
    "git-ignored": "is git-ignored",
    "installed packages": "holds installed packages",
    "index.exclude": "matches index.exclude",
}


@dataclass(frozen=True)
class FileExplanation:
    """Whether a file is indexed, and why. `path` starts at the root, if the file is in the workspace."""

    path: str
    indexed: bool
    diagnosis: Diagnosis


def explain(root: str, given: str, ask: Ask) -> FileExplanation:
    """Explain the file or folder whose path the user has given."""
    workspace = Workspace(root, load_config(root)[0])
    try:
        path = from_root(_existing_file(root, given), root)
    except OutsideWorkspaceError:
        message = f"{given} is not indexed: it is outside the workspace {root}."
        return FileExplanation(given, False, Diagnosis("file", "hint", message, "memoryd status --all"))
    if ".git" in path.split("/"):
        message = f"{path} is not indexed: git's own files never are."
        return FileExplanation(path, False, Diagnosis("file", "ok", message))
    scan = workspace.scope.scan(path)
    if path in scan.files:
        inspection: FileInspection = ask("inspect", path=path)
        return FileExplanation(path, inspection["indexed"], _diagnose_in_scope(path, inspection))
    if scan.files:
        message = f"{path or root} is a folder; notes in scope: {len(scan.files):,}."
        return FileExplanation(path, True, Diagnosis("file", "ok", message))
    return FileExplanation(path, False, _diagnose_out_of_scope(workspace, path, scan))


def _existing_file(root: str, given: str) -> str:
    """Return the absolute path. It is tried from the current folder, then from the root, as in results."""
    if not given or "\0" in given:
        raise UsageError("PATH is empty. Name a file, such as memory/2026-06-07.md.")
    for base in (current_folder(), root):
        file = os.path.normpath(os.path.join(base, given))
        if os.path.lexists(file):
            return file
    raise MemorydError(f"There is no file {given}, here or in {root}. Check the path.")


def _diagnose_in_scope(path: str, inspection: FileInspection) -> Diagnosis:
    if inspection["problem"]:
        return Diagnosis("file", "warning", f"{path}: {inspection['problem']}", inspection["fix"])
    if not inspection["current"]:
        if inspection["indexed"]:
            message = f"{path} is indexed, and has changed since: it is pending."
        else:
            message = f"{path} is in scope, and is not indexed yet: it is pending."
        return Diagnosis("file", "hint", message, "memoryd save")
    message = f"{path} is indexed and up to date; passages: {inspection['passages']:,}."
    if is_abstract(path):
        message += " Abstracts are searched only with --layer L0."
    elif is_within(path, ARCHIVE_FOLDER):
        message += " What the janitor moved is found only with --include-archive."
    return Diagnosis("file", "ok", message)


def _diagnose_out_of_scope(workspace: Workspace, path: str, scan: Scan) -> Diagnosis:
    for problem_path, problem in scan.problems.items():
        if is_within(path, problem_path):
            return Diagnosis("file", "warning", str(problem), problem.fix)
    message = f"{path or workspace.root} is not indexed: {_why_left_out(workspace, path, scan)}"
    return Diagnosis("file", "hint", message, edit_command(workspace.file(CONFIG_NAME)))


def _why_left_out(workspace: Workspace, path: str, scan: Scan) -> str:
    """Return the reason that a path is out of scope, followed by the remedy."""
    is_folder = os.path.isdir(workspace.file(path))
    remedy = f"To index it, add {_include_pattern(path, is_folder)} to index.include."
    for left_out, rule in reversed(scan.left_out.items()):
        if not is_within(path, left_out.rstrip("/")):
            continue
        if rule == SHARED_RULE and workspace.main_checkout:
            return f"this worktree reads the memory in {workspace.main_checkout} instead (worktrees.share)."
        if rule in (SHARED_RULE, LINKED_RULE):
            return f"{left_out} is another workspace, with an index of its own."
        if rule == "index.exclude":
            remedy = "Take it out of that list."
        phrase = _RULE_PHRASES.get(rule, rule)
        if left_out == path:
            return f"it {phrase}. {remedy}"
        return f"{left_out} {phrase}. {remedy}"
    if is_folder:
        return "it holds no notes."
    if path.lower().endswith(MARKDOWN):  # a scan lists no rule for a file in a partly included folder
        return f"its folder is skipped, except for what index.include names. {remedy}"
    return f"it is not Markdown, or JSONL in memory/. {remedy}"


def _include_pattern(path: str, is_folder: bool) -> str:
    """Return a pattern that matches only this path, quoted as a TOML string."""
    pattern = "/" + re.sub(r"[][*?\\]", r"\\\g<0>", path)  # a backslash before each glob character
    if is_folder:
        pattern += "/"
    return json.dumps(pattern, ensure_ascii=False)
