"""OpenClaw gets a plugin in its memory slot, and instructions in AGENTS.md.

The plugin is copied beside OpenClaw's config file, so that its path survives a reinstall of memoryd.
"""

import json
import os
from functools import partial
from importlib import resources

from memoryd.api.protocol import Json
from memoryd.integrations.changes import read
from memoryd.integrations.hosts.host import Host
from memoryd.integrations.hosts.patches.instruction_block import instructions_patch
from memoryd.integrations.hosts.patches.json_file import as_list, json_patch, set_at, update_at
from memoryd.integrations.hosts.patches.patch import Patch
from memoryd.system.paths import State, own_command, relocation_variables

_PLUGIN_FILES = ("package.json", "openclaw.plugin.json", "index.js")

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


def _edit_config(root: str, plugin_folder: str, config: Json, connecting: bool) -> None:
    """Give the memory slot to our plugin, or give it back to the plugin that had it before."""
    previous_slot = _value_at(config, *_MEMORY_SLOT)
    if previous_slot == "memoryd":
        previous_slot = _value_at(config, *_OUR_ENTRY, "config", "previousSlot")

    def update_allow_list(allowed: object) -> object:
        # An allow list must name our plugin. Without a list every plugin is allowed, so none is created.
        if not allowed:
            return allowed
        return _updated_list("memoryd", connecting, allowed)

    update_at(config, _LOAD_PATHS, partial(_updated_list, plugin_folder, connecting))
    update_at(config, _ALLOW_LIST, update_allow_list)
    if connecting:
        set_at(config, _MEMORY_SLOT, "memoryd")
        set_at(config, _OUR_ENTRY, {"enabled": True, "config": _plugin_settings(root, previous_slot)})
    else:
        set_at(config, _MEMORY_SLOT, previous_slot)
        set_at(config, _OUR_ENTRY, None)


def _plugin_settings(root: str, previous_slot: object) -> dict[str, object]:
    """Return the settings that openclaw.plugin.json declares, without the empty ones."""
    settings = {
        "socket": State(root).socket,
        "command": own_command(root),
        "env": relocation_variables(),
        "previousSlot": previous_slot,
    }
    return {name: value for name, value in settings.items() if value}


def _value_at(value: object, *keys: str) -> object:
    """Follow the keys through nested objects. Return None if one is missing."""
    for key in keys:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def _updated_list(item: str, connecting: bool, value: object) -> list[object]:
    """Return the list `value` with `item` if `connecting`, and otherwise without it."""
    items = as_list(value)
    if not connecting:
        return [other for other in items if other != item]
    if item in items:
        return items
    return [*items, item]


def _plugin_file_patch(plugin_folder: str, name: str) -> Patch:
    """Return a patch that copies one of the plugin's files from this package, or removes the copy."""

    def apply(_text: str, connecting: bool) -> str:
        if not connecting:
            return ""
        return (resources.files(__package__) / "openclaw_plugin" / name).read_text(encoding="utf-8")

    return Patch(f"{plugin_folder}/{name}", apply, "")


def _serves_another_workspace(root: str, config_file: str) -> bool:
    """Return whether the plugin is set up for a different workspace that still exists."""
    text = read(config_file) or ""
    try:
        config = json.loads(text.removeprefix("\ufeff"))
        command = as_list(_value_at(config, *_OUR_ENTRY, "config", "command"))
    except ValueError:
        return False
    if not command:
        return False
    served_root = str(command[-1])  # the command ends with `-C ROOT`
    return served_root != root and os.path.isdir(served_root)


def _only_when_connecting(patch: Patch) -> Patch:
    """Return a copy of the patch that changes nothing on a disconnect."""

    def apply(text: str, connecting: bool) -> str:
        if connecting:
            return patch.apply(text, connecting)
        return text

    return patch._replace(apply=apply)


def _patches(root: str) -> list[Patch]:
    config_file = _config_file()
    plugin_folder = os.path.join(os.path.dirname(config_file), "memoryd-plugin")
    patches = [_plugin_file_patch(plugin_folder, name) for name in _PLUGIN_FILES]
    note = "takes the memory slot; restart OpenClaw's gateway"
    patches.append(json_patch(config_file, note, partial(_edit_config, root, plugin_folder)))
    if _serves_another_workspace(root, config_file):
        # There is only one slot, and a disconnect here must not take it from the workspace that has it.
        patches = [_only_when_connecting(patch) for patch in patches]
    return [*patches, instructions_patch("AGENTS.md", "openclaw")]


OPENCLAW = Host(_patches, programs=("openclaw",), markers=("~/.openclaw",))
