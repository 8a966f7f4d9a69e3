"""Recognise a sandbox that forbids Unix sockets, as Codex's does, and say what works in it.

A host runs its MCP servers outside the sandbox, so a tool can do what the command can't.
"""

import errno
import socket

from memoryd.api.errors import MemorydError
from memoryd.system.paths import State

_METHODS_WITH_TOOLS = (
    "search",
    "get",
    "load",
    "timeline",
    "related",
    "map",
    "review",
    "remember",
    "expire",
    "move",
    "save",
)


def forbids_socket(state: State) -> bool:
    """Return whether this process may not connect to the daemon's socket, whether or not one listens."""
    try:
        with socket.socket(socket.AF_UNIX) as probe:
            probe.setblocking(False)
            probe.connect(state.socket)
    except OSError as error:
        return error.errno == errno.EPERM  # A file's own permissions give EACCES.
    return False


def remedy(method: str) -> str:
    """Return a sentence that says how to carry out this method from a sandbox."""
    if method in _METHODS_WITH_TOOLS:
        return f"Use the MCP tool `memory_{method}`, or run the command outside the sandbox."
    return "Run the command outside the sandbox."


def refusal(method: str) -> MemorydError:
    return MemorydError(
        f"A sandbox keeps this command from the daemon, so nothing was done. {remedy(method)}"
    )
