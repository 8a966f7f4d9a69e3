"""What connecting any host comes to: a change to each of some files, all made or none."""

import os
import shutil
import sys
from collections.abc import Callable
from typing import NamedTuple

from memoryd.api.errors import MemorydError
from memoryd.integrations.changes import Change, Edits, is_hard_linked, read
from memoryd.integrations.hosts.config_files import UnfitFileError
from memoryd.system.paths import guess_root, is_within, own_command


class Patch(NamedTuple):
    file: str  # from the root, or absolute
    apply: Callable[[str, bool], str]  # the text with our part in it, or without
    note: str


class Host(NamedTuple):
    patches: Callable[[str], list[Patch]]
    programs: tuple[str, ...]
    marks: tuple[str, ...]  # files that show it is in use: from the root, or under ~

    def connect(self, root: str, dry_run: bool) -> list[Change]:
        return self._change(root, dry_run, wanted=True)

    def disconnect(self, root: str, dry_run: bool) -> list[Change]:
        return self._change(root, dry_run, wanted=False)

    def describe(self, root: str) -> str:
        try:
            if self.disconnect(root, dry_run=True):
                return (
                    "connected; run connect again to update it" if self.connect(root, True) else "connected"
                )
        except MemorydError as error:
            return str(error)
        marked = any(os.path.exists(os.path.join(root, os.path.expanduser(mark))) for mark in self.marks)
        return (
            "detected, not connected" if marked or any(map(shutil.which, self.programs)) else "not detected"
        )

    def _change(self, root: str, dry_run: bool, wanted: bool) -> list[Change]:
        planned = [(patch, *_planned(root, patch, wanted)) for patch in self.patches(root)]
        edits = Edits(dry_run)
        for patch, file, text in planned:
            if text or (text is not None and (os.path.islink(file) or is_hard_linked(file))):
                edits.write(file, text, patch.note if wanted else "")
            elif text is not None:
                edits.remove(file)
                if not dry_run:
                    _prune(os.path.dirname(file), root)
        return edits.changes


def _planned(root: str, patch: Patch, wanted: bool) -> tuple[str, str | None]:
    """The file and its new text; None if it stays as it is."""
    file = os.path.join(root, patch.file)
    real = os.path.realpath(file)
    astray = not os.path.isabs(patch.file) and (not is_within(real, root) or "/.git/" in real[len(root) :])
    if astray and not wanted:
        return file, None
    try:
        if astray:
            raise UnfitFileError("it is a symlink that leaves the workspace")
        old = read(file) or ""
        plain = old.removeprefix("\ufeff").replace("\r\n", "\n")
        if "\0" in plain:
            raise UnfitFileError("it is not UTF-8")
        try:
            new = patch.apply(plain, wanted)
        except RecursionError:
            raise UnfitFileError("it is nested too deeply") from None
    except UnfitFileError as error:
        raise MemorydError(
            f"{file} was left alone, and so was all else: {error}. Mend it, and try again."
        ) from None
    if new == plain:
        return file, None
    return file, "\ufeff" * bool(new and old.startswith("\ufeff")) + (
        new.replace("\n", "\r\n") if "\r\n" in old else new
    )


def _prune(folder: str, root: str) -> None:
    while (
        folder not in (root, os.path.expanduser("~"))
        and not os.path.islink(folder)
        and not os.listdir(folder)
    ):
        os.rmdir(folder)
        folder = os.path.dirname(folder)


def command(root: str) -> list[str]:
    """How a host is to run us. These files are shared through git, so plain `memoryd` if that will do."""
    found = shutil.which("memoryd")
    ours = found and os.path.dirname(os.path.realpath(found)) == os.path.realpath(
        os.path.dirname(sys.executable)
    )
    program = ["memoryd"] if ours else own_command(root)[:-2]
    return program if guess_root(root) == root else [*program, "-C", root]


def caution(note: str, words: list[str], variables: dict[str, str]) -> str:
    """`note` for a file in the workspace, with a warning if what we put in it won't work for others."""
    paths = [*filter(os.path.isabs, words), *(f"{name}={value}" for name, value in variables.items())]
    return f"{note}; keep it out of git, since it names your own {' and '.join(paths)}" if paths else note
