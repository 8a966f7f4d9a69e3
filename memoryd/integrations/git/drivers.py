"""Set up the merge drivers in one clone: a script and a setting for each, and lines in info/attributes."""

import json
import os
import re
import shlex
import sys
from typing import NamedTuple

from memoryd.integrations.changes import Edits, read
from memoryd.integrations.git.repository import Repository, git
from memoryd.system.paths import ABSTRACT_NAME, CORE_FILES, MEMORY_FOLDER, is_within


class _Driver(NamedTuple):
    name: str
    script: str
    module: str
    arguments: str

    @property
    def section(self) -> str:
        return f"merge.{self.name}"

    @property
    def command(self) -> str:
        return f'/bin/sh "$(git rev-parse --git-common-dir)/memoryd/{self.script}" {self.arguments}'


_ABSTRACTS = _Driver("memoryd-abstract", "merge", "merge_abstract", "%O %A %B %L")
_NOTES = _Driver("memoryd-notes", "merge-notes", "merge_notes", "%O %A %B %L %P")
_DRIVERS = (_ABSTRACTS, _NOTES)
_ABSTRACT_LINE = f"{ABSTRACT_NAME} merge={_ABSTRACTS.name}\n"
_SCRIPT = """\
# A merge driver. Where it declines, or once memoryd is uninstalled, git's usual merge does the work.
{python} -P -m memoryd.local.{module} "$@" 2>/dev/null
case $? in
    0) exit 0 ;;
    100) exit 1 ;;
esac
git merge-file --marker-size="$4" -L ours -L base -L theirs "$2" "$1" "$3" || exit 1
"""


class Drivers:
    def __init__(self, repository: Repository, root: str) -> None:
        self._repository = repository
        self._root = root
        self.attributes = os.path.join(repository.common, "info", "attributes")

    def install(self, edits: Edits) -> None:
        for driver in _DRIVERS:
            edits.write(
                self._script(driver), _SCRIPT.format(python=shlex.quote(sys.executable), module=driver.module)
            )
        unset = [driver for driver in _DRIVERS if self._command(driver) != driver.command]
        if unset and self._announce_config(edits):
            for driver in unset:
                self._configure(f"{driver.section}.driver", driver.command)
        if missing := self._missing_lines():
            # First in the file, so that the user's lines win.
            edits.write(self.attributes, "".join(missing) + (read(self.attributes) or ""))

    def release_notes(self, edits: Edits) -> None:
        """Leave this workspace's notes to git's usual merge, while the drivers stay for other workspaces."""
        own = self._note_lines()
        if any(line in own for line in self._lines()):
            edits.write(self.attributes, "".join(line for line in self._lines() if line not in own))

    def uninstall(self, edits: Edits, made_attributes: bool) -> None:
        lines = self._lines()
        rest = [
            line for line in lines if line != _ABSTRACT_LINE and not line.endswith(f" merge={_NOTES.name}\n")
        ]
        if lines and not rest and made_attributes:
            edits.remove(self.attributes)
        elif rest != lines:
            edits.write(self.attributes, "".join(rest))
        configured = list(filter(self._command, _DRIVERS))
        if configured and self._announce_config(edits):
            for driver in configured:
                self._configure("--remove-section", driver.section)
        for driver in _DRIVERS:
            edits.remove(self._script(driver))

    def merges_abstracts(self) -> bool:
        return self._is_ready(_ABSTRACTS) and _ABSTRACT_LINE not in self._missing_lines()

    def merges_notes(self) -> bool:
        return self._is_ready(_NOTES) and set(self._missing_lines()) <= {_ABSTRACT_LINE}

    def _is_ready(self, driver: _Driver) -> bool:
        return bool(self._command(driver)) and os.path.exists(self._script(driver))

    def _missing_lines(self) -> list[str]:
        """Notes that have a merge driver of the user's, such as `union` or git-crypt's, keep that."""
        present = self._lines()
        missing = [] if _ABSTRACT_LINE in present else [_ABSTRACT_LINE]
        for line, example in self._note_lines().items():
            if line not in present:
                answer = git(self._repository.top, "check-attr", "merge", "--", example, check=False)
                if answer.rpartition(": ")[2] in ("unspecified", _NOTES.name):
                    missing.append(line)
        return missing

    def _note_lines(self) -> dict[str, str]:
        """The lines for the workspace's notes in this repository, each with a path that it matches."""
        top = self._repository.top
        memory = os.path.realpath(os.path.join(self._root, MEMORY_FOLDER))
        cores = [os.path.realpath(os.path.join(self._root, name)) for name in CORE_FILES]
        patterns = {
            _escaped(file[len(top) :]): file
            for file in cores
            if is_within(file, top) and not is_within(file, memory)
        }
        folder = top if is_within(top, memory) else memory  # a submodule may lie inside it
        if is_within(folder, top):
            for suffix in (".md", ".jsonl"):
                patterns[f"{_escaped(folder[len(top) :])}/**/*{suffix}"] = f"{folder}/note{suffix}"
        return {f"{_quoted(pattern)} merge={_NOTES.name}\n": example for pattern, example in patterns.items()}

    def _lines(self) -> list[str]:
        return re.findall(r".*\n|.+", read(self.attributes) or "")

    def _script(self, driver: _Driver) -> str:
        return os.path.join(self._repository.common, "memoryd", driver.script)

    def _command(self, driver: _Driver) -> str:
        return git(self._repository.top, "config", "--local", f"{driver.section}.driver", check=False)

    def _announce_config(self, edits: Edits) -> bool:
        return edits.announce("update", os.path.join(self._repository.common, "config"), "the merge drivers")

    def _configure(self, *arguments: str) -> None:
        git(self._repository.top, "config", "--local", *arguments)


def _escaped(path: str) -> str:
    return re.sub(r"[*?\[\\]", r"\\\g<0>", path)


def _quoted(pattern: str) -> str:
    """Git reads a pattern in double quotes as C does."""
    return json.dumps(pattern, ensure_ascii=False) if re.search(r'[\s"]', pattern) else pattern
