"""Find the main checkout whose memory a linked git worktree shares.

Git's files are read directly, because running git would slow every command in a worktree.
"""

import os

from memoryd.api.errors import ConfigError
from memoryd.system.config_files import Table, overrides_for, read_table
from memoryd.system.paths import CONFIG_NAME, guess_root, is_within, is_workspace, user_config_file, work_tree
from memoryd.system.spelling import real_path

_MAX_POINTER_BYTES = 8192


def main_checkout(root: str) -> str | None:
    """Return the workspace that holds the memory of `root`, if `root` is in a worktree that shares it.

    The main checkout's `worktrees.share` decides, so that all branches agree. A worktree can only opt out.
    """
    main = in_main_checkout(root)
    if main is None or not is_workspace(main):
        return None
    user_file = user_config_file()
    user_table = read_table(user_file)
    own_choice = _share(read_table(f"{root}/{CONFIG_NAME}"), overrides_for(root, user_table, user_file))
    if own_choice is False:
        return None
    try:
        main_table = read_table(f"{main}/{CONFIG_NAME}")
    except ConfigError:
        if own_choice:
            raise  # Carrying on would write to a memory that is thrown away with the worktree.
        return None
    if _share(user_table, main_table, overrides_for(main, user_table, user_file)) is True:
        return main
    return None


def memory_root(root: str) -> str:
    """Return the workspace that holds the memory of `root`, which is `root` itself unless it shares one."""
    return main_checkout(root) or root


def sharing_root(start: str) -> str | None:
    """Return the workspace around `start`, in a worktree that shares a memory but has no memoryd.toml."""
    counterpart = in_main_checkout(start)
    if counterpart is None:
        return None
    main = guess_root(counterpart)
    if main is None:
        return None
    root = os.path.normpath(os.path.join(start, os.path.relpath(main, counterpart)))
    if main_checkout(root) == main:
        return root
    return None


def worktrees_inside(root: str) -> frozenset[str]:
    """Return the linked worktrees of the repository at `root` that lie in it, as `path/from/root/`."""
    try:
        records = [entry.path for entry in os.scandir(f"{root}/.git/worktrees")]
    except OSError:
        return frozenset()
    tops = [os.path.dirname(_follow(f"{record}/gitdir") or "/") for record in records]
    return frozenset(top.removeprefix(f"{root}/") + "/" for top in tops if is_within(top, root))


def in_main_checkout(folder: str) -> str | None:
    """Return the path that a folder of a linked worktree has in the main checkout, or else None."""
    top = work_tree(folder)
    record = top and _follow(f"{top}/.git", "gitdir: ")
    if not top or not record:
        return None
    # An unpacked archive can bring a `.git` file that names any repository. Only git's own record counts.
    if _follow(f"{record}/gitdir") != f"{top}/.git" or not os.path.dirname(record).endswith(
        "/.git/worktrees"
    ):
        return None
    main_top = os.path.dirname(record).removesuffix("/.git/worktrees")
    return os.path.normpath(os.path.join(main_top, os.path.relpath(folder, top)))


def _follow(file: str, prefix: str = "") -> str | None:
    """Return the real path that one of git's pointer files names, or None if it is not such a file."""
    if not os.path.isfile(file):
        return None
    try:
        with open(file, "rb") as stream:
            text = os.fsdecode(stream.read(_MAX_POINTER_BYTES)).rstrip("\r\n")
    except OSError:
        return None
    if not text.startswith(prefix) or "\0" in text:
        return None
    return real_path(os.path.join(os.path.dirname(file), text.removeprefix(prefix)))


def _share(*tables: Table) -> object:
    """Return `worktrees.share` from the last of the tables that sets it. It has not been validated."""
    value = None
    for table in tables:
        if isinstance(table.get("worktrees"), dict):
            value = table["worktrees"].get("share", value)
    return value
