"""Register `memoryd hook` for a host's events, in the "hooks" object of its JSON config file."""

import re
import shlex
from functools import partial
from typing import Any

from memoryd.api.protocol import Json
from memoryd.integrations.hosts.patches.command import memoryd_command, with_sharing_warning
from memoryd.integrations.hosts.patches.json_file import as_list, update_at
from memoryd.integrations.hosts.registry import HOSTS

_OUR_COMMAND = re.compile(rf"memoryd\b.{{0,4200}} hook (?:{'|'.join(HOSTS)})$")


def hook_command(root: str | None, host: str) -> str:
    """Return the shell command that the host runs for each event."""
    return shlex.join([*memoryd_command(root), "hook", host])


def hooks_note(root: str | None) -> str:
    """Return the note for a file that holds the hook command."""
    return with_sharing_warning("hooks", root, {})


def update_event(config: Json, event: str, entry: Json, connecting: bool) -> None:
    """Remove memoryd's hooks from the event. If `connecting`, leave `entry` as the only one."""
    ours = None
    if connecting:
        ours = entry
    update_at(config, ("hooks", event), partial(_with_entry, ours=ours))


def _with_entry(entries: object, ours: Json | None) -> list[Any]:
    """Return an event's entries without any hook of memoryd's but `ours`, which is added if it is missing.

    An entry is either a hook, or a group that lists hooks under the key "hooks".
    """
    kept = []
    for entry in as_list(entries):
        group = []
        if isinstance(entry, dict):
            group = as_list(entry.get("hooks"))
        user_hooks = [hook for hook in group if not _is_ours(hook)]
        if entry == ours:
            kept.append(entry)
            ours = None  # a second copy is dropped
        elif user_hooks == group and not _is_ours(entry):
            kept.append(entry)
        elif user_hooks:
            kept.append(entry | {"hooks": user_hooks})
    if ours:
        kept.append(ours)
    return kept


def _is_ours(hook: object) -> bool:
    return isinstance(hook, dict) and bool(_OUR_COMMAND.search(str(hook.get("command"))))
