"""The checks of the machine: inotify limits, free space, atomic swaps of files, and leftover state."""

import contextlib
import glob
import os
import shlex
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from memoryd.api.problems import raise_limit_command
from memoryd.doctor import all_workspaces
from memoryd.doctor.diagnosis import Diagnosis
from memoryd.system import writes
from memoryd.system.paths import State, ancestors

_INOTIFY_SETTINGS = "/proc/sys/fs/inotify"
_NEAR_LIMIT = 0.9  # the share of a limit from which doctor warns
_FULL_BYTES = 20_000_000  # less free space than this is a fault
_LOW_BYTES = 200_000_000  # less than this is a warning


def watch_limits() -> Iterator[Diagnosis]:
    """Check the inotify limits, which all of a user's programs share."""
    limits = {}
    try:
        for kind in ("watches", "instances"):
            limits[kind] = int(Path(_INOTIFY_SETTINGS, f"max_user_{kind}").read_text())
    except (OSError, ValueError):
        return  # macOS has no /proc, and its FSEvents has no such limits
    used = _inotify_in_use()
    usage = {kind: f"{used[kind]:,} of {limit:,} inotify {kind}" for kind, limit in limits.items()}
    near_limit = [kind for kind in limits if used[kind] >= _NEAR_LIMIT * limits[kind]]
    for kind in near_limit:
        fix = raise_limit_command(f"fs.inotify.max_user_{kind}", limits[kind])
        yield Diagnosis("limits", "warning", f"Your programs use {usage[kind]}.", fix)
    if not near_limit:
        yield Diagnosis("limits", "ok", ", ".join(usage.values()))


def _inotify_in_use() -> dict[str, int]:
    """Count the inotify watches and instances of all of this user's processes."""
    used = {"watches": 0, "instances": 0}
    for link in glob.glob("/proc/[0-9]*/fd/*"):
        with contextlib.suppress(OSError):
            if os.readlink(link) == "anon_inode:inotify" and os.lstat(link).st_uid == os.getuid():
                details = Path(link.replace("/fd/", "/fdinfo/")).read_text()
                used["watches"] += details.count("inotify wd:")
                used["instances"] += 1
    return used


def disks(state: State) -> Iterator[Diagnosis]:
    """Check the disks that hold the index and the notes."""
    # The state folder may not exist yet, so use the nearest folder that does.
    state_folder = next(folder for folder in ancestors(state.folder) if os.path.isdir(folder))
    rebuild_bytes = 2 * all_workspaces.disk_use(state.index)  # a rebuild writes a second index
    if os.stat(state_folder).st_dev == os.stat(state.root).st_dev:
        yield _free_space(state_folder, "the index and the notes", rebuild_bytes)
        can_swap = _can_swap(state_folder)
    else:
        yield _free_space(state_folder, "the index", rebuild_bytes)
        yield _free_space(state.root, "the notes", 0)
        can_swap = _can_swap(state.root)
    if not can_swap:
        message = (
            "The notes' disk can't swap two files in one step, so a note that is replaced at the very "
            "moment of a janitor's change could lose that edit. Look at what it changes."
        )
        yield Diagnosis("disk", "warning", message, "memoryd janitor --dry-run")


def _free_space(folder: str, contents: str, needed_bytes: int) -> Diagnosis:
    free = shutil.disk_usage(folder).free
    amount = f"{free / 1e6:,.0f} MB free for {contents}"
    if free >= max(needed_bytes, _LOW_BYTES):
        return Diagnosis("disk", "ok", amount)
    message = f"Only {amount}. Make room."
    fix = f"memoryd doctor --prune; df -h {shlex.quote(folder)}"
    if free < _FULL_BYTES:
        return Diagnosis("disk", "fault", message, fix)
    return Diagnosis("disk", "warning", message, fix)


def _can_swap(folder: str) -> bool:
    """Test whether the folder's file system can exchange two files atomically."""
    try:
        with tempfile.TemporaryDirectory(prefix=".memoryd-", dir=folder) as scratch:
            one = Path(scratch, "one")
            other = Path(scratch, "other")
            one.touch()
            other.touch()
            return writes.exchange(str(one), str(other))
    except OSError:
        return True  # where nothing can be written, the janitor writes nothing either


def leftovers() -> Iterator[Diagnosis]:
    """Check for state that belongs to workspaces which no longer exist."""
    gone = all_workspaces.gone()
    if not gone:
        return
    names = gone[0].root
    if len(gone) > 1:
        names += f" and {len(gone) - 1:,} more"
    yield Diagnosis("state", "hint", f"State is kept for what is gone: {names}.", "memoryd doctor --prune")
