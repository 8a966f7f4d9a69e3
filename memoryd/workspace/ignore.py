"""Tell which paths git ignores.

Git is asked for its settings and its tracked files, and again only when the files that hold them change. The
ignore files are read here. So a scan starts no process, and the rules also work where there is no git.
"""

import bisect
import contextlib
import functools
import os
from typing import NamedTuple

from memoryd.system.git import GitError
from memoryd.system.paths import work_tree
from memoryd.workspace.files import Fingerprint, UnreadableNoteError, fingerprint_of, read_file
from memoryd.workspace.git import Git
from memoryd.workspace.ignore_file import IgnoreFile
from memoryd.workspace.patterns import to_nfc

IGNORE_FILE = ".gitignore"


def _fingerprint(file: str) -> Fingerprint | None:
    try:
        return fingerprint_of(os.stat(file))
    except OSError:
        return None


class WorkTree:
    """Holds what git knows about one work tree, apart from its .gitignore files."""

    def __init__(self, top: str) -> None:
        self.top = top
        self._git = Git(top)
        names = ("index", "info/exclude", "config", "config.worktree")
        own_files = self._git.git_paths(*names)
        if len(own_files) != len(names):  # git is missing, or distrusts the folder's owner
            own_files = [f"{top}/.git/{name}" for name in names]
        self._index_file, exclude_file, *self._config_files = own_files
        config_home = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
        self._config_files += [os.path.expanduser("~/.gitconfig"), f"{config_home}/git/config"]
        self._config_version = self._current_config_version()
        user_file = f"{config_home}/git/ignore"
        with contextlib.suppress(GitError):  # it is not set
            user_file = self._git.run("config", "--path", "core.excludesFile").removesuffix("\n")
        self.exclude_files = (os.path.join(top, user_file), exclude_file)  # the later one has precedence
        self.ignore_case = self._git.ask("config", "--bool", "core.ignoreCase") == "true"
        self._tracked: tuple[Fingerprint | None, list[str]] = None, []
        self.index_version = _fingerprint(self._index_file)

    def refresh(self) -> bool:
        """Notice a new index. Return False if the settings have changed, which outdates this object."""
        self.index_version = _fingerprint(self._index_file)
        return self._config_version == self._current_config_version()

    def tracks(self, path: str) -> bool:
        """Tell whether git tracks this file, or anything in this folder. `path` starts at the top."""
        version, tracked = self._tracked
        if version != self.index_version:
            version = self.index_version
            tracked = sorted(self._key(file) for file in self._git.ask("ls-files", "-z").split("\0") if file)
            self._tracked = version, tracked
        key = self._key(path.removesuffix("/"))
        position = bisect.bisect_left(tracked, key)
        return position < len(tracked) and tracked[position].startswith(key)

    def _key(self, path: str) -> str:
        """End every path in a slash, so that a submodule or a symlink is found as a folder too."""
        key = to_nfc(path) + "/"
        if self.ignore_case:
            return key.lower()
        return key

    def _current_config_version(self) -> list[Fingerprint | None]:
        return [_fingerprint(file) for file in self._config_files]


# Each file has the length of its folder's absolute path, with the slash. The last has the highest precedence.
_Files = tuple[tuple[IgnoreFile, int], ...]


class Rules(NamedTuple):
    """The rules that apply in one folder."""

    tree: WorkTree | None = None
    files: _Files = ()
    in_ignored_folder: bool = False  # then no pattern can bring a path back

    @property
    def index_version(self) -> Fingerprint | None:
        """A value that changes whenever the tracked files may have changed."""
        if self.tree is None:
            return None
        return self.tree.index_version


