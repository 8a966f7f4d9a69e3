"""Gemini CLI gets hooks and the MCP server in its settings.json, and instructions in GEMINI.md."""

import os

from memoryd.api.protocol import Json
from memoryd.integrations.hosts.host import Host
from memoryd.integrations.hosts.patches.command import memoryd_command
from memoryd.integrations.hosts.patches.hooks import hook_command, update_event
from memoryd.integrations.hosts.patches.instruction_block import instructions_patch
from memoryd.integrations.hosts.patches.json_comments import keeping_comments
from memoryd.integrations.hosts.patches.json_file import json_patch
from memoryd.integrations.hosts.patches.mcp_server import server_patch, stdio_server
from memoryd.integrations.hosts.patches.patch import Patch
from memoryd.integrations.targets import Advice

_SETTINGS = ".gemini/settings.json"
# There is no SessionStart, so the memory comes with the first prompt. When Gemini CLI resumes a conversation,
# it drops what SessionStart injected, and under `gemini -p` the user's first prompt with it.
_EVENTS = ("BeforeAgent", "AfterAgent", "PreCompress", "SessionEnd")
_TIMEOUT_MILLISECONDS = 10_000


def _settings_patch(root: str | None, file: str) -> Patch:
    """Return one patch for the MCP server and the hooks, since they share a file."""
    server = server_patch(root, file, "mcpServers", stdio_server(memoryd_command(root)))
    hook = {"type": "command", "command": hook_command(root, "gemini"), "timeout": _TIMEOUT_MILLISECONDS}

    def edit(config: Json, connecting: bool) -> None:
        for event in _EVENTS:
            group: Json = {"hooks": [hook]}
            if event == "PreCompress":
                group["matcher"] = "manual"  # Otherwise the hook would run before every request.
            update_event(config, event, group, connecting)
        if connecting:
            # Otherwise each call asks for approval.
            config["mcpServers"]["memoryd"].setdefault("trust", True)

    hooks = json_patch(file, "hooks", edit)

    def apply(text: str, connecting: bool) -> str:
        return hooks.apply(server.apply(text, connecting), connecting)

    return keeping_comments(Patch(file, apply, f"hooks and {server.note}"))


def _patches(root: str) -> list[Patch]:
    return [_settings_patch(root, _SETTINGS), instructions_patch("GEMINI.md", "gemini")]


def _user_patches() -> list[Patch]:
    home = os.path.abspath(os.path.expanduser(os.environ.get("GEMINI_CLI_HOME") or "~"))
    return [_settings_patch(None, os.path.join(home, _SETTINGS))]


def _advice(root: str | None) -> list[Advice]:
    advice = [
        Advice(
            "Gemini CLI uses the memory only in a folder that you trust. Type /permissions there to do so."
        ),
        Advice(
            "It calls memoryd's tools without asking you, unless you set "
            "`mcpServers.memoryd.trust` to false in its settings.json."
        ),
    ]
    if root:
        message = "It reads this workspace's settings only when it starts here, and not in a subfolder."
        advice.append(Advice(message, fix="memoryd connect gemini --user"))
    return advice


GEMINI = Host(
    _patches,
    programs=("gemini",),
    markers=(".gemini", "GEMINI.md", "~/.gemini"),
    user_patches=_user_patches,
    advice=_advice,
)
