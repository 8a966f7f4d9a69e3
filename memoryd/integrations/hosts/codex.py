"""Codex gets hooks, the MCP server in its TOML config, and instructions in AGENTS.md."""

import json
import os
import tomllib

from memoryd.api.protocol import Json
from memoryd.integrations.hosts.codex_trust import trusts_hooks
from memoryd.integrations.hosts.host import Host
from memoryd.integrations.hosts.patches.command import memoryd_command
from memoryd.integrations.hosts.patches.hooks import hook_command, hooks_note, update_event
from memoryd.integrations.hosts.patches.instruction_block import instructions_patch
from memoryd.integrations.hosts.patches.json_file import json_patch
from memoryd.integrations.hosts.patches.mcp_server import server_note, stdio_server
from memoryd.integrations.hosts.patches.patch import Patch
from memoryd.integrations.hosts.patches.toml_file import with_table
from memoryd.integrations.targets import Advice
from memoryd.system.host_homes import host_home
from memoryd.system.paths import relocation_variables

# These are the seconds that each hook may take. For an end, Codex allows 1 by default, and 3 at most.
_HOOK_TIMEOUTS = {"SessionStart": 10, "UserPromptSubmit": 10, "Stop": 10, "PreCompact": 10, "SessionEnd": 3}
# Each of these is written unless the user has given it a value.
_SERVER_DEFAULTS: dict[str, object] = {
    "required": True,  # Otherwise Codex does not wait for the server, and goes on without the tools.
    "startup_timeout_sec": 30,
    "omit_tools_from": ["deferred"],  # Otherwise the model has to search for the tools first.
}


def _codex_home() -> str:
    return os.path.realpath(host_home("codex"))


def _server_table(settings: dict[str, object]) -> str:
    """Return the TOML table for the MCP server. JSON's strings and arrays are valid in TOML too."""
    lines = [f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in settings.items()]
    return "[mcp_servers.memoryd]\n" + "".join(lines)


def _with_server(text: str, root: str | None) -> str:
    settings: dict[str, object] = dict(stdio_server(memoryd_command(root)))
    for name, value in relocation_variables().items():
        settings[f"env.{name}"] = value
    present = tomllib.loads(with_table(text, _server_table(settings)))["mcp_servers"]["memoryd"]
    settings |= {key: value for key, value in _SERVER_DEFAULTS.items() if key not in present}
    return with_table(text, _server_table(settings))


def _settings_patches(root: str | None, folder: str) -> list[Patch]:
    def edit_hooks(config: Json, connecting: bool) -> None:
        command = hook_command(root, "codex")
        for event, timeout in _HOOK_TIMEOUTS.items():
            hook = {"type": "command", "command": command, "timeout": timeout}
            update_event(config, event, {"hooks": [hook]}, connecting)

    def apply_server(text: str, connecting: bool) -> str:
        if connecting:
            return _with_server(text, root)
        return with_table(text, None)

    return [
        json_patch(f"{folder}/hooks.json", hooks_note(root), edit_hooks),
        Patch(f"{folder}/config.toml", apply_server, server_note(root)),
    ]


def _patches(root: str) -> list[Patch]:
    return [*_settings_patches(root, ".codex"), instructions_patch("AGENTS.md", "codex")]


def _user_patches() -> list[Patch]:
    return _settings_patches(None, _codex_home())


def _advice(root: str | None) -> list[Advice]:
    folder = _codex_home()
    steps = "Start `codex`"
    if root:
        folder = f"{root}/.codex"
        steps = "Start `codex` in this workspace, trust the folder"
    if trusts_hooks(f"{_codex_home()}/config.toml", f"{folder}/hooks.json", hook_command(root, "codex")):
        return []
    message = (
        "Codex silently skips hooks that you have not trusted, so conversations start without the memory. "
        f"{steps}, type /hooks, and trust each hook in {folder}/hooks.json."
    )
    return [Advice(message, fix="codex", warning=True)]


CODEX = Host(
    _patches, programs=("codex",), markers=(".codex", "~/.codex"), user_patches=_user_patches, advice=_advice
)
