"""`memoryd mcp` serves its tools to a real MCP client."""

import asyncio
import contextlib
import itertools
import json
import os
import subprocess
import sys

from mcp import Client as McpClient
from mcp import StdioServerParameters
from mcp.types import Implementation

from memoryd.text.terms import count_tokens

from support import MEMORYD


def over_mcp(space, talk, *options, **client_options):
    """Start `memoryd mcp`, and await `talk` with a client and the server's tools by name."""
    arguments = ["-m", "memoryd", "-C", str(space.root), "mcp", *options]
    server = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))

    async def session():
        async with McpClient(server, **client_options) as client:
            listing = await client.list_tools()
            return await talk(client, {tool.name: tool for tool in listing.tools})

    return asyncio.run(session())


@contextlib.contextmanager
def by_handshake(name, *options, cwd):
    """Start `memoryd mcp` as hosts do, with `initialize`. Yield its answer, and a function that asks."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    ids = itertools.count()
    with subprocess.Popen([*MEMORYD, "mcp", *options], cwd=cwd, **pipes) as server:

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0"} | message), file=server.stdin, flush=True)

        def ask(method, **params):
            send(id=next(ids), method=method, params=params)
            return json.loads(server.stdout.readline())["result"]

        client = {"name": name, "version": "1"}
        greeting = ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        send(method="notifications/initialized")
        yield greeting, ask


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


def test_every_tool_takes_an_empty_option_as_absent_and_one_string_as_a_list(space):
    async def talk(client, tools):
        async def call(name, **arguments):
            answer = await client.call_tool(name, arguments)
            assert not answer.is_error, answer.content
            return answer.structured_content

        for number, empty in enumerate(("", None)):
            required = {
                "memory_search": {"query": "kiwi"},
                "memory_get": {"path": "MEMORY.md"},
                "memory_related": {"paths": "MEMORY.md"},
                "memory_remember": {"text": f"Note {number}"},
                "memory_expire": {"address": f"mango {number}"},
                "memory_move": {"address": f"MEMORY.md#Heron {number}"},
            }
            for name, tool in tools.items():
                options = dict.fromkeys(tool.input_schema["properties"], empty)
                await call(name, **options | required.get(name, {}))
        for paths in ("[id].md", '["[id].md"]', ["[id].md", ""]):
            assert (await call("memory_related", paths=paths))["paths"] == ["[id].md"]
        written = await call("memory_remember", text="Locked", files="src/lock.py")
        assert "src/lock.py" in space.read(written["path"])
        for text in ("", None):
            assert (await client.call_tool("memory_remember", {"text": text})).is_error

    core = "- kiwi\n- mango 0\n- mango 1\n\n## Heron 0\n\nIt nests.\n\n## Heron 1\n\nIt flies.\n"
    over_mcp(space.write({"MEMORY.md": core, "[id].md": "plum"}), talk)


def test_codex_and_hermes_get_a_result_as_text_alone_and_codex_gets_brief_instructions(space):
    space.write({"MEMORY.md": "kiwi\n"})
    for name, options, is_brief in (("codex-mcp-client", [], True), ("mcp", ["--client", "hermes"], False)):
        with by_handshake(name, *options, cwd=space.root) as (greeting, ask):
            assert (count_tokens(greeting["instructions"]) < 20) == is_brief
            assert not any("outputSchema" in tool for tool in ask("tools/list")["tools"])
            answer = ask("tools/call", name="memory_get", arguments={"path": "MEMORY.md"})
            assert "structuredContent" not in answer
            assert json.loads(answer["content"][0]["text"])["text"] == "kiwi"

    async def talk(client, tools):
        assert count_tokens(client.instructions) < 20
        assert (await client.call_tool("memory_load", {})).structured_content is None

    over_mcp(space, talk, client_info=Implementation(name="Codex", version="1"))


def test_outside_a_workspace_the_tools_say_so_until_there_is_one(space, home, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bare")
    with by_handshake("claude-code", cwd=folder) as (_, ask):
        tools = ask("tools/list")["tools"]
        definitions = [[tool["name"], tool["description"], tool["inputSchema"]] for tool in tools]
        assert count_tokens(json.dumps(definitions, separators=(",", ":"))) < 1700

        refused = ask("tools/call", name="memory_remember", arguments={"text": "kiwi"})
        assert refused["isError"]
        assert "init --personal" in refused["content"][0]["text"]

        (home / "config.toml").write_text(f'personal = "{space.root}"')
        answer = ask("tools/call", name="memory_remember", arguments={"text": "kiwi"})
        assert json.loads(answer["content"][0]["text"]) == answer["structuredContent"]
        assert "kiwi" in space.read(answer["structuredContent"]["path"])
    assert not any(folder.iterdir())
