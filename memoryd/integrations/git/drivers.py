"""Set up git's merge drivers in one clone: a script and a setting for each, and lines in info/attributes."""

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
    name: str  # its name in git's config and attributes
    script: str  # the name of its shell script in the git folder
    module: str  # the module of memoryd.local that the script runs
    arguments: str  # git's placeholders for the script's arguments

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
_NOTE_LINE_END = f" merge={_NOTES.name}\n"
_SCRIPT = """\
# A merge driver. Where it declines, or once memoryd is uninstalled, git's usual merge does the work.
{python} -P -m memoryd.local.{module} "$@" 2>/dev/null
case $? in
    0) exit 0 ;;
    100) exit 1 ;;
esac
git merge-file --marker-size="$4" -L ours -L base -L theirs "$2" "$1" "$3" || exit 1
"""


class MergeDrivers:
    """This installs, checks and removes the merge drivers for one workspace in one repository."""

    def __init__(self, repository: Repository, root: str) -> None:
        self._repository = repository
        self._root = root
        self.attributes_file = os.path.join(repository.common, "info", "attributes")

    def install(self, edits: Edits) -> None:
        for driver in _DRIVERS:
            script = _SCRIPT.format(python=shlex.quote(sys.executable), module=driver.module)
            edits.write(self._script_file(driver), script)
        outdated = [driver for driver in _DRIVERS if self._configured_command(driver) != driver.command]
        if outdated and self._record_config_change(edits):
            for driver in outdated:
                self._configure(f"{driver.section}.driver", driver.command)
        if missing := self._missing_lines():
            # Git obeys the last line that matches. Ours go first, so that the user's lines win.
            edits.write(self.attributes_file, "".join(missing + self._attribute_lines()))

    def release_notes(self, edits: Edits) -> None:
        """Leave this workspace's notes to git's usual merge, while the drivers stay for other workspaces."""
        note_lines = self._note_lines()
        lines = self._attribute_lines()
        kept = [line for line in lines if line not in note_lines]
        if kept != lines:
            edits.write(self.attributes_file, "".join(kept))

    def uninstall(self, edits: Edits, created_attributes: bool) -> None:
        """Remove the drivers. Remove info/attributes too if `connect` created it and it is left empty."""
        lines = self._attribute_lines()
        kept = [line for line in lines if line != _ABSTRACT_LINE and not line.endswith(_NOTE_LINE_END)]
        if lines and not kept and created_attributes:
            edits.remove(self.attributes_file)
        elif kept != lines:
            edits.write(self.attributes_file, "".join(kept))
        configured = [driver for driver in _DRIVERS if self._configured_command(driver)]
        if configured and self._record_config_change(edits):
            for driver in configured:
                self._configure("--remove-section", driver.section)
        for driver in _DRIVERS:
            edits.remove(self._script_file(driver))

    def merges_abstracts(self) -> bool:
        return self._is_installed(_ABSTRACTS) and _ABSTRACT_LINE in self._attribute_lines()

    def merges_notes(self) -> bool:
        return self._is_installed(_NOTES) and not self._missing_note_lines()

    def _is_installed(self, driver: _Driver) -> bool:
        return bool(self._configured_command(driver)) and os.path.exists(self._script_file(driver))

    def _missing_lines(self) -> list[str]:
        """Return the lines that `install` must add to info/attributes."""
        missing = self._missing_note_lines()
        if _ABSTRACT_LINE not in self._attribute_lines():
            missing.insert(0, _ABSTRACT_LINE)
        return missing

    def _missing_note_lines(self) -> list[str]:
        """Return the lines for notes that info/attributes lacks.

        Notes that have a merge driver of the user's, such as `union` or git-crypt's, keep it and get no line.
        """
        present = self._attribute_lines()
        missing = []
        for line, example_path in self._note_lines().items():
            if line in present:
                continue
            answer = git(self._repository.top, "check-attr", "merge", "--", example_path, check=False)
            current_driver = answer.rpartition(": ")[2]
            if current_driver in ("unspecified", _NOTES.name):
                missing.append(line)
        return missing

    def _note_lines(self) -> dict[str, str]:
        """Map each attribute line for the workspace's notes in this repository to a path that it matches."""
        top = self._repository.top
        memory_folder = os.path.realpath(os.path.join(self._root, MEMORY_FOLDER))
        examples = {}
        for name in CORE_FILES:
            file = os.path.realpath(os.path.join(self._root, name))
            if is_within(file, top) and not is_within(file, memory_folder):
                examples[_escape_glob(file.removeprefix(top))] = file
        notes_folder = memory_folder
        if is_within(top, memory_folder):  # this repository is a submodule inside memory/
            notes_folder = top
        if is_within(notes_folder, top):
            folder_pattern = _escape_glob(notes_folder.removeprefix(top))
            for suffix in (".md", ".jsonl"):
                examples[f"{folder_pattern}/**/*{suffix}"] = f"{notes_folder}/note{suffix}"
        return {_quote_pattern(pattern) + _NOTE_LINE_END: path for pattern, path in examples.items()}

    def _attribute_lines(self) -> list[str]:
        """Return the lines of info/attributes with their ends. Only a line feed ends a line."""
        return re.findall(r".*\n|.+", read(self.attributes_file) or "")

    def _script_file(self, driver: _Driver) -> str:
        return self._repository.memoryd_path(driver.script)

    def _configured_command(self, driver: _Driver) -> str:
        """Return the driver's command in the clone's config, or "" if it has none."""
        return git(self._repository.top, "config", "--local", f"{driver.section}.driver", check=False)

    def _record_config_change(self, edits: Edits) -> bool:
        return edits.record("update", os.path.join(self._repository.common, "config"), "the merge drivers")

    def _configure(self, *arguments: str) -> None:
        git(self._repository.top, "config", "--local", *arguments)


def _escape_glob(path: str) -> str:
    return re.sub(r"[*?\[\\]", r"\\\g<0>", path)


def _quote_pattern(pattern: str) -> str:
    """Quote an attribute pattern that has white space or a quote. Git reads it as a C string."""
    if re.search(r'[\s"]', pattern):
        return json.dumps(pattern, ensure_ascii=False)
    return pattern
