"""Take a tool's arguments as models really send them."""

import contextlib
import json
from typing import Any

from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import Tool

from memoryd.api.protocol import Json


def clean_arguments(tool: Tool, arguments: Json) -> Json:
    """Drop each option that is empty or null, and make a list of a single string where a list is due.

    An unknown argument is refused. The SDK would drop it silently, so a misspelt filter would filter nothing.
    """
    known = tool.input_schema["properties"]
    if unknown := sorted(arguments.keys() - known):
        takes = ", ".join(known) or "none"
        raise ToolError(f"{tool.name} has no argument {unknown[0][:100]}. It takes {takes}.")
    required = tool.input_schema.get("required", ())
    cleaned = {}
    for name, value in arguments.items():
        if _takes_list(known[name]):
            value = _as_list(value)
        if name in required or not _is_empty(value):
            cleaned[name] = value
    return cleaned


def _is_empty(value: object) -> bool:
    return value in (None, "", [])


def _takes_list(schema: Json) -> bool:
    return any(option.get("type") == "array" for option in schema.get("anyOf", [schema]))


def _as_list(value: Any) -> Any:
    """Return a string or a list as a list without empty items. Validation refuses anything else."""
    if isinstance(value, str):
        text = value
        value = [text]
        with contextlib.suppress(ValueError, RecursionError):  # Some hosts send a list as a string of JSON.
            if isinstance(parsed := json.loads(text), list | None):
                value = parsed
    if isinstance(value, list):
        return [item for item in value if not _is_empty(item)]
    return value
