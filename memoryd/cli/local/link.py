"""Make, list and end links between workspaces, and choose the personal workspace."""

import os
import re
from typing import TypedDict

from memoryd.api.errors import UsageError
from memoryd.cli.declare import short_path
from memoryd.config.edit import Key, editing, set_user_key
from memoryd.config.links import LINKS_KEY, linked_workspaces, links_in, name_fault, named_links
from memoryd.config.load import load_config
from memoryd.system.config_files import Table, workspace_key
from memoryd.system.paths import CONFIG_NAME, PERSONAL, guess_root, is_workspace, user_config_file
from memoryd.system.spelling import real_path
from memoryd.system.worktrees import memory_root


class ListedLink(TypedDict):
    """One workspace that is read."""

    name: str
    root: str
    missing: bool


class LinksResult(TypedDict):
    """The workspaces that the one at `root` reads."""

    root: str
    links: list[ListedLink]


def list_links(root: str) -> LinksResult:
    """Return the workspaces that `root` reads, the personal one included."""
    links: list[ListedLink] = [
        {"name": link.name, "root": link.root, "missing": not os.path.isdir(link.root)}
        for link in linked_workspaces(root)
    ]
    return {"root": root, "links": links}


def add_link(root: str, path: str, name: str | None) -> str:
    """Have `root` read the workspace at `path`, and return the link's name."""
    if not path:
        raise UsageError("PATH is empty. Give the folder of another workspace.")
    root = memory_root(root)
    target = memory_root(real_path(os.path.expanduser(path)))
    if target == root:
        raise UsageError(f"{target} is this workspace, which can't link to itself. Name another one.")
    _require_workspace(target)
    if name is None:
        name = re.sub(r"[^\w.-]+", "-", os.path.basename(target)).strip(".-")
    with editing() as settings:
        for link in links_in(root, settings):
            if link.root == target:
                raise UsageError(f"{target} is already read, as {link.name}. See `memoryd link`.")
        if fault := name_fault(name):
            raise UsageError(f"{fault} Choose another with --name NAME.")
        for link in named_links(root, settings):
            if link.name.lower() == name.lower():
                raise UsageError(
                    f"{link.name} is already the name of {link.root}. "
                    f"Choose another with --name NAME, or run `memoryd unlink {link.name}` first."
                )
        set_user_key(_link_key(root, name, settings), short_path(target))
    return name


def remove_link(root: str, name: str) -> None:
    """End a link. The other workspace is left as it is."""
    if name == PERSONAL:
        raise UsageError(
            "Every workspace reads the personal one. "
            f"To end that, remove `personal` from {user_config_file()}."
        )
    root = memory_root(root)
    with editing() as settings:
        names = [link.name for link in named_links(root, settings)]
        if name not in names:
            known = ", ".join(names) or "none"
            raise UsageError(f"No link is named {name!r}. The links that can be ended here: {known}.")
        set_user_key(_link_key(root, name, settings), None)


def set_personal(root: str) -> None:
    """Make `root` the user's personal workspace."""
    with editing():
        set_user_key((PERSONAL,), short_path(root))


def _link_key(root: str, name: str, settings: Table) -> Key:
    path = workspace_key(root, settings, user_config_file()) or short_path(root)
    return ("workspace", path, LINKS_KEY, name)


def _require_workspace(folder: str) -> None:
    """Raise unless the folder is the root of a workspace whose config can be used."""
    if not os.path.isdir(folder):
        raise UsageError(f"{folder} is not a folder. Give the folder of another workspace.")
    if not is_workspace(folder):
        remedy = f"Run `memoryd -C {folder} init` first."
        if around := guess_root(folder):
            remedy = f"Link the workspace around it, {around}."
        raise UsageError(f"{folder} is not a workspace (no {CONFIG_NAME}, MEMORY.md or memory/). {remedy}")
    load_config(folder)
