"""A write goes to the workspace that it names, and leaves nothing in the one that it was sent from."""

import asyncio
import os
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from mcp import Client as McpClient
from mcp import StdioServerParameters

from memoryd import Client, MemorydError, UsageError

from support import PATIENT_LINKS


@pytest.fixture
def code(make_space, personal):
    code = make_space("code").write({"MEMORY.md": "# Code\n\n- The build uses make\n"}).commit()
    code.serve(PATIENT_LINKS)
    return code


def test_writes_to_the_personal_workspace_leave_the_project_untouched(code, personal):
    personal.write({"MEMORY.md": personal.read("MEMORY.md") + "\n## Garden\n\nQuinces grow by the wall.\n"})
    before = code.tree(), code.history()
    client = Client(code.root)
    there = {"workspace": "personal"}

    written = code.json(
        "remember", "I plant quinces", "--cause", "quinces keep well", "--workspace", "personal"
    )
    assert written["workspace"] == "personal"
    assert written["path"].startswith(f"{personal.root}/memory/")
    assert personal.paths("plant")
    assert "quinces" in Path(client.digest(**there)["path"]).read_text()

    # The commands that a result suggests work from the project.
    said = code.run("expire", "oolong", "--workspace", "personal").stdout
    assert "oolong" in client.archive(**there)["items"][0]["firstLine"]
    assert client.archive()["items"] == []
    code.run(*shlex.split(said.split("`")[1])[1:])
    assert "oolong" in personal.read("MEMORY.md")
    moved = client.move(f"{personal.root}/MEMORY.md#Garden")
    assert "by the wall" in Path(moved["path"]).read_text()
    code.run(*shlex.split(moved["undo"])[1:])
    assert "by the wall" in personal.read("MEMORY.md")

    client.remember("I like quinces", replaces=f"{personal.root}/MEMORY.md:3")
    assert "kiwis" not in personal.read("MEMORY.md")
    assert client.review(**there)["workspace"] == "personal"
    assert all(path.startswith(f"{personal.root}/") for path in client.janitor(**there)["changedPaths"])
    code.run("save", "--commit")
    assert (code.tree(), code.history()) == before
    state = [file.read_bytes() for file in Path(code.state.folder).rglob("*") if file.is_file()]
    assert b"uinces" not in b"".join(state)

    code.run("forget", "oolong", "--yes", "--workspace", "personal")
    assert b"oolong" not in b"".join(personal.tree().values())
    assert code.tree() == before[0]


def test_a_wrong_destination_changes_nothing(code, personal, make_space, home):
    team = make_space("team").write({"MEMORY.md": "- team\n"})
    with open(home / "config.toml", "a") as config:
        config.write(f'workspace."{personal.root}".links.team = "{team.root}"\n')
    before = code.tree(), personal.tree(), team.tree()
    client = Client(code.root)
    with pytest.raises(UsageError, match="Use one of: personal"):
        client.remember("x", workspace="team")
    with pytest.raises(MemorydError, match="outside the workspace"):
        client.expire(f"{team.root}/MEMORY.md:1")
    with pytest.raises(MemorydError, match="outside the workspace"):
        client.expire(f"{team.root}/MEMORY.md:1", workspace="personal")
    with pytest.raises(UsageError, match="not in the workspace personal"):
        client.expire(f"{code.root}/MEMORY.md:3", workspace="personal")
    with pytest.raises(MemorydError, match="In the workspace personal"):
        client.expire("The build uses make", workspace="personal")
    with pytest.raises(MemorydError):
        client.expire("oolong")
    with pytest.raises(MemorydError):
        client.move(f"{personal.root}/MEMORY.md#Me", to=f"{code.root}/memory/me.md")
    assert (code.tree(), personal.tree(), team.tree()) == before

    personal.close()
    shutil.rmtree(personal.root)
    with pytest.raises(MemorydError, match="is missing"):
        client.remember("x", workspace="personal")
    assert not personal.root.exists()


def test_an_mcp_tool_writes_to_the_workspace_that_it_names(code, personal):
    arguments = ["-m", "memoryd", "-C", str(code.root), "mcp"]
    server = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))

    async def session():
        async with McpClient(server) as client:
            return await client.call_tool("memory_expire", {"address": "kiwis", "workspace": "personal"})

    result = asyncio.run(session())
    assert not result.is_error, result.content
    assert "kiwis" not in personal.read("MEMORY.md")
    assert code.git("status", "--porcelain") == ""
