"""Find the notes of a workspace, and keep symlinks from leading to files that are not its notes."""

import os
import stat
from dataclasses import replace
from typing import NamedTuple

from memoryd.api.errors import MemorydError
from memoryd.api.problems import edit_command
from memoryd.api.protocol import MAX_FILES
from memoryd.config.schema import Config
from memoryd.system.paths import ABSTRACT_NAME, MEMORY_FOLDER, is_within, standard_spelling, user_config_file
from memoryd.system.spelling import real_path, real_path_within, spelling_on_disk, unicode_forms
from memoryd.workspace.files import Fingerprint, fingerprint_of
from memoryd.workspace.presence import Presence
from memoryd.workspace.scan import Scan, skipped, unreadable
from memoryd.workspace.selection import Folder, Selection


class _Choice(NamedTuple):
    """Says which of a folder's files are wanted. It is valid while the names and the rules stay the same."""

    folder: Folder
    names: list[str]
    wanted: dict[str, str]  # paths, by name
    skipped: Scan
    index_version: Fingerprint | None  # of git's index
    depends_on_tracking: bool

    def is_valid(self, folder: Folder, names: list[str]) -> bool:
        if self.depends_on_tracking and self.index_version != folder.rules.index_version:
            return False
        return self.folder == folder and self.names == names


