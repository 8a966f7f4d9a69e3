"""List this user's workspaces, stop their daemons, and remove the state of those that are gone."""

import contextlib
import glob
import os
import shlex
import shutil
from typing import Literal, TypedDict

from memoryd.api.errors import MemorydError, describe
from memoryd.client import calls
from memoryd.client.autostart import service_name
from memoryd.integrations.service import control
from memoryd.journal import append
from memoryd.system.paths import State, recorded_root, state_home
from memoryd.system.writes import load_json, read_if_exists


class DaemonSummary(TypedDict):
    """The state of a workspace's daemon. Only one that is running has a pid and a version."""

    daemon: Literal["running", "stopped", "not answering"]
    pid: int | None
    version: str | None


class WorkspaceSummary(DaemonSummary):
    """A workspace, with its state folder and the size of that folder."""

    root: str
    gone: bool
    unmounted: bool
    folder: str
    bytes: int
    service: str | None


class WorkspaceList(TypedDict):
    """The result of `status --all`."""

    workspaces: list[WorkspaceSummary]


class StoppedDaemon(TypedDict):
    """A daemon that `stop --all` has stopped."""

    root: str
    pid: int


class StopAllResult(TypedDict):
    """The result of `stop --all`."""

    stopped: bool
    daemons: list[StoppedDaemon]
    errors: list[str]


class PrunedState(TypedDict):
    """A workspace whose state was removed, and the space that this freed."""

    root: str
    bytes: int


class KeptState(TypedDict):
    """A missing workspace whose state was not removed, and why."""

    root: str
    reason: str


class PruneResult(TypedDict):
    """The result of `doctor --prune`."""

    pruned: list[PrunedState]
    kept: list[KeptState]


def disk_use(folder: str) -> int:
    """Return the total size of the files below a folder, in bytes."""
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(OSError):  # a daemon may delete index files while we count
                total += os.lstat(os.path.join(parent, name)).st_size
    return total


def _all_states() -> list[State]:
    """Return the state of every workspace that this user has used, sorted by root."""
    roots = []
    for folder in glob.glob(os.path.join(glob.escape(state_home()), "*")):
        if root := recorded_root(folder):
            roots.append(root)
    return [State(root) for root in sorted(roots)]


def _is_missing(root: str) -> bool:
    """Return whether the folder does not exist. One that only can't be read is not missing."""
    try:
        os.stat(root)
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


def _unmounted_disk(state: State) -> str | None:
    """Return where the workspace's disk was mounted when its daemon last started, if it is not there now."""
    mount = os.fsdecode(read_if_exists(state.mount) or b"/")
    if os.path.ismount(mount):
        return None
    return mount


def _is_gone(state: State) -> bool:
    return _is_missing(state.root) and not _unmounted_disk(state)


def gone() -> list[State]:
    """Return the states of the workspaces that are missing although their disk is mounted."""
    return [state for state in _all_states() if _is_gone(state)]


def list_workspaces() -> WorkspaceList:
    """Describe every workspace, without starting any daemon."""
    return {"workspaces": [_summarize(state) for state in _all_states()]}


def _summarize(state: State) -> WorkspaceSummary:
    is_gone = _is_gone(state)
    return {
        "root": state.root,
        "gone": is_gone,
        "unmounted": _is_missing(state.root) and not is_gone,
        "folder": state.folder,
        "bytes": disk_use(state.folder),
        "service": service_name(state),
        **_summarize_daemon(state),
    }


def _summarize_daemon(state: State) -> DaemonSummary:
    try:
        status = calls.call_if_running(state, "status", {}, timeout=3)
    except (OSError, MemorydError):
        return {"daemon": "not answering", "pid": None, "version": None}
    if not status:
        return {"daemon": "stopped", "pid": None, "version": None}
    return {"daemon": "running", "pid": status.get("pid"), "version": status.get("version")}


def stop_all() -> StopAllResult:
    """Stop every daemon. If one is stuck, the others are still stopped."""
    daemons: list[StoppedDaemon] = []
    errors = []
    for state in _all_states():
        try:
            if pid := calls.stop(state):
                daemons.append({"root": state.root, "pid": pid})
        except (MemorydError, OSError) as error:
            errors.append(f"{state.root}: {describe(error)}")
    return {"stopped": bool(daemons), "daemons": daemons, "errors": errors}


def prune() -> PruneResult:
    """Remove the state of each missing workspace, where that loses nothing."""
    result: PruneResult = {"pruned": [], "kept": []}
    for state in _all_states():
        if not _is_missing(state.root):
            continue
        try:
            result["pruned"].append({"root": state.root, "bytes": _remove_state(state)})
        except (MemorydError, OSError) as error:
            result["kept"].append({"root": state.root, "reason": describe(error)})
    return result


def _remove_state(state: State) -> int:
    """Remove a workspace's service, daemon and state folder. Return the bytes freed."""
    if mount := _unmounted_disk(state):
        raise MemorydError(
            f"its disk is not mounted at {mount}. If it is gone for good, run "
            f"`memoryd -C {shlex.quote(state.root)} service uninstall` and delete {state.folder}."
        )
    # The workspace may only have moved. Everything but the journal can be made again from its notes.
    if _has_unfinished_change(state.journal):
        raise MemorydError(
            f"{state.journal} holds a change to a note that was interrupted. Put the workspace back, "
            "or delete that folder."
        )
    control.uninstall(state, control.manager_for(state))
    calls.stop(state)
    size = disk_use(state.folder)
    shutil.rmtree(state.folder)
    return size


def _has_unfinished_change(journal: str) -> bool:
    if glob.glob(os.path.join(glob.escape(journal), "*" + append.SUFFIX)):
        return True
    records = glob.glob(os.path.join(glob.escape(journal), "*", "record.json"))
    return not all(_is_finished(record) for record in records)


def _is_finished(record: str) -> bool:
    """Return whether a journal record's change is complete.

    The change replaced the note's old file, which the journal keeps. If another program wrote to that file
    afterwards, the note may lack that write, so the change does not count as complete.
    """
    displaced_file = load_json(record).get("displaced")
    if not isinstance(displaced_file, str):
        return False
    displaced = read_if_exists(displaced_file)
    base = read_if_exists(os.path.join(os.path.dirname(record), "base"))
    return displaced is None or displaced == base
