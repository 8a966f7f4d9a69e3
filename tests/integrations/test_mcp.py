"""`memoryd mcp` serves its tools to a real MCP client."""

import asyncio
import os
import sys

from mcp import Client as McpClient
from mcp import StdioServerParameters


def over_mcp(space, talk, *options):
    """Start `memoryd mcp`, and await `talk` with a client and the server's tools by name."""
    arguments = ["-m", "memoryd", "-C", str(space.root), "mcp", *options]
    server = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))

    async def session():
        async with McpClient(server) as client:
            listing = await client.list_tools()
            return await talk(client, {tool.name: tool for tool in listing.tools})

    return asyncio.run(session())


def test_the_tools_work_and_outlive_a_restart(space):
    async def talk(client, tools):
        async def call(name, **arguments):
            return (await client.call_tool(name, arguments)).structured_content

        assert "memory/.abstract" in client.instructions
        writing_tools = {name for name, tool in tools.items() if not tool.annotations.read_only_hint}
        assert writing_tools == {f"memory_{name}" for name in "remember save expire move review".split()}
        assert list(tools["memory_get"].input_schema["properties"]) == ["path", "from", "lines"]
        assert (await call("memory_get", path="MEMORY.md", **{"from": 2}))["text"] == "two"
        assert "two" in (await call("memory_load", budget=100))["text"]
        written = await call("memory_remember", text="倒计时以服务器为准")
        space.run("stop")
        found = await call("memory_search", query="倒计时", maxResults=1)
        assert found["results"][0]["path"] == written["path"]
        space.write({"b.md": "kiwi"})
        assert (await call("memory_save"))["added"] == 1
        assert "b.md" in (await call("memory_map"))["text"]
        assert (await call("memory_related", paths=["b.md"]))["results"] == []
        refused = await client.call_tool("memory_remember", {"text": "x", "priority": "P0"})
        assert refused.is_error
        assert "verifiable" in refused.content[0].text

    over_mcp(space.write({"MEMORY.md": "one\ntwo\n"}), talk)


def test_a_search_takes_every_filter_and_no_tool_ignores_an_argument(space):
    async def talk(client, tools):
        space.write({"memory/bob/2026-06-07.md": "kiwi of Bob"})
        given = {"query": "kiwi", "user": "bob", "fresh": True, "layer": "L2", "mode": "keyword"}
        found = (await client.call_tool("memory_search", given)).structured_content
        assert [hit["path"] for hit in found["results"]] == ["memory/bob/2026-06-07.md"]
        for name in tools:
            refused = await client.call_tool(name, {"usr": "bob"})
            assert refused.is_error
            assert f"{name} has no argument usr." in refused.content[0].text

    space.write({"memory/alice/2026-06-07.md": "kiwi"}).call("save")
    over_mcp(space, talk)


def test_an_agent_can_correct_and_tidy_the_memory_but_not_forget(space):
    async def talk(client, tools):
        async def call(name, **arguments):
            return (await client.call_tool(name, arguments)).structured_content

        assert "memory_forget" not in tools
        await call("memory_remember", text="Staging moved to us-east-2", replaces="eu-west-1")
        assert "eu-west-1" not in (await call("memory_load"))["text"]
        new, old = (await call("memory_search", query="staging", includeArchive=True))["results"]
        assert (new["path"], old["replacedBy"]) == ("MEMORY.md", "Staging moved to us-east-2")

        assert (await client.call_tool("memory_expire", {"address": "on Friday"})).is_error
        assert "Friday" in (await call("memory_expire", address="on Friday", force=True))["text"]
        await call("memory_move", address="MEMORY.md#Heron", to="memory/heron.md")
        assert (await call("memory_search", query="nests"))["results"][0]["path"] == "memory/heron.md"
        assert (await call("memory_review"))["findings"] == []

    core = "# Memory\n\n- Staging runs in eu-west-1\n- [P0] Never deploy on Friday\n\n## Heron\n\nIt nests here.\n"
    over_mcp(space.write({"MEMORY.md": core}), talk)


def test_read_only_has_no_tool_that_writes(space):
    async def talk(client, tools):
        assert all(tool.annotations.read_only_hint for tool in tools.values())
        assert (await client.call_tool("memory_remember", {"text": "x"})).is_error
        assert (await client.call_tool("memory_search", {"query": "x", "fresh": True})).is_error
        assert "read-only" in (await client.call_tool("memory_review", {"dismiss": "abc"})).content[0].text

    over_mcp(space, talk, "--read-only")
    assert space.tree() == {}
