"""Run the daemon as a LaunchAgent of launchd, on macOS."""

import os
import plistlib
import re
import shlex
import sys
import time

from memoryd.api.errors import MemorydError
from memoryd.integrations.changes import Edits
from memoryd.integrations.service.manager import (
    Condition,
    failure_reason,
    instance_name,
    run,
    service_environment,
    template,
)
from memoryd.system.paths import is_within, own_command
from memoryd.system.spelling import real_path

_PROTECTED_FOLDERS = (
    "~/Desktop",
    "~/Documents",
    "~/Downloads",
    "~/Library/Mobile Documents",
    "~/Library/CloudStorage",
    "/Volumes",
)
# For some seconds after a `bootout`, `bootstrap` fails with one of these exit statuses.
_STILL_UNLOADING = (5, 37)
_UNLOAD_TIMEOUT_SECONDS = 20


def render(command: list[str], label: str, log: str, variables: dict[str, str]) -> str:
    """Fill in the plist template. `command` replaces its arguments up to and including the workspace."""
    agent = plistlib.loads(template("launchd", "memoryd.plist").encode())
    placeholders = {"@LABEL@": label, "@LOG@": log}
    for key, value in agent.items():
        if isinstance(value, str):
            agent[key] = placeholders.get(value, value)
    arguments = agent["ProgramArguments"]
    serve_arguments = arguments[arguments.index("@WORKSPACE@") + 1 :]
    agent["ProgramArguments"] = command + [placeholders.get(word, word) for word in serve_arguments]
    agent["EnvironmentVariables"] = variables
    try:
        return plistlib.dumps(agent, sort_keys=False).decode()
    except ValueError:
        raise MemorydError("A plist can't hold a path with a control character. Rename the folder.") from None


class Launchd:
    """This is the `Manager` that controls a workspace's LaunchAgent through `launchctl`."""

    platform = "launchd"

    def __init__(self, root: str, name: str | None = None) -> None:
        self._root = root
        self.name = name or f"local.memoryd.{instance_name(root)}"
        self.file = os.path.expanduser(f"~/Library/LaunchAgents/{self.name}.plist")
        self._log = os.path.expanduser(f"~/Library/Logs/memoryd/{self.name}.log")
        self.logs_command = f"tail {shlex.quote(self._log)}"
        self._domain = f"gui/{os.getuid()}"
        self._target = f"{self._domain}/{self.name}"

    def render(self) -> str:
        return render(own_command(self._root), self.name, self._log, service_environment())

    def why_unavailable(self) -> str | None:
        done = run("launchctl", "print", self._domain)
        if done.returncode:
            return f"launchd has no desktop login for this user ({failure_reason(done)})"
        return None

    def load(self) -> None:
        os.makedirs(os.path.dirname(self._log), exist_ok=True)
        run("launchctl", "bootout", self._target)
        run("launchctl", "enable", self._target, check=True)
        deadline = time.monotonic() + _UNLOAD_TIMEOUT_SECONDS
        while True:
            done = run("launchctl", "bootstrap", self._domain, self.file)
            if done.returncode == 0:
                return
            if done.returncode not in _STILL_UNLOADING or time.monotonic() > deadline:
                raise MemorydError(f"`launchctl bootstrap` failed: {failure_reason(done)}.")
            time.sleep(0.25)

    def unload(self) -> None:
        run("launchctl", "bootout", self._target)
        Edits().remove(self.file)

    def condition(self) -> Condition:
        done = run("launchctl", "print", self._target)
        if pid := re.search(r"^[ \t]*pid = (\d+)", done.stdout, re.MULTILINE):
            return Condition("running", enabled=True, pid=int(pid[1]))
        is_loaded = done.returncode == 0
        if re.search(r"^[ \t]*last exit code = [1-9]", done.stdout, re.MULTILINE):
            return Condition("failed", enabled=is_loaded, pid=None)
        return Condition("stopped", enabled=is_loaded, pid=None)

    def advice(self) -> list[str]:
        folders = [real_path(os.path.expanduser(folder)) for folder in _PROTECTED_FOLDERS]
        return [
            f"macOS protects {folder}, and may deny the service access that your terminal has. Move the "
            f"workspace, or give {real_path(sys.executable)} Full Disk Access in System Settings, "
            "under Privacy & Security."
            for folder in folders
            if is_within(self._root, folder)
        ]
