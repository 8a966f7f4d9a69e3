"""Cursor gets hooks in its own format, the MCP server, and a rule file with the instructions."""

from memoryd.api.protocol import Json
from memoryd.integrations.hosts.host import Host
from memoryd.integrations.hosts.patches.command import memoryd_command
from memoryd.integrations.hosts.patches.hooks import hook_command, hooks_note, update_event
from memoryd.integrations.hosts.patches.instruction_block import INSTRUCTIONS_NOTE, with_instructions
from memoryd.integrations.hosts.patches.json_file import json_patch
from memoryd.integrations.hosts.patches.mcp_server import server_patch, stdio_server
from memoryd.integrations.hosts.patches.patch import Patch

_EVENTS = ("sessionStart", "beforeSubmitPrompt", "afterAgentResponse", "preCompact", "sessionEnd")
_RULE_FRONTMATTER = "---\ndescription: How to use this project's memory\nalwaysApply: true\n---\n"


def _hooks_patch(root: str) -> Patch:
    command = hook_command(root, "cursor")

    def edit(config: Json, connecting: bool) -> None:
        for event in _EVENTS:
            update_event(config, event, {"command": command}, connecting)
        if connecting:
            config.setdefault("version", 1)
        elif config == {"version": 1}:  # nothing of the user's is left, so the file can go
            config.clear()

    return json_patch(".cursor/hooks.json", hooks_note(root), edit)


def _apply_rule(text: str, connecting: bool) -> str:
    """Keep the instructions in a rule file. The file is removed when only its frontmatter is left."""
    new = with_instructions(text or _RULE_FRONTMATTER, "cursor", connecting)
    if new == _RULE_FRONTMATTER:
        return ""
    return new


def _patches(root: str) -> list[Patch]:
    command = memoryd_command(root)
    if "-C" not in command:
        # Cursor does not start an MCP server in the project's folder.
        command += ["-C", "${workspaceFolder}"]
    return [
        _hooks_patch(root),
        server_patch(root, ".cursor/mcp.json", "mcpServers", stdio_server(command)),
        Patch(".cursor/rules/memoryd.mdc", _apply_rule, INSTRUCTIONS_NOTE),
    ]


CURSOR = Host(_patches, programs=("cursor", "cursor-agent"), markers=(".cursor", "~/.cursor"))
