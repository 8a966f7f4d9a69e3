"""The tools of `memoryd mcp`.

Each tool makes one call to the daemon on a new connection, so the agent does not notice a restart.
"""

import contextlib
from typing import Annotated, Any, Literal

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from memoryd.api.errors import MemorydError, describe
from memoryd.api.protocol import REASONS, ROLES
from memoryd.client.calls import call
from memoryd.system.paths import State, find_root, named_root

_READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
_WRITES = ToolAnnotations(
    read_only_hint=False, destructive_hint=False, idempotent_hint=True, open_world_hint=False
)
_CHANGES = ToolAnnotations(
    read_only_hint=False, destructive_hint=False, idempotent_hint=False, open_world_hint=False
)
_Workspace = Annotated[str | None, Field(description="personal, or a link's name")]
_BECAUSE = "Two or more that hold: " + "; ".join(f"{name} ({meaning})" for name, meaning in REASONS.items())


def add_tools(server: MCPServer[None], directory: str | None, read_only: bool) -> None:
    """Add the tools for the workspace that `directory` names, or else for the one around this folder."""
    tools = _Tools(directory, read_only)
    server.add_tool(tools.memory_search, annotations=_READS)
    server.add_tool(tools.memory_get, annotations=_READS)
    server.add_tool(tools.memory_load, annotations=_READS)
    server.add_tool(tools.memory_timeline, annotations=_READS)
    server.add_tool(tools.memory_related, annotations=_READS)
    server.add_tool(tools.memory_map, annotations=_READS)
    if read_only:
        server.add_tool(tools.memory_review, annotations=_READS)
    else:
        server.add_tool(tools.memory_review, annotations=_WRITES)  # it can dismiss a finding
        server.add_tool(tools.memory_remember, annotations=_WRITES)
        server.add_tool(tools.memory_save, annotations=_WRITES)
        server.add_tool(tools.memory_expire, annotations=_CHANGES)
        server.add_tool(tools.memory_move, annotations=_CHANGES)


def _without(field: str, result: dict[str, Any]) -> dict[str, Any]:
    """Drop a field. Some results say the same as text and as data, and both would cost the agent tokens."""
    return {name: value for name, value in result.items() if name != field}


