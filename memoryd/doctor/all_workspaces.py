"""All of this user's workspaces: list them, and remove the state of those that are gone."""

import contextlib
import glob
import os
import shlex
import shutil
from collections.abc import Iterator

from memoryd.api.errors import MemorydError, describe
from memoryd.api.protocol import Json
from memoryd.client import calls
from memoryd.client.autostart import service_name
from memoryd.integrations.service import control
from memoryd.journal import append
from memoryd.system.paths import State, recorded_root, state_home
from memoryd.system.writes import load_json, read_if_there


def disk_use(folder: str) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(OSError):  # a daemon may be merging segments
                total += os.lstat(os.path.join(parent, name)).st_size
    return total


def _states() -> Iterator[State]:
    folders = glob.glob(os.path.join(glob.escape(state_home()), "*"))
    return map(State, sorted(filter(None, map(recorded_root, folders))))


def _is_missing(root: str) -> bool:
    """One that merely can't be read is not."""
    try:
        os.stat(root)
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


def _unmounted_disk(state: State) -> str | None:
    """Where the workspace's disk was mounted when its daemon last started, if nothing is there now."""
    mount = os.fsdecode(read_if_there(state.mount) or b"/")
    return None if os.path.ismount(mount) else mount


def _is_gone(state: State) -> bool:
    return _is_missing(state.root) and not _unmounted_disk(state)


def gone() -> list[State]:
    return list(filter(_is_gone, _states()))


def survey() -> list[Json]:
    """It starts no daemon."""
    return [
        {
            "root": state.root,
            "gone": _is_gone(state),
            "unmounted": _is_missing(state.root) and not _is_gone(state),
            "folder": state.folder,
            "bytes": disk_use(state.folder),
            "service": service_name(state),
            **_daemon(state),
        }
        for state in _states()
    ]


def _daemon(state: State) -> Json:
    try:
        status = calls.call_if_running(state, "status", {}, timeout=3) or {}
        daemon = "running" if status else "stopped"
    except (OSError, MemorydError):
        status, daemon = {}, "not answering"
    return {"daemon": daemon, "pid": status.get("pid"), "version": status.get("version")}


def stop_all() -> Json:
    """One daemon that is stuck doesn't keep the others running."""
    daemons, errors = [], []
    for state in _states():
        try:
            if pid := calls.stop(state):
                daemons.append({"root": state.root, "pid": pid})
        except (MemorydError, OSError) as error:
            errors.append(f"{state.root}: {describe(error)}")
    return {"stopped": bool(daemons), "daemons": daemons, "errors": errors}


def prune() -> Json:
    pruned, kept = [], []
    for state in (state for state in _states() if _is_missing(state.root)):
        try:
            pruned.append({"root": state.root, "bytes": _remove(state)})
        except (MemorydError, OSError) as error:
            kept.append({"root": state.root, "reason": describe(error)})
    return {"pruned": pruned, "kept": kept}


def _remove(state: State) -> int:
    if mount := _unmounted_disk(state):
        raise MemorydError(
            f"its disk is not mounted at {mount}. If it is gone for good, run "
            f"`memoryd -C {shlex.quote(state.root)} service uninstall` and delete {state.folder}."
        )
    # The folder may only have moved. All else here is derived.
    records = glob.glob(os.path.join(glob.escape(state.journal), "*", "record.json"))
    appends = glob.glob(os.path.join(glob.escape(state.journal), "*" + append.SUFFIX))
    if appends or not all(map(_is_settled, records)):
        raise MemorydError(
            f"{state.journal} holds a change to a note that was interrupted. Put the workspace back, "
            "or delete that folder."
        )
    control.uninstall(state, control.manager_for(state))
    calls.stop(state)
    size = disk_use(state.folder)
    shutil.rmtree(state.folder)
    return size


def _is_settled(record: str) -> bool:
    """Whether the change was finished, and its displaced file got no write that the note may lack."""
    if not isinstance(displaced := load_json(record).get("displaced"), str):
        return False
    return read_if_there(displaced) in (None, read_if_there(os.path.join(os.path.dirname(record), "base")))