class Scope:
    """Scans the workspace for notes, and checks where a path really leads."""

    def __init__(self, root: str, config: Config) -> None:
        self.root = root
        self.presence = Presence(root)
        self.selection = Selection(root, config)
        self.suffixes = self.selection.suffixes
        self.ignores_case = self.selection.ignores_case
        self._trusted = [root, *(real_path(os.path.expanduser(p)) for p in config.trusted_paths)]
        self._choices: dict[str, _Choice] = {}  # of the last whole scan, by folder

    def file(self, path: str) -> str:
        return f"{self.root}/{path}"

    def spelling(self, path: str) -> str:
        """Return the one spelling under which a scan reports this path. The file need not exist."""
        if not self.ignores_case and len(unicode_forms(path)) == 1:
            return path
        return self.standard(spelling_on_disk(self.root, path, may_follow=self.trusts))

    def standard(self, path: str) -> str:
        """Return a scan's spelling of a path that has the disk's spelling, as one from the watcher has."""
        if self.ignores_case:
            return standard_spelling(path)
        return path

    def file_on_disk(self, path: str) -> str:
        """Return the real file behind `path` in the disk's own spelling, which is the one that git knows."""
        if self.ignores_case:
            return real_path_within(self.file(path), self._trusted)
        return os.path.realpath(self.file(path))

    def real_file(self, path: str) -> str:
        """Return the real file behind `path`. All paths that lead to one file give the same text."""
        file = self.file_on_disk(path)
        if self.ignores_case and file.startswith(self.file("")):
            return self.file(standard_spelling(file.removeprefix(self.file(""))))
        return file

    def scan(self, under: str = "") -> Scan:
        """Return the notes at or below the path `under`, or all of them. No note is opened."""
        scan = Scan()
        route: dict[int, str] = {}  # on the way to `under`, the only name to look at for each depth
        if under:
            route = dict(enumerate(self.spelling(under).split("/")))
        followed: set[str] = set()
        choices: dict[str, _Choice] = {}
        folders = [self.selection.top()]
        while folders:
            folder = folders.pop()
            if not folder.behind_link:
                scan.folders.append(folder.prefix)
            depth = folder.prefix.count("/")
            files, others = self._list_folder(folder.prefix, route.get(depth), scan)
            for name, kind in others:
                parent = folder
                if kind == stat.S_IFLNK:
                    kind = self._follow(folder, name, scan, followed)
                    parent = folder._replace(behind_link=True)
                if kind == stat.S_IFDIR:
                    if child := self.selection.enter(parent, name, scan):
                        folders.append(child)
                elif kind:
                    files.append(name)
            choice = self._choices.get(folder.prefix)
            if choice is None or not choice.is_valid(folder, files):
                choice = self._choose(folder, files)
            choices[folder.prefix] = choice
            self._stat_files(choice, scan)
            if len(scan.files) > MAX_FILES:
                raise MemorydError(
                    f"{self.root} holds more than {MAX_FILES:,} notes. Narrow it with index.exclude."
                )
        self.presence.require()
        if not under:
            self._choices = choices
        return scan

    def writable(self, path: str) -> str:
        """Return the real file behind `path`. Raise if a symlink leads to anything but a trusted note."""
        self.presence.require()  # otherwise a write would create a new workspace in a missing one's place
        file = self.real_file(path)
        if not self._is_trusted(file) or not self._is_note_name(file):
            raise MemorydError(
                f"{path} leads through a symlink to {file}, which is not a note of this workspace. "
                "Remove the symlink, or add its target to trusted_paths."
            )
        return file

    def trusts(self, path: str) -> bool:
        """Tell whether `path` stays in the root or in `trusted_paths`, once its symlinks are followed."""
        return self._is_trusted(self.real_file(path))

    def _is_trusted(self, target: str) -> bool:
        return any(is_within(target, trusted) for trusted in self._trusted)

    def _is_note_name(self, target: str) -> bool:
        """Check a symlink's target by name, or a repository could pass off the user's own .env as a note."""
        return ".git" not in target.split("/") and target.lower().endswith(self.suffixes)

    def _list_folder(
        self, prefix: str, only: str | None, scan: Scan
    ) -> tuple[list[str], list[tuple[str, int]]]:
        """Return the names of a folder's files, and the names and file types of its folders and symlinks.

        With `only`, look at that name alone. It is returned in the second list, whatever its type.
        """
        try:
            if only is not None:
                if not prefix:
                    os.stat(self.root)  # a missing root is an error, unlike a missing name
                try:
                    kind = stat.S_IFMT(os.lstat(self.file(prefix + only)).st_mode)
                except FileNotFoundError:
                    return [], []
                return [], [(only, kind)]
            files = []
            others = []
            may_hold_own_names = self.ignores_case and prefix in ("", f"{MEMORY_FOLDER}/")
            with os.scandir(self.file(prefix)) as entries:
                for entry in entries:
                    name = entry.name
                    if may_hold_own_names:
                        name = standard_spelling(prefix + name).removeprefix(prefix)
                    if entry.is_symlink():
                        others.append((name, stat.S_IFLNK))
                    elif entry.is_dir():
                        others.append((name, stat.S_IFDIR))
                    else:
                        files.append(name)
            return files, sorted(others)
        except OSError as error:
            if not prefix and (only is None or not os.path.isdir(self.root)):
                raise MemorydError(
                    f"The workspace {self.root} can't be read: {error.strerror}. "
                    "The index is left as it was. Put the folder back, or check its permissions."
                ) from error
            self._report_unreadable(prefix.rstrip("/") or only or "", error, scan)
            return [], []

    def _report_unreadable(self, path: str, error: OSError, scan: Scan) -> None:
        """Add the error to the scan, unless it only says that the path is gone."""
        if not isinstance(error, FileNotFoundError | NotADirectoryError):
            scan.unreadable.append(path)
            scan.problems[path] = unreadable(self.root, path, error)

    def _choose(self, folder: Folder, names: list[str]) -> _Choice:
        """Decide which of a folder's files are notes, from their names alone."""
        depends_on_tracking = self.selection.depends_on_tracking(folder, names)
        choice = _Choice(folder, names, {}, Scan(), folder.rules.index_version, depends_on_tracking)
        for name in sorted(names):
            if name.lower().endswith(self.suffixes) and self.selection.wants(folder, name, choice.skipped):
                path = folder.prefix + name
                try:
                    path.encode()
                except UnicodeEncodeError:
                    why = "its name is not UTF-8. Rename it."
                    choice.skipped.problems[path] = skipped(self.root, path, why)
                else:
                    choice.wanted[name] = path
        return choice

    def _stat_files(self, choice: _Choice, scan: Scan) -> None:
        """Add a folder's wanted files to the scan with their fingerprints, and note the skipped ones."""
        scan.left_out |= choice.skipped.left_out
        scan.problems |= choice.skipped.problems
        folder = self.file(choice.folder.prefix)
        for name, path in choice.wanted.items():
            try:
                found = os.stat(folder + name)
            except OSError as error:
                self._report_unreadable(path, error, scan)
                continue
            if stat.S_ISREG(found.st_mode):
                scan.files[path] = fingerprint_of(found)
            else:
                why = "it is not a regular file. Remove or rename it."
                scan.problems[path] = skipped(self.root, path, why)

    def _follow(self, folder: Folder, name: str, scan: Scan, followed: set[str]) -> int:
        """Return the file type that a symlink leads to, or 0 if it must not be followed.

        `followed` collects the targets of the symlinks that this scan has followed.
        """
        path = folder.prefix + name
        target = self.real_file(path)
        is_folder = os.path.isdir(target)
        if is_folder:
            file_type = stat.S_IFDIR
            is_wanted = self.selection.enter(folder, name, scan) is not None
            note_at_target = f"{target}/{ABSTRACT_NAME}"  # a folder is checked by a note that it could hold
        else:
            file_type = stat.S_IFREG
            is_wanted = self.selection.wants(folder, name, scan)
            note_at_target = target
        if not is_wanted:
            return 0
        if not os.path.exists(self.file(path)):
            problem = "the symlink is dangling or loops. Fix or remove it."
        elif not self._is_trusted(target):
            config = user_config_file()
            why = (
                "the symlink leaves the workspace. "
                f"To follow it, add its target to trusted_paths in {config}."
            )
            scan.problems[path] = replace(skipped(self.root, path, why), fix=edit_command(config))
            return 0
        elif is_folder and is_within(self.real_file(folder.prefix), target):
            problem = "the symlink loops back to a folder above it. Remove it, or list it in index.exclude."
        elif is_folder and folder.behind_link and target in followed:
            problem = "the symlink's folder is already indexed through another. List it in index.exclude."
        elif not self._is_note_name(note_at_target):
            problem = "the symlink's target is not a note. Remove it, or list it in index.exclude."
        else:
            followed.add(target)
            scan.linked.append(path)
            return file_type
        scan.problems[path] = skipped(self.root, path, problem)
        return 0
