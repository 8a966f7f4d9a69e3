"""OpenCode gets the MCP server, a plugin that stands in for hooks, and instructions in AGENTS.md."""

import os
from pathlib import Path

from memoryd.api.protocol import Json
from memoryd.integrations.hosts.host import Host
from memoryd.integrations.hosts.patches.command import memoryd_command, with_sharing_warning
from memoryd.integrations.hosts.patches.instruction_block import instructions_patch
from memoryd.integrations.hosts.patches.json_comments import keeping_comments
from memoryd.integrations.hosts.patches.json_file import json_patch
from memoryd.integrations.hosts.patches.mcp_server import server_patch
from memoryd.integrations.hosts.patches.patch import Patch
from memoryd.integrations.hosts.patches.plugin_file import plugin_file_patch

_PLUGIN = "plugins/memoryd.js"
_SCHEMA = "https://opencode.ai/config.json"
# OpenCode adds a `$schema` to any config that has none. So `connect` adds it first, with an empty fragment.
# That names the same schema, and tells `disconnect` that the line is not the user's.
_OUR_SCHEMA = f"{_SCHEMA}#"
# OpenCode writes a .gitignore with these lines into each of its folders.
_OPENCODE_IGNORES = frozenset({"node_modules", "package.json", "package-lock.json", "bun.lock", ".gitignore"})


def _edit_schema(config: Json, connecting: bool) -> None:
    if connecting:
        config.setdefault("$schema", _OUR_SCHEMA)
    # After 0.1, which wrote no `$schema`, OpenCode's is all that is left of a file that `connect` made.
    elif config.get("$schema") == _OUR_SCHEMA or config == {"$schema": _SCHEMA}:
        del config["$schema"]


def _config_patch(root: str | None, file: str) -> Patch:
    entry = {"type": "local", "command": [*memoryd_command(root), "mcp"]}
    server = server_patch(root, file, "mcp", entry, variables_key="environment")
    schema = json_patch(file, "", _edit_schema)

    def apply(text: str, connecting: bool) -> str:
        if connecting:
            return server.apply(schema.apply(text, connecting), connecting)
        without_server = server.apply(text, connecting)
        if without_server == text:
            return text
        return schema.apply(without_server, connecting)

    return keeping_comments(server._replace(apply=apply))


def _plugin_patch(root: str | None, folder: str) -> Patch:
    note = with_sharing_warning("a plugin for the gate, injection and capture", root, {})
    return plugin_file_patch(f"{folder}/{_PLUGIN}", "opencode_plugin/memoryd.js", note, memoryd_command(root))


def _gitignore_patch(root: str) -> Patch:
    """Return a patch that removes OpenCode's own .gitignore from a folder that has only our plugin."""
    folder = Path(root, ".opencode")

    def apply(text: str, connecting: bool) -> str:
        if connecting or not text or not _OPENCODE_IGNORES.issuperset(text.split()):
            return text
        names = {path.name for pattern in ("*", "plugins/*") for path in folder.glob(pattern)}
        if names == {".gitignore", *_PLUGIN.split("/")}:
            return ""
        return text

    return Patch(".opencode/.gitignore", apply, "")


def _patches(root: str) -> list[Patch]:
    return [
        _config_patch(root, "opencode.json"),
        _gitignore_patch(root),
        _plugin_patch(root, ".opencode"),
        instructions_patch("AGENTS.md", "opencode"),
    ]


def _user_patches() -> list[Patch]:
    """OpenCode shows the model the server's instructions, so the user's AGENTS.md needs none."""
    config_home = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    folder = os.path.abspath(os.path.join(config_home, "opencode"))
    return [_config_patch(None, f"{folder}/opencode.json"), _plugin_patch(None, folder)]


OPENCODE = Host(
    _patches,
    programs=("opencode",),
    markers=("opencode.json", "opencode.jsonc", ".opencode", "~/.config/opencode"),
    user_patches=_user_patches,
)
