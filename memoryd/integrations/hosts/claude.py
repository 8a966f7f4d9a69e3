"""Claude Code gets hooks, the MCP server, and instructions in CLAUDE.md."""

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


CLAUDE = Host(_patches, programs=("claude",), markers=(".claude", "CLAUDE.md", "~/.claude"))
