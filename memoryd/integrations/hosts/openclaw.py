"""OpenClaw gets a plugin in its memory slot, and instructions in AGENTS.md.

The plugin is copied beside OpenClaw's config file, so that its path survives a reinstall of memoryd.
It serves the workspace that was connected, or with `--user` the one around each agent's own folder.
"""

import json
import os
from functools import partial

from memoryd.api.protocol import Json
from memoryd.integrations.changes import read
from memoryd.integrations.hosts.host import Host
from memoryd.integrations.hosts.patches.instruction_block import instructions_patch
from memoryd.integrations.hosts.patches.json_comments import keeping_comments, plain_json
from memoryd.integrations.hosts.patches.json_file import (
    as_list,
    json_patch,
    set_at,
    update_at,
    value_at,
    with_item,
)
from memoryd.integrations.hosts.patches.memory_slot import unless_taken
from memoryd.integrations.hosts.patches.patch import Patch
from memoryd.integrations.hosts.patches.plugin_file import plugin_command, plugin_file_patch
from memoryd.system.paths import State, relocation_variables

_PLUGIN_FILES = (
    "package.json",
    "openclaw.plugin.json",
    "index.js",
    "commands.js",
    "conversations.js",
    "daemon.js",
    "own_memory.js",
    "tools.js",
)

# These are paths of keys in OpenClaw's config.
_LOAD_PATHS = ("plugins", "load", "paths")
_ALLOW_LIST = ("plugins", "allow")
_MEMORY_SLOT = ("plugins", "slots", "memory")
_OUR_ENTRY = ("plugins", "entries", "memoryd")


def _config_file() -> str:
    """Return the path of OpenClaw's config file, which three variables can move."""
    home = os.environ.get("OPENCLAW_HOME") or "~"
    folder = os.environ.get("OPENCLAW_STATE_DIR") or os.path.join(home, ".openclaw")
    file = os.environ.get("OPENCLAW_CONFIG_PATH") or f"{folder}/openclaw.json"
    return os.path.abspath(os.path.expanduser(file))


def _edit_config(root: str | None, plugin_folder: str, config: Json, connecting: bool) -> None:
    """Give the memory slot to our plugin, or give it back to the plugin that had it before."""
    previous_slot = value_at(config, *_MEMORY_SLOT)
    if previous_slot == "memoryd":
        previous_slot = value_at(config, *_OUR_ENTRY, "config", "previousSlot")

    def update_allow_list(allowed: object) -> object:
        # An allow list must name our plugin. Without a list every plugin is allowed, so none is created.
        if not allowed:
            return allowed
        return with_item(allowed, "memoryd", connecting)

    update_at(config, _LOAD_PATHS, partial(with_item, item=plugin_folder, connecting=connecting))
    update_at(config, _ALLOW_LIST, update_allow_list)
    if connecting:
        set_at(config, _MEMORY_SLOT, "memoryd")
        set_at(config, (*_OUR_ENTRY, "enabled"), True)
        # Without this, OpenClaw tells a plugin of no prompt and no reply.
        set_at(config, (*_OUR_ENTRY, "hooks", "allowConversationAccess"), True)
        set_at(config, (*_OUR_ENTRY, "config"), _plugin_settings(root, previous_slot))
    else:
        set_at(config, _MEMORY_SLOT, previous_slot)
        set_at(config, _OUR_ENTRY, None)


def _plugin_settings(root: str | None, previous_slot: object) -> dict[str, object]:
    """Return the settings that openclaw.plugin.json declares, without the empty ones."""
    settings = {
        "socket": root and State(root).socket,
        "command": plugin_command(root),
        "env": relocation_variables(),
        "previousSlot": previous_slot,
    }
    return {name: value for name, value in settings.items() if value}


def _served_root(config_file: str, default: str | None) -> str | None:
    """Return the workspace that the plugin is set up for, None for `--user`, or else `default`."""
    text = read(config_file) or ""
    try:
        config = json.loads(plain_json(text.removeprefix("\ufeff")))
        command = as_list(value_at(config, *_OUR_ENTRY, "config", "command"))
    except (ValueError, RecursionError):
        return default
    if not command:
        return default
    if command[-2:-1] == ["-C"]:
        return str(command[-1])
    return None


def _slot_patches(root: str | None = None) -> list[Patch]:
    config_file = _config_file()
    plugin_folder = os.path.join(os.path.dirname(config_file), "memoryd-plugin")
    patches = [
        plugin_file_patch(f"{plugin_folder}/{name}", f"openclaw_plugin/{name}") for name in _PLUGIN_FILES
    ]
    note = "takes the memory slot, and lets the plugin read conversations; restart OpenClaw's gateway"
    edit = partial(_edit_config, root, plugin_folder)
    patches.append(keeping_comments(json_patch(config_file, note, edit)))
    return unless_taken(patches, root, _served_root(config_file, default=root))


def _patches(root: str) -> list[Patch]:
    return [*_slot_patches(root), instructions_patch("AGENTS.md", "openclaw")]


OPENCLAW = Host(_patches, programs=("openclaw",), markers=("~/.openclaw",), user_patches=_slot_patches)
