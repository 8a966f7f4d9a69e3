"""Cursor gets hooks in its own format, the MCP server, and a rule file with the instructions."""

import os

from memoryd.api.protocol import Json
from memoryd.integrations.hosts.host import Host
from memoryd.integrations.hosts.patches.command import memoryd_command
from memoryd.integrations.hosts.patches.hooks import hook_command, hooks_note, update_event
from memoryd.integrations.hosts.patches.instruction_block import INSTRUCTIONS_NOTE, with_instructions
from memoryd.integrations.hosts.patches.json_file import json_patch
from memoryd.integrations.hosts.patches.mcp_server import server_patch, stdio_server
from memoryd.integrations.hosts.patches.patch import Patch
from memoryd.integrations.targets import Advice

_EVENTS = ("sessionStart", "beforeSubmitPrompt", "afterAgentResponse", "preCompact", "sessionEnd")
_RULE_FRONTMATTER = "---\ndescription: How to use this project's memory\nalwaysApply: true\n---\n"


def _hooks_patch(root: str | None, file: str) -> Patch:
    command = hook_command(root, "cursor")

    def edit(config: Json, connecting: bool) -> None:
        for event in _EVENTS:
            update_event(config, event, {"command": command}, connecting)
        if connecting:
            config.setdefault("version", 1)
        elif config == {"version": 1}:  # nothing of the user's is left, so the file can go
            config.clear()

    return json_patch(file, hooks_note(root), edit)


def _apply_rule(text: str, connecting: bool) -> str:
    """Keep the instructions in a rule file. The file is removed when only its frontmatter is left."""
    new = with_instructions(text or _RULE_FRONTMATTER, "cursor", connecting)
    if new == _RULE_FRONTMATTER:
        return ""
    return new


def _server_patch(root: str | None, file: str) -> Patch:
    command = memoryd_command(root)
    # Cursor does not start an MCP server in the project's folder.
    if not root:
        # `-C` would make a workspace of any folder that is opened. From inside it, memoryd looks for one.
        command = ["sh", "-c", 'cd "$0" 2>/dev/null; exec "$@"', "${workspaceFolder}", *command]
    elif "-C" not in command:
        command += ["-C", "${workspaceFolder}"]
    return server_patch(root, file, "mcpServers", stdio_server(command))


def _patches(root: str) -> list[Patch]:
    return [
        _hooks_patch(root, ".cursor/hooks.json"),
        _server_patch(root, ".cursor/mcp.json"),
        Patch(".cursor/rules/memoryd.mdc", _apply_rule, INSTRUCTIONS_NOTE),
    ]


def _user_patches() -> list[Patch]:
    """Cursor keeps a user's rules in no file, so only the MCP server gives the instructions."""
    folder = os.path.expanduser("~/.cursor")
    return [_hooks_patch(None, f"{folder}/hooks.json"), _server_patch(None, f"{folder}/mcp.json")]


def _advice(_root: str | None) -> list[Advice]:
    return [
        Advice("These settings follow Cursor's documentation. They have not been tried in Cursor itself.")
    ]


CURSOR = Host(
    _patches,
    programs=("cursor", "cursor-agent"),
    markers=(".cursor", "~/.cursor"),
    user_patches=_user_patches,
    advice=_advice,
)
