"""Import the MCP SDK as cheaply as it allows. A host waits for this at the start of every conversation."""

import importlib

from pydantic import BaseModel


def import_sdk() -> None:
    """Import the SDK, and have pydantic build each of its models only when that is first used.

    The SDK defines hundreds of models, for three versions of the protocol, and a server uses a few of them.
    Its low-level server would save nothing, because the package `mcp` imports all of its parts.
    """
    BaseModel.model_config["defer_build"] = True
    try:
        importlib.import_module("mcp")
    finally:
        del BaseModel.model_config["defer_build"]
