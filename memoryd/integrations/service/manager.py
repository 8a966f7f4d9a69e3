"""Define the interface of a service manager, and the helpers that systemd and launchd share."""

import os
import re
import subprocess
from typing import Literal, NamedTuple, Protocol

import memoryd
from memoryd.api.errors import MemorydError, describe
from memoryd.system.paths import pinned_environment, short_hash

_INHERITED_VARIABLES = ("PATH", "XDG_CACHE_HOME", "HF_HOME", "HF_HUB_CACHE", "MEMORYD_SEMANTIC")
_COMMAND_TIMEOUT_SECONDS = 200

RunState = Literal["running", "starting", "stopped", "failed"]


class Condition(NamedTuple):
    """This is what the service manager reports about an installed service."""

    state: RunState
    enabled: bool  # whether it starts at login
    pid: int | None


class Manager(Protocol):
    """A manager controls the service of one workspace, through systemd or launchd."""

    platform: str
    name: str  # the service's name
    file: str  # the path of its unit or plist
    logs_command: str  # a shell command that shows its output

    def render(self) -> str:
        """Return the text of the service's file."""

    def why_unavailable(self) -> str | None:
        """Return the reason why this service manager can't be used here, or None if it can."""

    def load(self) -> None:
        """Read the service's file again, restart the service, and have it start at login."""

    def unload(self) -> None:
        """Stop the service, and remove its file."""

    def condition(self) -> Condition: ...

    def advice(self) -> list[str]:
        """Return hints about settings of this machine that may keep the service from working."""


def template(folder: str, name: str) -> str:
    """Return the text of a service template. Its folder is inside the package, or beside it in a checkout."""
    package = os.path.dirname(memoryd.__file__)
    file = os.path.join(package, folder, name)
    if not os.path.exists(file):
        file = os.path.join(os.path.dirname(package), folder, name)
    with open(file, encoding="utf-8") as stream:
        return stream.read()


def instance_name(root: str) -> str:
    """Return a name that is unique to the workspace, in characters that every service manager accepts."""
    folder_name = os.path.basename(root).lower()
    words = re.findall(r"[a-z0-9]+", folder_name[:32])
    return "-".join([*words, short_hash(root)[-8:]])


def service_environment() -> dict[str, str]:
    """Return the variables that give the service the same state, config, model and git as this shell."""
    variables = pinned_environment()
    variables["XDG_CONFIG_HOME"] = os.environ.get("XDG_CONFIG_HOME", "")
    for name in _INHERITED_VARIABLES:
        if value := os.environ.get(name):
            variables[name] = value
    return variables


def run(*command: str, check: bool = False) -> subprocess.CompletedProcess[str]:
    """Run a command and capture its output. If it can't start or it times out, its status is 127."""
    try:
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_COMMAND_TIMEOUT_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        done = subprocess.CompletedProcess(command, 127, "", describe(error))
    if check and done.returncode:
        raise MemorydError(f"`{' '.join(command)}` failed: {failure_reason(done)}.")
    return done


def failure_reason(done: subprocess.CompletedProcess[str]) -> str:
    """Return the first line that a failed command printed, or its exit status if it printed nothing."""
    output = (done.stderr or done.stdout).strip()
    first_line = output.partition("\n")[0].rstrip(".")
    return first_line or f"status {done.returncode}"
