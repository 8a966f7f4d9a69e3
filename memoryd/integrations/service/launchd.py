"""A launchd LaunchAgent."""

import os
import plistlib
import re
import shlex
import sys
import time

from memoryd.api.errors import MemorydError
from memoryd.integrations.changes import Edits
from memoryd.integrations.service.manager import Condition, complaint, environment, instance, run, template
from memoryd.system.paths import is_within, own_command

_PROTECTED = (
    "~/Desktop",
    "~/Documents",
    "~/Downloads",
    "~/Library/Mobile Documents",
    "~/Library/CloudStorage",
)
_STILL_LEAVING = (5, 37)  # what `bootstrap` answers for some seconds after a `bootout`
_LEAVING_SECONDS = 20


def render(command: list[str], label: str, log: str, variables: dict[str, str]) -> str:
    agent = plistlib.loads(template("launchd", "memoryd.plist").encode())
    blanks = {"@LABEL@": label, "@LOG@": log}
    arguments = agent["ProgramArguments"]
    rest = [blanks.get(word, word) for word in arguments[arguments.index("@WORKSPACE@") + 1 :]]
    agent = {
        key: blanks.get(value, value) if isinstance(value, str) else value for key, value in agent.items()
    }
    agent |= {"ProgramArguments": command + rest, "EnvironmentVariables": variables}
    try:
        return plistlib.dumps(agent, sort_keys=False).decode()
    except ValueError:
        raise MemorydError("A plist can't hold a path with a control character. Rename the folder.") from None


class Launchd:
    platform = "launchd"

    def __init__(self, root: str, name: str | None = None) -> None:
        self._root = root
        self.name = name or f"local.memoryd.{instance(root)}"
        self.file = os.path.expanduser(f"~/Library/LaunchAgents/{self.name}.plist")
        self._log = os.path.expanduser(f"~/Library/Logs/memoryd/{self.name}.log")
        self.logs = f"tail {shlex.quote(self._log)}"
        self._domain = f"gui/{os.getuid()}"
        self._target = f"{self._domain}/{self.name}"

    def render(self) -> str:
        return render(own_command(self._root), self.name, self._log, environment())

    def unavailable(self) -> str | None:
        done = run("launchctl", "print", self._domain)
        return f"launchd has no desktop login of this user's ({complaint(done)})" if done.returncode else None

    def load(self) -> None:
        os.makedirs(os.path.dirname(self._log), exist_ok=True)
        run("launchctl", "bootout", self._target)
        run("launchctl", "enable", self._target, check=True)
        deadline = time.monotonic() + _LEAVING_SECONDS
        while (done := run("launchctl", "bootstrap", self._domain, self.file)).returncode:
            if done.returncode not in _STILL_LEAVING or time.monotonic() > deadline:
                raise MemorydError(f"`launchctl bootstrap` failed: {complaint(done)}.")
            time.sleep(0.25)

    def unload(self) -> None:
        run("launchctl", "bootout", self._target)
        Edits().remove(self.file)

    def condition(self) -> Condition:
        done = run("launchctl", "print", self._target)
        if pid := re.search(r"^[ \t]*pid = (\d+)", done.stdout, re.MULTILINE):
            return Condition("running", True, int(pid[1]))
        failed = re.search(r"^[ \t]*last exit code = [1-9]", done.stdout, re.MULTILINE)
        return Condition("failed" if failed else "stopped", not done.returncode, None)

    def advice(self) -> list[str]:
        protected = (os.path.realpath(os.path.expanduser(folder)) for folder in (*_PROTECTED, "/Volumes"))
        return [
            f"macOS guards {folder}, and may refuse the service what it allows your terminal. Move the "
            f"workspace, or give {os.path.realpath(sys.executable)} Full Disk Access in System Settings, "
            "under Privacy & Security."
            for folder in protected
            if is_within(self._root, folder)
        ]
