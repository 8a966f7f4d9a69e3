"""Find the notes, and keep symlinks from leading astray. One walk serves the root, a folder or a path."""

import os
import stat
from dataclasses import replace
from typing import NamedTuple

from memoryd.api.errors import MemorydError
from memoryd.api.problems import edit_command
from memoryd.api.protocol import MAX_FILES
from memoryd.config.schema import Config
from memoryd.system.paths import ABSTRACT_NAME, is_within, user_config_file
from memoryd.workspace.files import fingerprint_of
from memoryd.workspace.presence import Presence
from memoryd.workspace.scan import Scan, skipped, unreadable
from memoryd.workspace.selection import Folder, Selection


class _Choice(NamedTuple):
    """Which of a folder's files are wanted. It holds for as long as its names and rules do."""

    folder: Folder
    names: list[str]
    wanted: dict[str, str]  # paths, by name
    skipped: Scan


class Scope:
    def __init__(self, root: str, config: Config) -> None:
        self.root = root
        self.presence = Presence(root)
        self.selection = Selection(root, config)
        self.suffixes = self.selection.suffixes
        self._trusted = [root, *(os.path.realpath(os.path.expanduser(p)) for p in config.trusted_paths)]
        self._choices: dict[str, _Choice] = {}  # of the last whole scan, by folder

    def file(self, path: str) -> str:
        return f"{self.root}/{path}"

    def scan(self, under: str = "") -> Scan:
        """The notes at or below the path `under`, by stat alone."""
        scan = Scan()
        route = under.split("/") if under else []
        followed: set[str] = set()
        choices: dict[str, _Choice] = {}
        folders = [self.selection.top()]
        while folders:
            folder = folders.pop()
            depth = folder.prefix.count("/")
            files, others = self._entries(folder.prefix, route[depth] if depth < len(route) else None, scan)
            for name, kind in others:
                within = folder
                if kind == stat.S_IFLNK:
                    kind = self._follow(folder, name, scan, followed)
                    within = folder._replace(behind_link=True)
                if kind == stat.S_IFDIR:
                    folders += filter(None, [self.selection.enter(within, name, scan)])
                elif kind:
                    files.append(name)
            choice = self._choices.get(folder.prefix)
            if not (choice and choice.folder == folder and choice.names == files):
                choice = self._choose(folder, files)
            choices[folder.prefix] = choice
            self._take(choice, scan)
            if len(scan.files) > MAX_FILES:
                raise MemorydError(
                    f"{self.root} holds more than {MAX_FILES:,} notes. Narrow it with index.exclude."
                )
        self.presence.require()
        if not under:
            self._choices = choices
        return scan

    def writable(self, path: str) -> str:
        """The real file behind `path`, provided that no symlink leads it astray."""
        self.presence.require()  # or a write would make a new one in its place
        file = os.path.realpath(self.file(path))
        if not self._is_trusted(file) or not self._is_note_name(file):
            raise MemorydError(
                f"{path} leads through a symlink to {file}, which is not a note of this workspace. "
                "Remove the symlink, or add its target to trusted_paths."
            )
        return file

    def trusts(self, path: str) -> bool:
        """Whether `path` stays in the root or in `trusted_paths`, once its symlinks are followed."""
        return self._is_trusted(os.path.realpath(self.file(path)))

    def _is_trusted(self, target: str) -> bool:
        return any(is_within(target, trusted) for trusted in self._trusted)

    def _is_note_name(self, target: str) -> bool:
        """Or a repository could pass off its reader's own .env as a note."""
        return ".git" not in target.split("/") and target.lower().endswith(self.suffixes)

    def _entries(self, prefix: str, only: str | None, scan: Scan) -> tuple[list[str], list[tuple[str, int]]]:
        """The names of a folder's files, and of its folders and symlinks with their kinds."""
        try:
            if only is not None:
                if not prefix:
                    os.stat(self.root)
                try:
                    kind = stat.S_IFMT(os.lstat(self.file(prefix + only)).st_mode)
                except FileNotFoundError:
                    return [], []
                return [], [(only, kind)]
            files, others = [], []
            with os.scandir(self.file(prefix)) as entries:
                for entry in entries:
                    if entry.is_symlink():
                        others.append((entry.name, stat.S_IFLNK))
                    elif entry.is_dir():
                        others.append((entry.name, stat.S_IFDIR))
                    else:
                        files.append(entry.name)
            return files, sorted(others)
        except OSError as error:
            if not prefix and (only is None or not os.path.isdir(self.root)):
                raise MemorydError(
                    f"The workspace {self.root} can't be read: {error.strerror}. "
                    "The index is left as it was. Put the folder back, or check its permissions."
                ) from error
            self._unreadable(prefix.rstrip("/") or only or "", error, scan)
            return [], []

    def _unreadable(self, path: str, error: OSError, scan: Scan) -> None:
        if not isinstance(error, FileNotFoundError | NotADirectoryError):
            scan.unreadable.append(path)
            scan.problems[path] = unreadable(self.root, path, error)

    def _choose(self, folder: Folder, names: list[str]) -> _Choice:
        choice = _Choice(folder, names, {}, Scan())
        for name in sorted(names):
            if name.lower().endswith(self.suffixes) and self.selection.wants(folder, name, choice.skipped):
                path = folder.prefix + name
                try:
                    path.encode()
                    choice.wanted[name] = path
                except UnicodeEncodeError:
                    choice.skipped.problems[path] = skipped(
                        self.root, path, "its name is not UTF-8. Rename it."
                    )
        return choice

    def _take(self, choice: _Choice, scan: Scan) -> None:
        scan.left_out |= choice.skipped.left_out
        scan.problems |= choice.skipped.problems
        folder = self.file(choice.folder.prefix)
        for name, path in choice.wanted.items():
            try:
                found = os.stat(folder + name)
            except OSError as error:
                self._unreadable(path, error, scan)
                continue
            if stat.S_ISREG(found.st_mode):
                scan.files[path] = fingerprint_of(found)
            else:
                scan.problems[path] = skipped(
                    self.root, path, "it is not a regular file. Remove or rename it."
                )

    def _follow(self, folder: Folder, name: str, scan: Scan, followed: set[str]) -> int:
        """The kind of file that a symlink leads to, or 0 if it is not to be followed."""
        path = folder.prefix + name
        target = os.path.realpath(self.file(path))
        is_folder = os.path.isdir(target)
        if not (
            self.selection.enter(folder, name, scan)
            if is_folder
            else self.selection.wants(folder, name, scan)
        ):
            return 0
        if not os.path.exists(self.file(path)):
            problem = "the symlink is dangling or loops. Mend or remove it."
        elif not self._is_trusted(target):
            config = user_config_file()
            why = (
                "the symlink leaves the workspace. "
                f"To follow it, add its target to trusted_paths in {config}."
            )
            scan.problems[path] = replace(skipped(self.root, path, why), fix=edit_command(config))
            return 0
        elif is_folder and is_within(os.path.realpath(self.file(folder.prefix)), target):
            problem = "the symlink loops back to a folder above it. Remove it, or list it in index.exclude."
        elif is_folder and folder.behind_link and target in followed:
            problem = "the symlink's folder is already indexed through another. List it in index.exclude."
        elif not self._is_note_name(f"{target}/{ABSTRACT_NAME}" if is_folder else target):
            problem = "the symlink's target is not a note. Remove it, or list it in index.exclude."
        else:
            followed.add(target)
            scan.linked.append(path)
            return stat.S_IFDIR if is_folder else stat.S_IFREG
        scan.problems[path] = skipped(self.root, path, problem)
        return 0
