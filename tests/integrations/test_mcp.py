import asyncio
import os
import re
import sys

import pytest
from mcp import Client as McpClient
from mcp import StdioServerParameters

import memoryd


def over_mcp(space, talk, *options):
    async def session():
        arguments = ["-m", "memoryd", "-C", str(space.root), "mcp", *options]
        async with McpClient(
            StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
        ) as client:
            return await talk(client, {tool.name: tool for tool in (await client.list_tools()).tools})

    return asyncio.run(session())


def test_the_tools_work_and_outlive_a_restart(space):
    async def talk(client, tools):
        async def call(name, **arguments):
            return (await client.call_tool(name, arguments)).structured_content

        assert "memory/.abstract" in client.instructions
        assert {name for name, tool in tools.items() if not tool.annotations.read_only_hint} == {
            "memory_remember",
            "memory_save",
        }
        assert list(tools["memory_get"].input_schema["properties"]) == ["path", "from", "lines"]
        assert (await call("memory_get", path="MEMORY.md", **{"from": 2}))["text"] == "two"
        assert "two" in (await call("memory_load", budget=100))["text"]
        written = await call("memory_remember", text="倒计时以服务器为准")
        space.run("stop")
        assert (await call("memory_search", query="倒计时", maxResults=1))["results"][0]["path"] == written[
            "path"
        ]
        space.write({"b.md": "kiwi"})
        assert (await call("memory_save"))["added"] == 1
        assert "b.md" in (await call("memory_map"))["text"]
        assert (await call("memory_related", paths=["b.md"]))["results"] == []
        refused = await client.call_tool("memory_remember", {"text": "x", "priority": "P0"})
        assert (refused.is_error, "verifiable" in refused.content[0].text) == (True, True)

    over_mcp(space.write({"MEMORY.md": "one\ntwo\n"}), talk)


def test_a_search_takes_every_filter_and_no_tool_ignores_an_argument(space):
    async def talk(client, tools):
        space.write({"memory/bob/2026-06-07.md": "kiwi of Bob"})
        given = {"query": "kiwi", "user": "bob", "fresh": True, "layer": "L2", "mode": "keyword"}
        found = (await client.call_tool("memory_search", given)).structured_content
        assert [hit["path"] for hit in found["results"]] == ["memory/bob/2026-06-07.md"]
        for name in tools:
            refused = await client.call_tool(name, {"usr": "bob"})
            assert (refused.is_error, f"{name} has no argument usr." in refused.content[0].text) == (
                True,
                True,
            )

    space.write({"memory/alice/2026-06-07.md": "kiwi"}).call("save")
    over_mcp(space, talk)


def test_read_only_has_no_tool_that_writes(space):
    async def talk(client, tools):
        assert all(tool.annotations.read_only_hint for tool in tools.values())
        assert (await client.call_tool("memory_remember", {"text": "x"})).is_error
        assert (await client.call_tool("memory_search", {"query": "x", "fresh": True})).is_error

    over_mcp(space, talk, "--read-only")
    assert space.tree() == {}


def test_the_python_client(space):
    client = memoryd.Client(space.write({"a.md": "one\nkiwi\n"}).root)
    with client.conversation() as name:
        assert client.status()["conversations"] == [name]
        client.remember("mango", files=["a.py"])
        assert client.search("kiwi mango", max_results=1, path="a.md")["results"][0]["endLine"] == 2
    assert client.get("a.md", from_=2)["text"] == "kiwi"
    assert client.status()["gate"] == "closed"
    with pytest.raises(memoryd.UsageError, match="maxResults"):
        client.search("x", max_results=0)


def test_the_python_client_has_every_public_method_of_the_socket(space):
    client = memoryd.Client(space.root)
    with pytest.raises(memoryd.MemorydError) as error:
        client.call("zzzzzzzz")
    methods = re.findall(r"[\w-]+", str(error.value).partition("are: ")[2])
    assert len(methods) > 15
    assert [method for method in methods if not hasattr(client, method.replace("-", "_"))] == ["inspect"]
