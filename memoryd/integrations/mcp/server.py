"""Serve the tools on standard input and output, in the form that costs each client's model the least."""

from typing import Any

from mcp.server import CallNext, HandlerResult, MCPServer, ServerRequestContext
from mcp.types import CLIENT_INFO_META_KEY

from memoryd import __version__
from memoryd.api.protocol import Json
from memoryd.integrations.hosts.instructions import READING, WRITING
from memoryd.integrations.mcp.arguments import clean_arguments
from memoryd.integrations.mcp.tools import add_tools

# These hosts show the model both the text and the structured form of a result. Each is a part of a name.
_SHOW_BOTH_FORMS = ("codex", "hermes")
# Codex repeats the instructions with each tool. `connect` puts the full ones into its AGENTS.md.
_REPEAT_INSTRUCTIONS = ("codex",)
_BRIEF_INSTRUCTIONS = "Long-term memory. Write only when asked."


def serve(directory: str | None, read_only: bool, client: str | None) -> None:
    """Serve until the host closes the streams. `client` stands in for the name that the client gives."""
    instructions = READING
    if not read_only:
        instructions += WRITING
    server = _Server(
        "memoryd",
        version=__version__,
        instructions=instructions,
        log_level="WARNING",
        middleware=[_FitToClient(client)],
    )
    add_tools(server, directory, read_only)
    server.run("stdio")


class _Server(MCPServer[None]):
    """An MCP server that cleans a tool's arguments before the SDK validates them."""

    async def call_tool(self, name: str, arguments: dict[str, Any], *rest: Any, **options: Any) -> Any:
        for tool in await self.list_tools():
            if tool.name == name:
                arguments = clean_arguments(tool, arguments)
        return await super().call_tool(name, arguments, *rest, **options)


class _FitToClient:
    """Middleware that takes out of each answer what the client would show its model twice."""

    def __init__(self, client: str | None) -> None:
        self._client = client

    async def __call__(self, ctx: ServerRequestContext[Any, Any], call_next: CallNext) -> HandlerResult:
        self._client = self._client or _client_name(ctx)
        answer = await call_next(ctx)
        if not isinstance(answer, dict):
            return answer
        if "instructions" in answer and self._is_one_of(_REPEAT_INSTRUCTIONS):
            answer["instructions"] = _BRIEF_INSTRUCTIONS
        if self._is_one_of(_SHOW_BOTH_FORMS):
            # Text is the form that every client reads. A tool with an output schema must send the other.
            answer.pop("structuredContent", None)
            for tool in answer.get("tools", ()):
                tool.pop("outputSchema", None)
        return answer

    def _is_one_of(self, hosts: tuple[str, ...]) -> bool:
        return any(host in (self._client or "").lower() for host in hosts)


def _client_name(ctx: ServerRequestContext[Any, Any]) -> str | None:
    """Return the name in a request: in `initialize`, or, since the protocol of 2026, in any request."""
    params: Json = dict(ctx.params or {})
    for holder, key in ((params, "clientInfo"), (params.get("_meta"), CLIENT_INFO_META_KEY)):
        if isinstance(holder, dict) and isinstance(holder.get(key), dict):
            return str(holder[key].get("name"))
    return None
