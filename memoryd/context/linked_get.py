"""Read a part of a note in a linked workspace. That workspace's own scope decides what is a note."""

import os

from memoryd.api.context import GetRequest, GetResult
from memoryd.config.links import Link
from memoryd.context.get import failure, get
from memoryd.system.paths import is_memory
from memoryd.workspace.workspace import Workspace


def get_linked(request: GetRequest, link: Link, workspace: Workspace) -> GetResult:
    """Read the lines at an address in the workspace of `link`. The result's path is absolute."""
    result = get(request, workspace)
    if result["status"] != "ok":
        return result
    if link.memory_only and not is_memory(result["path"]):
        message = f"Only the memory is read from {link.root}. Name this worktree's own {result['path']}."
        return failure("error", request, message)
    return {**result, "path": os.path.join(link.root, result["path"]), "workspace": link.name}
