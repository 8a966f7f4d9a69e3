"""Hermes gets a memory provider that stands in for hooks, the MCP server, and instructions.

All its settings are the user's. So a connection serves one workspace everywhere, or with `--user` the
workspace around the folder in which Hermes runs.
"""

import json
from functools import partial
from typing import TypedDict

from memoryd.api.protocol import Json
from memoryd.integrations.changes import read
from memoryd.integrations.hosts.host import Host
from memoryd.integrations.hosts.instructions import READING, WRITING
from memoryd.integrations.hosts.patches import yaml_file
from memoryd.integrations.hosts.patches.json_file import value_at
from memoryd.integrations.hosts.patches.mcp_server import OUR_VARIABLES, stdio_server
from memoryd.integrations.hosts.patches.memory_slot import unless_taken
from memoryd.integrations.hosts.patches.patch import Patch, UneditableFileError
from memoryd.integrations.hosts.patches.plugin_file import plugin_command, plugin_file_patch
from memoryd.integrations.targets import Advice
from memoryd.system.host_homes import host_home
from memoryd.system.paths import relocation_variables

# These are paths of keys in Hermes's config.
_PROVIDER = ("memory", "provider")
_SERVER = ("mcp_servers", "memoryd")
_WAIT = ("mcp_discovery_timeout",)
_WAIT_SECONDS = 30  # Hermes goes on as soon as its servers answer. Its own limit is 1.5 s.


class _Settings(TypedDict):
    """What the provider reads, and what `disconnect` puts back. Hermes drops the comments in its config."""

    root: str | None
    command: list[str]
    env: dict[str, str]
    instructions: str
    previousProvider: object
    previousWait: object


def _hermes_home() -> str:
    return host_home("hermes")


def _stored_settings(file: str) -> Json:
    try:
        return dict(json.loads(read(file) or "{}"))
    except (ValueError, TypeError):
        return {}


def _settings(root: str | None, config_file: str, stored: Json) -> _Settings:
    try:
        config = yaml_file.parse(read(config_file) or "")
    except (UneditableFileError, RecursionError):  # the config's own patch reports it
        config = {}
    provider = value_at(config, *_PROVIDER)
    if provider == "memoryd":
        provider = stored.get("previousProvider")
    wait = value_at(config, *_WAIT)
    if wait == _WAIT_SECONDS and stored:
        wait = stored.get("previousWait")
    return {
        "root": root,
        "command": plugin_command(root),
        "env": relocation_variables(),
        "instructions": f"## memoryd\n\n{READING}{WRITING}",
        "previousProvider": provider,
        "previousWait": wait,
    }


def _edited_config(settings: _Settings, text: str, connecting: bool) -> str:
    config = yaml_file.parse(text)
    wait = value_at(config, *_WAIT)
    values: dict[yaml_file.Keys, object] = {}
    if connecting:
        values[_PROVIDER] = "memoryd"
        server = stdio_server(settings["command"])
        values[*_SERVER, "command"] = server["command"]
        values[*_SERVER, "args"] = [*server["args"], "--client", "hermes"]
        for name in OUR_VARIABLES:
            values[*_SERVER, "env", name] = settings["env"].get(name)
        if not isinstance(wait, int | float) or wait < _WAIT_SECONDS:
            values[_WAIT] = _WAIT_SECONDS
    elif value_at(config, *_PROVIDER) == "memoryd" or value_at(config, *_SERVER):
        values = {_PROVIDER: settings["previousProvider"], _SERVER: None, _WAIT: settings["previousWait"]}
    for keys, value in values.items():
        text = yaml_file.with_value(text, keys, value)
    return text


def _settings_text(settings: _Settings, _text: str, connecting: bool) -> str:
    if not connecting:
        return ""
    return json.dumps(settings, indent=2, default=str) + "\n"


def _patches(root: str | None = None) -> list[Patch]:
    config_file = f"{_hermes_home()}/config.yaml"
    folder = f"{_hermes_home()}/plugins/memoryd"
    stored = _stored_settings(f"{folder}/settings.json")
    settings = _settings(root, config_file, stored)
    patches = [
        Patch(
            config_file, partial(_edited_config, settings), "chooses the provider, and adds the MCP server"
        ),
        Patch(f"{folder}/settings.json", partial(_settings_text, settings), ""),
        plugin_file_patch(f"{folder}/__init__.py", "hermes_plugin/provider.py", "the memory provider"),
    ]
    return unless_taken(patches, root, stored.get("root", root))


def _advice(root: str | None) -> list[Advice]:
    advice = [Advice("Hermes keeps its own MEMORY.md and USER.md, and reads them beside this memory.")]
    if root:
        message = (
            "Hermes uses this workspace in every folder. With --user, it uses the one around its folder."
        )
        advice.append(Advice(message))
    return advice


HERMES = Host(_patches, programs=("hermes",), markers=("~/.hermes",), user_patches=_patches, advice=_advice)
