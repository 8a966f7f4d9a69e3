"""Codex gets hooks, the MCP server in its TOML config, and instructions in AGENTS.md."""

import json

from memoryd.integrations.hosts.host import Host
from memoryd.integrations.hosts.patches.command import memoryd_command
from memoryd.integrations.hosts.patches.hooks import claude_style_hooks_patch
from memoryd.integrations.hosts.patches.instruction_block import instructions_patch
from memoryd.integrations.hosts.patches.mcp_server import server_note, stdio_server
from memoryd.integrations.hosts.patches.patch import Patch
from memoryd.integrations.hosts.patches.toml_file import with_table
from memoryd.system.paths import relocation_variables


def _server_table(root: str) -> str:
    """Return the TOML table for the MCP server. JSON's strings and arrays are valid in TOML too."""
    settings: dict[str, object] = dict(stdio_server(memoryd_command(root)))
    for name, value in relocation_variables().items():
        settings[f"env.{name}"] = value
    lines = [f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in settings.items()]
    return "[mcp_servers.memoryd]\n" + "".join(lines)


def _patches(root: str) -> list[Patch]:
    def apply_server(text: str, connecting: bool) -> str:
        if connecting:
            return with_table(text, _server_table(root))
        return with_table(text, None)

    return [
        claude_style_hooks_patch(
            root, ".codex/hooks.json", "codex", "hooks; Codex will ask you to trust them"
        ),
        Patch(".codex/config.toml", apply_server, server_note(root)),
        instructions_patch("AGENTS.md", "codex"),
    ]


CODEX = Host(_patches, programs=("codex",), markers=(".codex", "~/.codex"))
