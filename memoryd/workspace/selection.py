"""Decide which folders a scan enters, and which of their files are notes."""

import fnmatch
import functools
import os
from typing import NamedTuple

from memoryd.api.problems import Problem, edit_command
from memoryd.config.links import linked_folders
from memoryd.config.schema import Config
from memoryd.system.paths import ABSTRACT_NAME, CONFIG_NAME, CORE_FILES, MEMORY_FOLDER, is_memory
from memoryd.system.spelling import folded, ignores_case
from memoryd.system.worktrees import main_checkout, worktrees_inside
from memoryd.workspace.files import MAX_DEPTH
from memoryd.workspace.ignore import Ignores, Rules
from memoryd.workspace.patterns import Patterns
from memoryd.workspace.scan import Scan, skipped

MARKDOWN = (".md", ".markdown")
LINKED_RULE = "another workspace"
SHARED_RULE = "worktrees.share"  # leaves out a worktree's copy of the memory, and a worktree inside the root

_TOOL_FOLDERS = frozenset({"node_modules", "site-packages", "__pycache__"})
_ENVIRONMENT_MARKERS = ("pyvenv.cfg", "conda-meta")


def is_installed(folder: str) -> bool:
    """Tell whether a folder holds installed packages, whose Markdown files are not the user's notes."""
    if os.path.basename(folder.rstrip("/")) in _TOOL_FOLDERS:
        return True
    return any(os.access(os.path.join(folder, marker), os.F_OK) for marker in _ENVIRONMENT_MARKERS)


class Folder(NamedTuple):
    """A folder that a scan has entered, with the ignore rules that apply in it."""

    prefix: str  # its path and a slash; empty for the root
    rules: Rules
    opted_in: bool = False  # it was entered only because index.include names it or a folder above it
    behind_link: bool = False


