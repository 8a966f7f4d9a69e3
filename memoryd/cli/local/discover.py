"""Find what a new workspace could use on this machine, and the command that takes each thing into use."""

import os
import re
import shlex
from collections.abc import Iterator
from pkgutil import resolve_name
from typing import Literal, NamedTuple, TypedDict

from memoryd.api.errors import MemorydError
from memoryd.api.wording import counted
from memoryd.config.links import linked_workspaces
from memoryd.integrations.hosts.host import Host
from memoryd.integrations.hosts.registry import HOSTS
from memoryd.system.host_homes import host_home
from memoryd.system.paths import is_within, is_workspace
from memoryd.system.spelling import real_path
from memoryd.writing.importing.hosts import READERS, count_conversations

Action = Literal["connect", "import", "link"]


class Discovery(TypedDict):
    """One thing that was found, and the shell command that takes it into use."""

    action: Action
    host: str
    message: str
    command: str


class _Found(NamedTuple):
    action: Action
    host: str
    message: str
    arguments: tuple[str, ...]


def discover(root: str, personal: bool, program: list[str]) -> list[Discovery]:
    """Return the hosts to connect, the conversations to import, and the hosts' own memories to link.

    Nothing is changed. `program` holds the words that start each command.
    """
    found = [*_hosts(root, personal), *_conversations(root, personal), *_own_memories(root)]
    return [
        {"action": action, "host": host, "message": message, "command": shlex.join([*program, action, *rest])}
        for action, host, message, rest in found
    ]


def _hosts(root: str, personal: bool) -> Iterator[_Found]:
    for name, import_path in HOSTS.items():
        host: Host = resolve_name(import_path)
        if not host.is_detected(root) or host.describe(root).connected:
            continue
        outdated = f"{name}, whose connection is out of date"
        if _has_connection(host, root):
            yield _Found("connect", name, outdated, (name,))
        elif _has_connection(host, None):
            yield _Found("connect", name, outdated, (name, "--user"))
        elif personal and host.user_patches:
            yield _Found("connect", name, f"{name}, which is not connected", (name, "--user"))
        else:
            yield _Found("connect", name, f"{name}, which is not connected", (name,))


def _has_connection(host: Host, root: str | None) -> bool:
    try:
        return host.has_connection(root)
    except MemorydError:  # One of the host's files can't be read. `connect` will say which.
        return False


def _conversations(root: str, personal: bool) -> Iterator[_Found]:
    for name, count in count_conversations(root).items():
        noun = f"{READERS[name].title} conversation"
        if personal:
            yield _Found("import", name, f"{counted(count.all, noun)} from all folders", (name, "--all"))
        elif count.here:
            yield _Found("import", name, f"{counted(count.here, noun)} held here", (name,))
        else:
            yield _Found("import", name, f"{counted(count.all, noun)} held in other folders", (name, "--all"))


def _own_memories(root: str) -> Iterator[_Found]:
    # Claude Code names a project's folder for its path. The `memory/` in it makes that folder a workspace.
    claude_project = os.path.join(host_home("claude"), "projects", re.sub("[^A-Za-z0-9]", "-", root))
    memories = {
        "claude": (claude_project, "memory"),
        "hermes": (os.path.join(host_home("hermes"), "memories"), ""),
        "openclaw": (os.path.join(host_home("openclaw"), "workspace"), ""),
    }
    links = linked_workspaces(root)
    for name, (folder, notes) in memories.items():
        folder = real_path(folder)
        is_read = is_within(root, folder) or any(link.root == folder or link.name == name for link in links)
        if not is_read and is_workspace(folder) and _has_markdown(os.path.join(folder, notes)):
            yield _Found("link", name, f"{name}'s own memory, to search too", (folder, "--name", name))


def _has_markdown(folder: str) -> bool:
    try:
        return any(name.endswith(".md") for name in os.listdir(folder))
    except OSError:
        return False