class _Tools:
    """The MCP tools. Their parameters are spelled as on the socket, and agents read their docstrings."""

    def __init__(self, directory: str | None, read_only: bool) -> None:
        self._read_only = read_only
        self._root: str | None = None
        if named_root(directory):
            self._root = find_root(directory)
        with contextlib.suppress(MemorydError):  # With no workspace, each tool answers with this error.
            self._state()

    def _state(self) -> State:
        """Return the workspace's state. The personal workspace serves only until `init` makes one here.

        A workspace that was found is kept, or its notes could go to the personal one after a checkout.
        """
        if self._root is None:
            with contextlib.suppress(MemorydError):
                self._root = find_root(personal=False)
        return State(self._root or find_root())

    def _call(self, method: str, arguments: dict[str, Any]) -> dict[str, Any]:
        """Send the `locals()` of a tool below to the daemon."""
        params = {name.rstrip("_"): value for name, value in arguments.items() if name != "self"}
        try:
            return call(self._state(), method, params)
        except (MemorydError, OSError) as error:
            raise ToolError(describe(error)) from None

    def memory_search(
        self,
        query: str,
        maxResults: int = 5,
        minScore: float = 0,
        path: Annotated[str | None, Field(description="A folder or glob")] = None,
        since: Annotated[str | None, Field(description="2026-06-28, 2026-06 or 7d")] = None,
        until: str | None = None,
        role: Annotated[str | None, Field(description=", ".join(ROLES))] = None,
        includeArchive: bool = False,
        user: Annotated[str | None, Field(description="Only memory/USER/")] = None,
        layer: Annotated[
            Literal["L0", "L1", "L2"] | None, Field(description="Abstracts, distilled notes, or raw logs")
        ] = None,
        mode: Literal["auto", "keyword", "semantic"] = "auto",
        fresh: Annotated[bool, Field(description="Index what has changed first")] = False,
        sort: Literal["score", "date"] = "score",
        workspace: str | None = None,
        shared: bool = False,
        tag: str | None = None,
    ) -> dict[str, Any]:
        """Find passages in the notes, in any language. Two or three words work best. Follow `newer`."""
        if fresh and self._read_only:
            raise ToolError("fresh saves first, and this server is read-only. Search without it.")
        return self._call("search", locals())

    def memory_get(
        self,
        path: Annotated[str, Field(description="May end in :FROM-TO or #heading")],
        from_: Annotated[int | None, Field(validation_alias="from")] = None,
        lines: int | None = None,
    ) -> dict[str, Any]:
        """Read a part of a note."""
        return self._call("get", locals())

    def memory_load(
        self,
        question: str | None = None,
        budget: Annotated[int, Field(description="In tokens")] = 2000,
        shared: Annotated[bool, Field(description="Others can read this conversation")] = False,
        workspace: str | None = None,
    ) -> dict[str, Any]:
        """What to read first: permanent rules, session state, core memory and recent logs."""
        return self._call("load", locals())

    def memory_timeline(
        self,
        query: str | None = None,
        since: str | None = None,
        until: str | None = None,
        budget: int = 1500,
        workspace: str | None = None,
        shared: bool = False,
    ) -> dict[str, Any]:
        """What happened, day by day. Query a time ("last week"), a subject, or both."""
        return _without("entries", self._call("timeline", locals()))

    def memory_related(
        self,
        paths: list[str] | None = None,
        changed: Annotated[
            str | None, Field(description="A git ref: start from what differs from it")
        ] = None,
        maxResults: int = 10,
        workspace: str | None = None,
    ) -> dict[str, Any]:
        """The specs, decisions and tests to read before changing these files."""
        return _without("text", self._call("related", locals()))

    def memory_map(self, path: str = ".", depth: int = 3, budget: int = 1500) -> dict[str, Any]:
        """The tree of notes, with what each folder is for."""
        return _without("entries", self._call("map", locals()))

    def memory_remember(
        self,
        text: str,
        title: str | None = None,
        outcome: Literal["ok", "failed"] | None = None,
        cause: str | None = None,
        fix: str | None = None,
        files: list[str] | None = None,
        rule: Annotated[str | None, Field(description="The rule that this should change")] = None,
        next: str | None = None,
        priority: Annotated[
            Literal["P0", "P1", "P2"] | None,
            Field(description="Write to the core file: for ever, for months, or for weeks. Needs `because`."),
        ] = None,
        because: Annotated[list[str] | None, Field(description=_BECAUSE)] = None,
        lesson: Annotated[bool, Field(description="Write to the lessons")] = False,
        state: Annotated[bool, Field(description="Replace the session state")] = False,
        replaces: Annotated[str | None, Field(description="Some text of the item that this corrects")] = None,
        until: Annotated[str | None, Field(description="Its last day, as 2026-06-28")] = None,
        workspace: _Workspace = None,
    ) -> dict[str, Any]:
        """Write to today's log. It is searchable on return."""
        return self._call("remember", locals())

    def memory_expire(
        self,
        address: Annotated[str, Field(description="Some text of the item, or PATH#heading")],
        force: Annotated[bool, Field(description="Even if it is P0")] = False,
        workspace: _Workspace = None,
    ) -> dict[str, Any]:
        """Archive an item that is no longer true."""
        return self._call("expire", locals())

    def memory_move(
        self,
        address: Annotated[str, Field(description="PATH#heading")],
        to: str | None = None,
        workspace: _Workspace = None,
    ) -> dict[str, Any]:
        """Shrink the core file: move a section to a topic file, and leave an anchor."""
        return self._call("move", locals())

    def memory_review(
        self,
        dismiss: Annotated[str | None, Field(description="The id of a wrong finding")] = None,
        workspace: _Workspace = None,
    ) -> dict[str, Any]:
        """What to tidy: conflicts, duplicates and more, each with its fix."""
        if dismiss and self._read_only:
            raise ToolError("dismiss writes, and this server is read-only. Review without it.")
        return self._call("review", locals())

    def memory_save(self) -> dict[str, Any]:
        """Index the notes that have changed. It commits nothing."""
        return self._call("save", {})
