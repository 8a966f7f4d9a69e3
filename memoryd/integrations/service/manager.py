"""What systemd and launchd have in common."""

import os
import re
import subprocess
from typing import NamedTuple, Protocol

import memoryd
from memoryd.api.errors import MemorydError, describe
from memoryd.system.paths import pinned_environment, short_hash

_PASSED_ON = ("PATH", "XDG_CACHE_HOME", "HF_HOME", "HF_HUB_CACHE", "MEMORYD_SEMANTIC")


class Condition(NamedTuple):
    state: str  # running, starting, stopped or failed
    enabled: bool  # whether it starts at login
    pid: int | None


class Manager(Protocol):
    platform: str
    name: str
    file: str
    logs: str  # the command that shows them

    def render(self) -> str: ...

    def unavailable(self) -> str | None:
        """Why it can't be used here."""

    def load(self) -> None:
        """Take up the file as it is now, start the service afresh, and have it start at login."""

    def unload(self) -> None:
        """Stop the service, and remove its file."""

    def condition(self) -> Condition: ...

    def advice(self) -> list[str]: ...


def template(folder: str, name: str) -> str:
    """The wheel has these folders inside the package, and a checkout beside it."""
    package = os.path.dirname(memoryd.__file__)
    file = os.path.join(package, folder, name)
    if not os.path.exists(file):
        file = os.path.join(os.path.dirname(package), folder, name)
    with open(file, encoding="utf-8") as stream:
        return stream.read()


def instance(root: str) -> str:
    """Tells this workspace's service from the others, in letters that any manager takes."""
    words = re.findall(r"[a-z0-9]+", os.path.basename(root).lower()[:32])
    return "-".join([*words, short_hash(root)[-8:]])


def environment() -> dict[str, str]:
    """What the service needs of this shell's: the same state, config and model, and the same git."""
    passed = {name: os.environ[name] for name in _PASSED_ON if os.environ.get(name)}
    return pinned_environment() | {"XDG_CONFIG_HOME": os.environ.get("XDG_CONFIG_HOME", "")} | passed


def run(*command: str, check: bool = False) -> "subprocess.CompletedProcess[str]":
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace", timeout=200
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        done = subprocess.CompletedProcess(command, 127, "", describe(error))
    if check and done.returncode:
        raise MemorydError(f"`{' '.join(command)}` failed: {complaint(done)}.")
    return done


def complaint(done: "subprocess.CompletedProcess[str]") -> str:
    return (done.stderr or done.stdout).strip().partition("\n")[0].rstrip(".") or f"status {done.returncode}"
