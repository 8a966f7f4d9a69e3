"""Pass a write on to the workspace that it is meant for.

That workspace's own daemon makes the change, with its own journal and settings. This one keeps nothing of it.
"""

import os
import re
import shlex
from typing import Any

from memoryd.api.errors import MemorydError, UsageError
from memoryd.api.protocol import Json
from memoryd.config.links import HERE, Link, find_link, linked_workspaces
from memoryd.daemon.linked.peer import WRITE_SECONDS, Peer
from memoryd.system.paths import ABSTRACT_NAME, OutsideWorkspaceError, from_root, names_memory
from memoryd.system.worktrees import main_checkout
from memoryd.workspace.locate import possible_addresses
from memoryd.workspace.selection import MARKDOWN

# The methods that take `workspace`, each with the param that may hold an address.
_TARGET_PARAMS = {
    "remember": "replaces",
    "expire": "address",
    "move": "address",
    "forget": "target",
    "restore": None,
    "review": None,
    "digest": None,
    "import": None,
    "janitor": None,
    "archive": None,
}
# The fields of their results that hold paths or addresses, and those that hold commands.
_PATH_FIELDS = {"path", "source", "changedPaths", "address", "otherAddress", "abstracts", "left", "staged"}
_COMMAND_FIELDS = {"command", "undo"}


def forward_write(root: str, method: str, params: Json) -> Json | None:
    """Have the right workspace carry out a valid request. Return None if that is the one at `root`."""
    if method not in _TARGET_PARAMS:
        return None
    link, params = _destination(root, method, params)
    if link is None:
        return None
    if not os.path.isdir(link.root):
        raise MemorydError(
            f"Nothing was changed: the workspace {link.name} is missing from {link.root}. Put it back."
        )
    peer = Peer(link.root)
    try:
        if not peer.is_running:  # Unlike a search, a write has no partial answer, so it waits for the start.
            peer.send("status", {}, WRITE_SECONDS)()
        # With `HERE`, the other workspace does not pass the request on to its own links.
        result = peer.write(method, params | {"workspace": HERE})
    except MemorydError as error:
        if error.param is None:  # A message about a param must start with its name.
            error.args = (f"In the workspace {link.name}: {error}",)
        raise
    seen_here: Json = _seen_from_here(result, "", link)
    if link.memory_only and method == "forget":
        seen_here["warnings"].append(
            f"Only the main checkout was covered. For this worktree's own notes, add `--workspace {HERE}`. "
            "Its checked-out copy of the memory changes only through git."
        )
    return seen_here | {"workspace": link.name}


def _destination(root: str, method: str, params: Json) -> tuple[Link | None, Json]:
    """Return the workspace that a request is for, or None for this one, and the params to send there."""
    name = params.get("workspace")
    link = None
    if name is not None:
        link = find_link(name, root)
    key = _TARGET_PARAMS[method] or ""
    target = params.get(key) or ""
    if target.startswith(("/", "~/")) and name != HERE and (found := _find_note(root, target)):
        owner, address = found
        if name is not None and owner != link:
            raise UsageError(f"{target} is not in the workspace {name}. Leave out the name, or the path.")
        link = owner
        target = address
        params = params | {key: address}
    if link is None and main_checkout(root):
        return _destination_in_worktree(root, method, params, target), params
    return link, params


def _destination_in_worktree(root: str, method: str, params: Json, target: str) -> Link | None:
    """Return the main checkout, unless the request is to forget something in this worktree's own notes."""
    own_note = any(
        not names_memory(path, root) and os.path.isfile(os.path.join(root, path))
        for path in note_paths(target)
    )
    if method == "forget" and (own_note or params.get("workspace") == HERE):
        return None
    if own_note:
        raise MemorydError(
            f"{target} is in this worktree, and the memory and its archive are in the main checkout. "
            "Edit that file yourself."
        )
    return linked_workspaces(root)[0]


def _find_note(root: str, target: str) -> tuple[Link | None, str] | None:
    """Return the workspace that an absolute address lies in, and the address from that workspace's root.

    The workspace is None if it is this one. The result is None if the target is text, or lies in neither.
    """
    address = os.path.expanduser(target)
    path = next(iter(note_paths(address)), None)
    if path is None:
        return None
    owners: dict[str, Link | None] = {root: None} | {link.root: link for link in linked_workspaces(root)}
    for folder in sorted(owners, key=len, reverse=True):  # One workspace may lie inside another.
        try:
            return owners[folder], from_root(path, folder) + address.removeprefix(path)
        except OutsideWorkspaceError:
            continue
    return None


def note_paths(target: str) -> list[str]:
    """Return the paths of notes that a target may name. A text, such as "/usr/bin is full", names none."""
    if "\0" in target or "\n" in target:
        return []
    paths = [address.path for address in possible_addresses(target)]
    return [path for path in reversed(paths) if path.lower().endswith((*MARKDOWN, ".jsonl", ABSTRACT_NAME))]


def _seen_from_here(value: Any, field: str, link: Link) -> Any:
    """Return a part of a result with absolute paths, and with commands that work in this workspace."""
    if field == "renamed":
        return {os.path.join(link.root, old): os.path.join(link.root, new) for old, new in value.items()}
    if isinstance(value, dict):
        return {name: _seen_from_here(item, name, link) for name, item in value.items()}
    if isinstance(value, list):
        return [_seen_from_here(item, field, link) for item in value]
    if isinstance(value, str) and field in _PATH_FIELDS:
        return os.path.join(link.root, value)
    if isinstance(value, str) and field in _COMMAND_FIELDS:
        return _directed_command(value, link)
    if isinstance(value, str) and field == "hint":
        return f"{value} Give workspace={link.name} again."
    return value


def _directed_command(command: str, link: Link) -> str:
    start = re.match(r"memoryd (\S+)", command)
    if start and start[1] in _TARGET_PARAMS:
        return f"{start[0]} --workspace {link.name}{command[start.end() :]}"
    return f"(cd {shlex.quote(link.root)} && {command})"
