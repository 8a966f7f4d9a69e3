"""Have lefthook send the signal. It rewrites its hooks whenever its config changes, which drops our line."""

import glob
import os
import re
from collections.abc import Mapping

from memoryd.integrations.changes import Edits, read
from memoryd.integrations.git.repository import Repository
from memoryd.system.paths import is_within

_CONFIG_NAMES = ("lefthook", ".lefthook", ".config/lefthook")
_HEADER = "# Made by `memoryd connect git`. `memoryd disconnect git` removes it, unless you have edited it.\n"


class Lefthook:
    """This keeps a job for the signal in lefthook's local config, which belongs to one clone."""

    def __init__(self, repository: Repository, commands: Mapping[str, str]) -> None:
        """`commands` has the shell command that signals, for each hook."""
        self._top = repository.top
        self._commands = commands
        self._exclude_file = os.path.join(repository.common, "info", "exclude")

    def signals(self, name: str, hook_text: str) -> bool:
        """Tell whether this hook is lefthook's, and a config gives it our job."""
        configs = self._configs("") + self._configs("-local")
        has_job = any(self._commands[name] in (read(file) or "") for file in configs)
        return has_job and "call_lefthook run" in hook_text

    def install(self, edits: Edits) -> None:
        """Add the job to the hooks that lefthook has. With any other, it would take that hook over."""
        main_configs = self._configs("")
        if not main_configs or not all(self._is_ours(file) for file in self._configs("-local")):
            return
        config = read(main_configs[0]) or ""
        keys = re.findall(r"""^[ \t\["']{0,9}(post-[a-z]{1,20})\b""", config, re.MULTILINE)
        jobs = [self._job(name) for name in self._commands if name in keys]
        if not jobs:
            self.uninstall(edits)
            return
        file = os.path.splitext(main_configs[0])[0] + "-local.yml"
        if os.path.islink(file) or not is_within(os.path.realpath(file), self._top):
            return  # a stranger's repository must not direct this write elsewhere
        edits.write(file, _HEADER + "".join(jobs), "has lefthook send the signal")
        excluded = read(self._exclude_file) or ""
        if self._exclude_lines(file) not in excluded:
            edits.write(self._exclude_file, self._exclude_lines(file) + excluded)

    def uninstall(self, edits: Edits) -> None:
        for file in filter(self._is_ours, self._configs("-local")):
            edits.remove(file)
            excluded = read(self._exclude_file) or ""
            if excluded == self._exclude_lines(file):
                edits.remove(self._exclude_file)
            elif excluded:
                edits.write(self._exclude_file, excluded.replace(self._exclude_lines(file), ""))

    def _configs(self, suffix: str) -> list[str]:
        """Return the main config files, or with the suffix `-local` the local ones."""
        files = []
        for name in _CONFIG_NAMES:
            files += sorted(glob.glob(f"{glob.escape(self._top)}/{name}{suffix}.*"))
        formats = (".yml", ".yaml", ".toml", ".json", ".jsonc")
        return [file for file in files if file.endswith(formats) and os.path.isfile(file)]

    def _is_ours(self, file: str) -> bool:
        """Tell whether `install` wrote this file, and nobody has edited it since."""
        text = read(file) or ""
        for name in self._commands:
            text = text.replace(self._job(name), "")
        return text == _HEADER

    def _job(self, name: str) -> str:
        return f"{name}:\n  commands:\n    memoryd:\n      run: |-\n        {self._commands[name]}\n"

    def _exclude_lines(self, file: str) -> str:
        return f"# Added by `memoryd connect git`.\n/{os.path.relpath(file, self._top)}\n"
