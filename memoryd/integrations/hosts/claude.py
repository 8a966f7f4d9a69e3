"""Claude Code gets hooks, the MCP server, and instructions in CLAUDE.md."""

import os

from memoryd.integrations.hosts.host import Host
from memoryd.integrations.hosts.patches.command import memoryd_command
from memoryd.integrations.hosts.patches.hooks import claude_style_hooks_patch
from memoryd.integrations.hosts.patches.instruction_block import instructions_patch
from memoryd.integrations.hosts.patches.mcp_server import server_patch, stdio_server
from memoryd.integrations.hosts.patches.patch import Patch


def _patches(root: str) -> list[Patch]:
    return [
        claude_style_hooks_patch(root, ".claude/settings.json", "claude"),
        server_patch(root, ".mcp.json", "mcpServers", stdio_server(memoryd_command(root))),
        instructions_patch("CLAUDE.md", "claude"),
    ]


def _user_patches() -> list[Patch]:
    moved = os.environ.get("CLAUDE_CONFIG_DIR")
    folder = os.path.abspath(os.path.expanduser(moved or "~/.claude"))
    state_file = os.path.abspath(os.path.expanduser(f"{moved or '~'}/.claude.json"))
    return [
        claude_style_hooks_patch(None, f"{folder}/settings.json", "claude"),
        server_patch(None, state_file, "mcpServers", stdio_server(memoryd_command(None))),
    ]


CLAUDE = Host(
    _patches, programs=("claude",), markers=(".claude", "CLAUDE.md", "~/.claude"), user_patches=_user_patches
)