class Selection:
    """Applies index.include, index.exclude and the built-in rules.

    A method that takes a scan records in it what was left out, and why.
    """

    def __init__(self, root: str, config: Config) -> None:
        self._root = root
        self.ignores_case = ignores_case(root)
        self.linked_folders = linked_folders(root)
        self._shares = config.worktrees.share
        self._worktrees: frozenset[str] = frozenset()
        self.main_checkout: str | None = None
        if self._shares:
            self.main_checkout = main_checkout(root)
        self._ignores = Ignores(root)
        self._include = Patterns(config.index.include, self.ignores_case)
        self._exclude = Patterns(config.index.exclude, self.ignores_case)
        self._excluded = functools.lru_cache(maxsize=250_000)(self._exclude.match)
        wanted = [line for line in config.index.include if not line.startswith("!")]
        self._included_names: set[str] = set()  # the parts of the patterns that are more than a wildcard
        for line in wanted:
            self._included_names.update(name for name in line.split("/") if name.strip("*."))
        suffixes = [os.path.splitext(line)[1].lower() for line in wanted]
        self._extra_suffixes = tuple(suffix for suffix in suffixes if suffix)
        self.suffixes = (*MARKDOWN, ".jsonl", ABSTRACT_NAME, *self._extra_suffixes)

    def top(self) -> Folder:
        """Return the root folder, where every scan starts."""
        if self._shares:
            self._worktrees = worktrees_inside(self._root)
        return Folder("", self._ignores.at_root())

    def enter(self, parent: Folder, name: str, scan: Scan) -> Folder | None:
        """Return the subfolder `name` of `parent`, or None if it is left out."""
        prefix = f"{parent.prefix}{name}/"
        if prefix.count("/") > MAX_DEPTH:
            path = prefix[:-1]
            why = f"it lies over {MAX_DEPTH} folders deep. Move it up."
            scan.problems[path] = skipped(self._root, path, why)
            return None
        if prefix in self.linked_folders:
            scan.left_out[prefix] = LINKED_RULE
            return None
        if prefix in self._worktrees or self._is_checked_out_memory(prefix):
            scan.left_out[prefix] = SHARED_RULE
            return None
        if self._exclude.lines and self._excluded(prefix) and not self._has_exception(name):
            scan.left_out[prefix] = "index.exclude"
            return None
        rule = self._default_rule(parent, name, prefix)
        if rule and not self._is_included_by_name(name) and not self._is_below_included(parent, rule):
            scan.left_out[prefix] = rule
            return None
        opted_in = parent.opted_in or rule is not None
        rules = self._ignores.within(prefix, parent.rules)
        return parent._replace(prefix=prefix, rules=rules, opted_in=opted_in)

    def depends_on_tracking(self, folder: Folder, names: list[str]) -> bool:
        """Tell whether any of these files is a note only if git tracks it."""
        possible_notes = (name for name in names if name.lower().endswith(self.suffixes))
        return any(self._ignores.matches(folder.rules, folder.prefix + name) for name in possible_notes)

    def _is_checked_out_memory(self, path: str) -> bool:
        """Tell whether this is a worktree's copy of the memory, which the main checkout holds."""
        return self.main_checkout is not None and is_memory(path)

    def _is_included_by_name(self, name: str) -> bool:
        """Tell whether index.include names this folder. That overrides a built-in rule, except for `.git`."""
        if name == ".git":
            return False
        return any(fnmatch.fnmatchcase(self._key(name), self._key(part)) for part in self._included_names)

    def _is_below_included(self, parent: Folder, rule: str) -> bool:
        """Tell whether index.include names an ignored folder above, which was entered for a tracked file."""
        if rule != "git-ignored" or not parent.rules.in_ignored_folder:
            return False
        return any(self._is_included_by_name(name) for name in parent.prefix.split("/")[:-1])

    def _has_exception(self, name: str) -> bool:
        """Tell whether a `!` pattern of index.exclude could bring back something in this excluded folder."""
        exceptions = (self._key(line[1:]) for line in self._exclude.lines if line.startswith("!"))
        return any(self._key(name) in line.split("/") for line in exceptions)

    def _key(self, name: str) -> str:
        """Return the form in which this disk compares names."""
        if self.ignores_case:
            return folded(name)
        return name

    def _default_rule(self, parent: Folder, name: str, path: str) -> str | None:
        """Return the name of the built-in rule that leaves out this folder or file, or None."""
        if name.startswith(".") and name != ABSTRACT_NAME:
            return "hidden"
        if path.endswith("/") and is_installed(f"{self._root}/{path}"):
            return "installed packages"
        if parent.opted_in or path.startswith(MEMORY_FOLDER + "/") or path in CORE_FILES:
            return None  # these are served even if git ignores them
        if self._ignores.ignored(parent.rules, path):
            return "git-ignored"
        return None

    def wants(self, folder: Folder, name: str, scan: Scan) -> bool:
        """Tell whether the file `name` in `folder` is a note."""
        path = folder.prefix + name
        lowercase = name.lower()
        is_memory_jsonl = lowercase.endswith(".jsonl") and path.startswith(MEMORY_FOLDER + "/")
        is_default_type = lowercase.endswith(MARKDOWN) or name == ABSTRACT_NAME or is_memory_jsonl
        if self._is_checked_out_memory(path):
            scan.left_out[path] = SHARED_RULE
            return False
        if self._exclude.lines and self._excluded(path):
            scan.left_out[path] = "index.exclude"
            return False
        included = self._include.match(path) and (is_default_type or lowercase.endswith(self._extra_suffixes))
        if not included:
            if not is_default_type or folder.opted_in:
                return False
            if rule := self._default_rule(folder, name, path):
                scan.left_out[path] = rule
                return False
        if "\n" in path:  # answers, abstracts and digests are read by lines, and the name could forge a line
            scan.problems[path] = skipped(self._root, path, "its name has a line break. Rename it.")
            return False
        return True

    def admits(self, path: str) -> bool:
        """Tell whether a note at `path` would be in scope. The note need not exist."""
        names = path.split("/")
        if "\0" in path or any(name in ("", ".", "..") for name in names):
            return False
        folder = self.top()
        for name in names[:-1]:
            child = self.enter(folder, name, Scan())
            if child is None:
                return False
            folder = child
        return self.wants(folder, names[-1], Scan())

    def unused_patterns(self, scan: Scan) -> list[Problem]:
        """Return a warning for each pattern that matched nothing in a scan of the whole workspace."""
        if self.main_checkout:  # A pattern may be meant for the memory, so the main checkout judges them.
            return []
        excluded = [path for path, rule in scan.left_out.items() if rule == "index.exclude"]
        checks = (("include", self._include, list(scan.files)), ("exclude", self._exclude, excluded))
        fix = edit_command(f"{self._root}/{CONFIG_NAME}")
        problems = []
        for key, patterns, paths in checks:
            for line in patterns.lines:
                if line.startswith("!"):
                    continue
                pattern = Patterns([line], self.ignores_case)
                if not any(pattern.match(path) for path in paths):
                    message = f"index.{key} pattern {line!r} matches no note. Correct or remove it."
                    problems.append(Problem("unused-pattern", message, fix=fix))
        return problems