class Ignores:
    """Applies git's rules below one root. Paths start at the root, and a folder's path ends in a slash."""

    def __init__(self, root: str) -> None:
        self._root = root.rstrip("/") + "/"
        self._files: dict[tuple[str, bool], tuple[Fingerprint, IgnoreFile]] = {}
        self._trees: dict[str, WorkTree] = {}
        # A scan asks about every file, and the answers change only when the rules do.
        self._matches = functools.lru_cache(maxsize=250_000)(self._match_files)

    def at_root(self) -> Rules:
        """Return the rules for the root, with those of the repository around it."""
        top = work_tree(os.path.dirname(self._root))
        if top is None:
            return self._with_own_file(self._root, Rules())
        folder = top.rstrip("/") + "/"
        rules = self._at_top(folder)
        for name in self._root[len(folder) :].split("/")[:-1]:
            rules = self._with_own_file(folder, rules)
            folder += name + "/"
            if _last_match(rules.files, folder):
                rules = rules._replace(in_ignored_folder=True)
        # If a repository ignores the whole workspace, as one for dotfiles in ~ does, its rules don't apply.
        if len(self._root) > len(top) + 1 and self._ignores_everything(rules):
            rules = Rules(rules.tree)
        return self._with_own_file(self._root, rules)

    def within(self, folder: str, rules: Rules) -> Rules:
        """Return the rules for `folder`, given those of its parent."""
        place = self._root + folder
        if os.path.isfile(place + ".git") or os.access(place + ".git/HEAD", os.F_OK):
            rules = self._at_top(place)  # the outer rules don't reach into a nested repository
        elif self.matches(rules, folder):
            return rules._replace(in_ignored_folder=True)
        return self._with_own_file(place, rules)

    def matches(self, rules: Rules, path: str) -> bool:
        """Tell whether the patterns select this path, whether git tracks it or not."""
        if rules.in_ignored_folder:
            return True
        return bool(rules.files) and self._matches(rules.files, path)

    def ignored(self, rules: Rules, path: str) -> bool:
        """Tell whether git ignores this file, or everything in this folder. `rules` are its parent's."""
        return self.matches(rules, path) and not self._is_tracked(rules, path)

    def match(self, path: str) -> bool:
        """Tell whether git ignores this file, or a folder above it."""
        folder = ""
        rules = self.at_root()
        for name in path.split("/")[:-1]:
            folder += name + "/"
            if self.ignored(rules, folder):
                return True
            rules = self.within(folder, rules)
        return self.ignored(rules, path)

    def _match_files(self, files: _Files, path: str) -> bool:
        return _last_match(files, self._root + path)

    def _is_tracked(self, rules: Rules, path: str) -> bool:
        if rules.tree is None:
            return False
        return rules.tree.tracks((self._root + path).removeprefix(rules.tree.top))

    def _ignores_everything(self, rules: Rules) -> bool:
        """Tell whether the rules ignore the root itself, or any file in it, as `notes/**` does."""
        if rules.in_ignored_folder:
            return True
        ignores_any_name = self.matches(rules, "\0") and self.matches(rules, "\0.md")
        return ignores_any_name and not self._is_tracked(rules, "")

    def _at_top(self, top: str) -> Rules:
        """Return the rules of a repository that are not in its work tree. `top` is an absolute path."""
        tree = self._trees.get(top)
        if tree is None or not tree.refresh():
            tree = self._trees[top] = WorkTree(top)
        found = [self._read(file, tree.ignore_case) for file in tree.exclude_files]
        return Rules(tree, tuple((file, len(top)) for file in found if file))

    def _with_own_file(self, folder: str, rules: Rules) -> Rules:
        """Add the ignore file of a folder, which is given by its absolute path."""
        if os.path.islink(folder + IGNORE_FILE):  # git does not follow this symlink either
            return rules
        ignore_case = rules.tree is not None and rules.tree.ignore_case
        file = self._read(folder + IGNORE_FILE, ignore_case)
        if file is None:
            return rules
        return rules._replace(files=(*rules.files, (file, len(folder))))

    def _read(self, file: str, ignore_case: bool) -> IgnoreFile | None:
        """Return the patterns of an ignore file, or None if it is missing or can't be used."""
        key = file, ignore_case
        try:
            fingerprint = fingerprint_of(os.stat(file))
            if key not in self._files or self._files[key][0] != fingerprint:
                self._files[key] = fingerprint, IgnoreFile(read_file(file).data, ignore_case)
        except (OSError, UnreadableNoteError):
            return None
        return self._files[key][1]


def _last_match(files: _Files, absolute_path: str) -> bool:
    """Let the nearest ignore file that has a pattern for the path decide."""
    for file, folder_length in reversed(files):
        verdict = file.verdict(absolute_path[folder_length:])
        if verdict is not None:
            return verdict
    return False
