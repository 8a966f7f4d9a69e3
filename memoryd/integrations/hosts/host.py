"""Connect or disconnect any host, by applying a patch to each of its files.

Every new text is computed before the first is written, so a file that can't be edited stops all the edits.
A `root` of None stands for the user's own settings, which hold in every folder: `connect HOST --user`.
"""

import os
import shutil
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import NamedTuple

from memoryd.api.errors import MemorydError, UsageError
from memoryd.integrations.changes import Change, Edits, is_hard_linked, read
from memoryd.integrations.hosts import originals
from memoryd.integrations.hosts.patches import lock_folder
from memoryd.integrations.hosts.patches.patch import Patch, UneditableFileError
from memoryd.integrations.targets import CONNECTED, Advice, ConnectionState
from memoryd.system.paths import is_within

_BOM = "\ufeff"
_OUTDATED = ConnectionState(False, "connected; run connect again to update it")
_CONNECTED_FOR_USER = ConnectionState(True, "connected for every folder (--user)")


@dataclass(frozen=True)
class Host:
    """A host is an agent program. This says how to edit its files, and how to tell that it is in use."""

    patches: Callable[[str], list[Patch]]  # takes the workspace's root
    programs: tuple[str, ...]  # it is in use if one of these is on the PATH
    markers: tuple[str, ...]  # or if one of these paths exists, relative to the root or under ~
    user_patches: Callable[[], list[Patch]] | None = None  # for `--user`; their paths are absolute
    # `connect` prints this after its changes, and `doctor` while the host is connected. It takes the root.
    advice: Callable[[str | None], list[Advice]] = lambda _root: []

    def connect(self, root: str | None, dry_run: bool) -> list[Change]:
        return self._apply_patches(root, dry_run, connecting=True)

    def disconnect(self, root: str | None, dry_run: bool) -> list[Change]:
        return self._apply_patches(root, dry_run, connecting=False)

    def describe(self, root: str | None) -> ConnectionState:
        """Find the state of the connection by dry runs. Nothing is changed."""
        try:
            if self.has_connection(root):
                if self.connect(root, dry_run=True):
                    return _OUTDATED
                return CONNECTED
        except MemorydError as error:
            return ConnectionState(False, str(error))
        if root and self.describe(None).connected:
            return _CONNECTED_FOR_USER
        if self.is_detected(root):
            return ConnectionState(False, "detected, not connected")
        return ConnectionState(False, "not detected")

    def has_connection(self, root: str | None) -> bool:
        """Return whether the files hold anything of memoryd's, up to date or not."""
        if not root and not self.user_patches:
            return False
        return bool(self.disconnect(root, dry_run=True))

    def is_detected(self, root: str | None) -> bool:
        """Return whether the host is installed, or has left its files here."""
        for marker in self.markers:
            path = os.path.join(root or "", os.path.expanduser(marker))
            if os.path.isabs(path) and os.path.exists(path):
                return True
        return any(shutil.which(program) for program in self.programs)

    def _patches_for(self, root: str | None) -> list[Patch]:
        if root:
            return self.patches(root)
        if not self.user_patches:
            raise UsageError("This host has no settings for every folder. Leave out --user.")
        return self.user_patches()

    def _apply_patches(self, root: str | None, dry_run: bool, connecting: bool) -> list[Change]:
        patches = self._patches_for(root)
        root = root or os.path.expanduser("~")
        edits = Edits(dry_run)
        with ExitStack() as locks:
            for patch in patches:
                if patch.lock and not dry_run:
                    locks.enter_context(lock_folder.holding(patch.lock))
            planned = [_plan(root, patch, connecting) for patch in patches]
            for edit in filter(None, planned):
                if connecting:
                    _add_our_part(edit, edits, root)
                else:
                    _remove_our_part(edit, edits, root)
        return edits.changes


class _Edit(NamedTuple):
    """This is the change that a patch is about to make to its file."""

    patch: Patch
    file: str
    old: str | None  # None if the file is missing
    new: str


def _plan(root: str, patch: Patch, connecting: bool) -> _Edit | None:
    """Return the edit that the patch makes, or None if its file stays as it is."""
    file = os.path.join(root, patch.file)
    if not os.path.isabs(patch.file) and _leaves_workspace(file, root):
        if connecting:
            raise _refusal(file, "it is a symlink that leaves the workspace")
        return None
    old = read(file)
    try:
        new = _patched(patch, old or "", connecting)
    except UneditableFileError as error:
        raise _refusal(file, str(error)) from None
    if new == (old or ""):
        return None
    return _Edit(patch, file, old, new)


def _patched(patch: Patch, old: str, connecting: bool) -> str:
    """Return the text that the patch makes of `old`, with the same line ends and byte order mark."""
    plain = old.removeprefix(_BOM).replace("\r\n", "\n")
    if "\0" in plain:
        raise UneditableFileError("it is not UTF-8")
    try:
        new = patch.apply(plain, connecting)
    except RecursionError:
        raise UneditableFileError("it is nested too deeply") from None
    if new == plain:
        return old
    if "\r\n" in old:
        new = new.replace("\n", "\r\n")
    if new and old.startswith(_BOM):
        new = _BOM + new
    return new


def _add_our_part(edit: _Edit, edits: Edits, root: str) -> None:
    if not edits.dry_run:
        _record_original(edit)
    if edit.new:
        edits.write(edit.file, edit.new, edit.patch.note, edit.patch.mode)
    else:
        _clear(edit.file, edits, root)


def _record_original(edit: _Edit) -> None:
    """Record the file's form for `disconnect`, unless it holds our part from an earlier `connect`."""
    old = edit.old or ""
    with suppress(UneditableFileError):  # `disconnect` would refuse this file too
        if _patched(edit.patch, old, connecting=False) == old:
            originals.record(edit.file, edit.old, _patched(edit.patch, edit.new, connecting=False))


def _remove_our_part(edit: _Edit, edits: Edits, root: str) -> None:
    original = originals.restore(edit.file, edit.new)
    if original is not None:
        edits.write(edit.file, original)
    elif edit.new:
        edits.write(edit.file, edit.new)
    else:
        _clear(edit.file, edits, root)
    if not edits.dry_run:
        originals.discard(edit.file)


def _clear(file: str, edits: Edits, root: str) -> None:
    """Remove a file that is left with no text. Only empty it if removing it would undo a link."""
    if os.path.islink(file) or is_hard_linked(file):
        edits.write(file, "")
        return
    edits.remove(file)
    if not edits.dry_run:
        _remove_empty_folders(os.path.dirname(file), root)


def _leaves_workspace(file: str, root: str) -> bool:
    """Return whether symlinks lead from this path out of the workspace, or into a .git folder."""
    real = os.path.realpath(file)
    return not is_within(real, root) or "/.git/" in real[len(root) :]


def _refusal(file: str, reason: str) -> MemorydError:
    return MemorydError(
        f"{file} was left alone, and no other file was changed: {reason}. Fix it, and try again."
    )


def _remove_empty_folders(folder: str, root: str) -> None:
    """Remove `folder` and its parents while they are empty, up to a symlink, the root or the home folder."""
    home = os.path.expanduser("~")
    limits = {root, home}
    if root == home:  # The user has chosen a folder that a variable names, such as CLAUDE_CONFIG_DIR.
        limits.update(map(os.path.normpath, os.environ.values()))
    while folder not in limits and not os.path.islink(folder) and not os.listdir(folder):
        os.rmdir(folder)
        folder = os.path.dirname(folder)
