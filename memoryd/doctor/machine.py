"""What the machine allows: watches, free space, and swapping files."""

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

_LIMITS = "/proc/sys/fs/inotify"
_NEARLY = 0.9
_FULL_BYTES, _LOW_BYTES = 20_000_000, 200_000_000


def watch_limits() -> Iterator[Diagnosis]:
    """All of a user's programs share them. macOS, whose FSEvents has no such limits, has no /proc."""
    try:
        limits = {
            kind: int(Path(_LIMITS, f"max_user_{kind}").read_text()) for kind in ("watches", "instances")
        }
    except (OSError, ValueError):
        return
    used = _inotify_in_use()
    tight = [kind for kind in limits if used[kind] >= _NEARLY * limits[kind]]
    for kind in tight:
        text = f"Your programs use {used[kind]:,} of {limits[kind]:,} inotify {kind}."
        yield Diagnosis(
            "limits", "warning", text, raise_limit_command(f"fs.inotify.max_user_{kind}", limits[kind])
        )
    if not tight:
        yield Diagnosis(
            "limits", "ok", ", ".join(f"{used[k]:,} of {limits[k]:,} inotify {k}" for k in limits)
        )


def _inotify_in_use() -> dict[str, int]:
    used = {"watches": 0, "instances": 0}
    for link in glob.glob("/proc/[0-9]*/fd/*"):
        with contextlib.suppress(OSError):
            if os.readlink(link) == "anon_inode:inotify" and os.lstat(link).st_uid == os.getuid():
                used["watches"] += Path(link.replace("/fd/", "/fdinfo/")).read_text().count("inotify wd:")
                used["instances"] += 1
    return used


def disks(state: State) -> Iterator[Diagnosis]:
    home = next(filter(os.path.isdir, ancestors(state.folder)))
    one_disk = os.stat(home).st_dev == os.stat(state.root).st_dev
    # A rebuild fills a second index beside the first.
    yield _space(home, "the index" + " and the notes" * one_disk, 2 * all_workspaces.disk_use(state.index))
    if not one_disk:
        yield _space(state.root, "the notes", 0)
    if not _can_swap(home if one_disk else state.root):
        text = (
            "The notes' disk can't swap two files in one step, so a note that is replaced at the very "
            "moment of a janitor's change could lose that edit. Look at what it changes."
        )
        yield Diagnosis("disk", "warning", text, "memoryd janitor --dry-run")


def _space(folder: str, holds: str, needed: int) -> Diagnosis:
    free = shutil.disk_usage(folder).free
    text = f"{free / 1e6:,.0f} MB free for {holds}"
    if free >= max(needed, _LOW_BYTES):
        return Diagnosis("disk", "ok", text)
    fix = f"memoryd doctor --prune; df -h {shlex.quote(folder)}"
    return Diagnosis("disk", "fault" if free < _FULL_BYTES else "warning", f"Only {text}. Make room.", fix)


def _can_swap(folder: str) -> bool:
    try:
        with tempfile.TemporaryDirectory(prefix=".memoryd-", dir=folder) as scratch:
            one, other = Path(scratch, "one"), Path(scratch, "other")
            one.touch()
            other.touch()
            return writes.exchange(str(one), str(other))
    except OSError:
        return True  # where nothing can be written, the janitor writes nothing either


def leftovers() -> Iterator[Diagnosis]:
    if roots := [state.root for state in all_workspaces.gone()]:
        names = roots[0] + (f" and {len(roots) - 1:,} more" if roots[1:] else "")
        yield Diagnosis(
            "state", "hint", f"State is kept for what is gone: {names}.", "memoryd doctor --prune"
        )
