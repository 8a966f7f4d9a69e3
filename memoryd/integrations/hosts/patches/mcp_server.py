"""Register memoryd's MCP server in a host's JSON config file."""

from collections.abc import Mapping
from typing import TypedDict

from memoryd.api.protocol import Json
from memoryd.integrations.hosts.patches.command import with_sharing_warning
from memoryd.integrations.hosts.patches.json_file import json_patch, set_at, update_at
from memoryd.integrations.hosts.patches.patch import Patch
from memoryd.system.paths import relocation_variables

OUR_VARIABLES = ("MEMORYD_HOME", "XDG_STATE_HOME", "XDG_CONFIG_HOME")


class StdioServer(TypedDict):
    """Most hosts describe in this form an MCP server that they start and talk to over stdio."""

    command: str
    args: list[str]


def stdio_server(command: list[str]) -> StdioServer:
    """Return the entry that has a host run `command` with the subcommand `mcp`."""
    return {"command": command[0], "args": [*command[1:], "mcp"]}


def server_note(root: str | None) -> str:
    """Return the note for a file that names the MCP server."""
    return with_sharing_warning("the MCP server", root, relocation_variables())


def server_patch(
    root: str | None, file: str, servers_key: str, entry: Mapping[str, object], variables_key: str = "env"
) -> Patch:
    """Return a patch that keeps `entry` under `servers_key`, with the name "memoryd".

    Other settings and variables that the user put in that entry stay until it is removed.
    """
    keys = (servers_key, "memoryd")
    # A host starts an MCP server with few variables, and it must find the same daemon as the shell does.
    variables = relocation_variables()

    def with_our_settings(old: object) -> Json:
        return {**_as_object(old), **entry}

    def with_our_variables(old: object) -> Json:
        kept = {name: value for name, value in _as_object(old).items() if name not in OUR_VARIABLES}
        return kept | variables

    def edit(config: Json, connecting: bool) -> None:
        if connecting:
            update_at(config, keys, with_our_settings)
            update_at(config, (*keys, variables_key), with_our_variables)
        else:
            set_at(config, keys, None)

    return json_patch(file, server_note(root), edit)


def _as_object(value: object) -> Json:
    """Return the value if it is a JSON object, and otherwise an empty object."""
    if isinstance(value, dict):
        return value
    return {}
