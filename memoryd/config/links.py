"""Say which other workspaces a workspace reads. Only the user's own config can name them."""

import os
import re
from dataclasses import dataclass

from memoryd.api.errors import ConfigError, UsageError
from memoryd.api.problems import edit_command
from memoryd.system.config_files import Table, folder_setting, overrides_for, read_table
from memoryd.system.paths import PERSONAL, is_within, user_config_file
from memoryd.system.worktrees import main_checkout

LINKS_KEY = "links"
MAIN = "main"  # what a git worktree calls its main checkout
HERE = "."  # what a workspace calls itself


@dataclass(frozen=True)
class Link:
    """Another workspace that this one reads. `root` is a real path, and the folder may be missing.

    `memory_only` is set on the link from a git worktree to its main checkout. Only the core files and
    `memory/` are read there, because the worktree has its own copy of the other notes.
    """

    name: str
    root: str
    memory_only: bool = False


def linked_workspaces(root: str) -> list[Link]:
    """Return the workspaces that `root` reads besides itself: its links, and then the personal one.

    A worktree that shares a memory reads its main checkout first, and has that checkout's links.
    The links of those workspaces are not followed. A bad user's config raises ConfigError.
    """
    return links_in(root, read_table(user_config_file()))


def linked_folders(root: str) -> frozenset[str]:
    """Return the linked workspaces that lie inside `root`, as `path/from/root/`."""
    inside = [link.root for link in linked_workspaces(root) if is_within(link.root, root)]
    return frozenset(os.path.relpath(folder, root) + "/" for folder in inside)


def links_in(root: str, user_table: Table) -> list[Link]:
    """Return the links of `root` according to the user's config, with each folder at most once."""
    personal = None
    if PERSONAL in user_table:
        personal = folder_setting(user_table[PERSONAL], PERSONAL, user_config_file())
    main = main_checkout(root)
    links = []
    # The personal workspace goes by that name alone, so that `--shared` can't read it under another.
    if main:
        links.append(Link(PERSONAL if main == personal else MAIN, main, memory_only=True))
    taken = {root, main, personal}
    for link in named_links(main or root, user_table):
        if link.root not in taken:
            taken.add(link.root)
            links.append(link)
    if personal and personal not in (root, main):
        links.append(Link(PERSONAL, personal))
    return links


def named_links(root: str, user_table: Table) -> list[Link]:
    """Return the links that the user's config lists for `root`."""
    file = user_config_file()
    table = overrides_for(root, user_table, file).get(LINKS_KEY, {})
    if not isinstance(table, dict):
        raise ConfigError(f'{file}: links must be a table of NAME = "PATH".', fix=edit_command(file))
    links = []
    for name, path in table.items():
        if fault := name_fault(name):
            raise ConfigError(f"{file}: {fault} Rename that link.", fix=edit_command(file))
        links.append(Link(name, folder_setting(path, f"links.{name}", file)))
    return links


def name_fault(name: str) -> str | None:
    """Return a sentence that says why a link can't have this name, or None if it can."""
    if name.lower() in (PERSONAL, MAIN):
        return f"The name {name} is reserved."
    if not re.fullmatch(r"\w[\w.-]{0,63}", name):
        return (
            f"{name!r} can't name a link: a name has up to 64 letters, digits, dots, dashes or underscores."
        )
    return None


def find_link(name: str, root: str) -> Link | None:
    """Return the link that `--workspace NAME` means in `root`, or None if it means `root` itself."""
    file = user_config_file()
    user_table = read_table(file)
    links = links_in(root, user_table)
    for link in links:
        if link.name == name or (link.memory_only and name == MAIN):
            return link
    if name == HERE or (name == PERSONAL and PERSONAL in user_table):
        return None
    if name == PERSONAL:
        raise UsageError("You have no personal workspace. Make one with `memoryd -C DIR init --personal`.")
    names = ", ".join([*(link.name for link in links), f"{HERE} (this one)"])
    raise UsageError(f"No workspace is named {name!r}. Use one of: {names}. `memoryd link PATH` adds one.")
