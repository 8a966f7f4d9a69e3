"""OpenCode gets the MCP server, and instructions in AGENTS.md."""

from memoryd.integrations.hosts.host import Host
from memoryd.integrations.hosts.patches.command import memoryd_command
from memoryd.integrations.hosts.patches.instruction_block import instructions_patch
from memoryd.integrations.hosts.patches.mcp_server import server_patch
from memoryd.integrations.hosts.patches.patch import Patch


def _patches(root: str) -> list[Patch]:
    server = {"type": "local", "command": [*memoryd_command(root), "mcp"]}
    return [
        server_patch(root, "opencode.json", "mcp", server, variables_key="environment"),
        instructions_patch("AGENTS.md", "opencode"),
    ]


OPENCODE = Host(
    _patches, programs=("opencode",), markers=("opencode.json", "opencode.jsonc", "~/.config/opencode")
)
