"""The rules of the scope: which folders are entered, and which of their files are wanted."""

import fnmatch
import functools
import os
from typing import NamedTuple

from memoryd.api.problems import Problem, edit_command
from memoryd.config.schema import Config
from memoryd.system.paths import ABSTRACT_NAME, CONFIG_NAME, CORE_FILES, MEMORY_FOLDER
from memoryd.workspace.files import MAX_DEPTH
from memoryd.workspace.ignore import Ignores, Rules
from memoryd.workspace.patterns import Patterns
from memoryd.workspace.scan import Scan, skipped

MARKDOWN = (".md", ".markdown")

_TOOL_FOLDERS = frozenset({"node_modules", "site-packages", "__pycache__"})
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")


def is_installed(folder: str) -> bool:
    """Whether a folder holds installed packages, whose Markdown is nobody's notes."""
    return os.path.basename(folder.rstrip("/")) in _TOOL_FOLDERS or any(
        os.access(os.path.join(folder, mark), os.F_OK) for mark in _ENVIRONMENT_MARKS
    )


class Folder(NamedTuple):
    prefix: str  # its path and a slash; empty for the root
    rules: Rules
    opted_in: bool = False  # entered for index.include alone
    behind_link: bool = False


class Selection:
    """What it leaves out, it enters in the scan that it is given, with the reason."""

    def __init__(self, root: str, config: Config) -> None:
        self._root = root
        self._ignores = Ignores(root)
        self._include = Patterns(config.index.include)
        self._exclude = Patterns(config.index.exclude)
        self._excluded = functools.lru_cache(maxsize=250_000)(self._exclude.match)
        wanted = [line for line in config.index.include if not line.startswith("!")]
        self._named = {segment for line in wanted for segment in line.split("/") if segment.strip("*.")}
        self._extra_suffixes = tuple(filter(None, (os.path.splitext(line)[1].lower() for line in wanted)))
        self.suffixes = (*MARKDOWN, ".jsonl", ABSTRACT_NAME, *self._extra_suffixes)

    def top(self) -> Folder:
        return self._with_own_rules(Folder("", self._ignores.above_root()))

    def _with_own_rules(self, folder: Folder) -> Folder:
        return folder._replace(rules=self._ignores.within(folder.prefix, folder.rules))

    def enter(self, parent: Folder, name: str, scan: Scan) -> Folder | None:
        prefix = f"{parent.prefix}{name}/"
        if prefix.count("/") > MAX_DEPTH:
            path = prefix[:-1]
            scan.problems[path] = skipped(
                self._root, path, f"it lies over {MAX_DEPTH} folders deep. Move it up."
            )
            return None
        if self._exclude.lines and self._excluded(prefix) and not self._may_return(name):
            scan.left_out[prefix] = "index.exclude"
            return None
        rule = self._default_rule(parent, name, prefix)
        if rule and (name == ".git" or not any(fnmatch.fnmatchcase(name, s) for s in self._named)):
            scan.left_out[prefix] = rule
            return None
        return self._with_own_rules(parent._replace(prefix=prefix, opted_in=parent.opted_in or bool(rule)))

    def _may_return(self, folder_name: str) -> bool:
        """Whether a `!` pattern could bring back something in an excluded folder."""
        return any(
            line.startswith("!") and folder_name in line[1:].split("/") for line in self._exclude.lines
        )

    def _default_rule(self, parent: Folder, name: str, path: str) -> str | None:
        """The built-in rule that leaves out this folder or file."""
        if name.startswith(".") and name != ABSTRACT_NAME:
            return "hidden"
        if path.endswith("/") and is_installed(f"{self._root}/{path}"):
            return "installed packages"
        protected = parent.opted_in or path.startswith(MEMORY_FOLDER + "/") or path in CORE_FILES
        return (
            "git-ignored"
            if parent.rules and not protected and self._ignores.ignored(parent.rules, path)
            else None
        )

    def wants(self, folder: Folder, name: str, scan: Scan) -> bool:
        path, lower = folder.prefix + name, name.lower()
        usual = lower.endswith(MARKDOWN) or name == ABSTRACT_NAME
        usual = usual or (lower.endswith(".jsonl") and path.startswith(MEMORY_FOLDER + "/"))
        if self._exclude.lines and self._excluded(path):
            rule: str | None = "index.exclude"
        elif self._include.match(path) and (usual or lower.endswith(self._extra_suffixes)):
            rule = None
        elif not usual or folder.opted_in:
            return False
        else:
            rule = self._default_rule(folder, name, path)
        if rule:
            scan.left_out[path] = rule
        elif "\n" in path:  # answers, abstracts and digests are read by lines, and it could forge one
            scan.problems[path] = skipped(self._root, path, "its name has a line break. Rename it.")
            return False
        return not rule

    def admits(self, path: str) -> bool:
        """Whether a note at `path` would be in scope, if there were one."""
        *names, name = path.split("/")
        if {"", ".", ".."}.intersection([*names, name]) or "\0" in path:
            return False
        folder: Folder | None = self.top()
        for step in names:
            folder = folder and self.enter(folder, step, Scan())
        return folder is not None and self.wants(folder, name, Scan())

    def idle_patterns(self, scan: Scan) -> list[Problem]:
        """A warning for each pattern that matched nothing in a scan of the whole workspace."""
        excluded = [path for path, rule in scan.left_out.items() if rule == "index.exclude"]
        checks = (("include", self._include, list(scan.files)), ("exclude", self._exclude, excluded))
        fix = edit_command(f"{self._root}/{CONFIG_NAME}")
        return [
            Problem(
                "unused-pattern",
                f"index.{key} pattern {line!r} matches no note. Correct or remove it.",
                fix=fix,
            )
            for key, patterns, paths in checks
            for line in patterns.lines
            if not line.startswith("!") and not any(map(Patterns([line]).match, paths))
        ]
