"""Nothing outside the workspace is read or written, whatever a repository or a request holds."""

import asyncio
import errno
import json
import os
import re
import sys
from datetime import date

import pytest
from mcp import Client, StdioServerParameters

from memoryd.api.errors import MemorydError
from memoryd.cli.commands.connect import TARGETS

TODAY = date.today().isoformat()
EXPIRED = "- [P1|expire:2020-01-01] kiwi\n"
CANARY = f"# canary\n\n- [P0] kiwi canary\n- Cause: canary\n{EXPIRED}"
NOTES = f"a.md MEMORY.md SESSION-STATE.md {TODAY}.md .abstract alice/.abstract lessons.jsonl 2020-01/{'c' * 12}.md"
ADDRESSES = [
    "../outside/a.md",
    "{outside}/a.md",
    "docs/../../outside/a.md",
    "link.md",
    "out/a.md",
    "out",
    "..",
]
# For each method, the param that could be given a path.
ADDRESS_PARAMS = {
    "get": "path",
    "expire": "address",
    "map": "path",
    "forget": "target",
    "move": "address",
    "import": "host",
    "review": "dismiss",
    "graph": "path",
    "inspect": "path",
    "restore": "id",
    "related": "changed",
    "timeline": "query",
    "digest": "date",
    "conversation-start": "id",
    "conversation-end": "id",
}
WITHOUT_PATHS = {"save", "git-pull", "index", "signal", "janitor", "archive", "hook", "status", "stop"}
WITHOUT_PATHS |= {"linked-count", "linked-pending", "linked-save", "linked-timeline"}
BECAUSE = ("--because", "loss,reuse")
COMMANDS = [
    ("init",),
    ("init", "--team"),
    ("save",),
    ("search", "kiwi", "--include-archive"),
    ("search", "kiwi", "--layer", "L0"),
    ("load", "kiwi"),
    ("timeline",),
    ("map",),
    ("graph", "--json"),
    ("check",),
    ("janitor", "--dry-run", "--adopt"),
    ("janitor", "--suggest"),
    ("janitor", "--adopt", "--stamp"),
    ("archive",),
    ("restore", "c" * 12),
    ("remember", "mango", "--cause", "rain"),
    ("remember", "mango", "--lesson"),
    ("remember", "mango", "--state"),
    ("remember", "mango", "--priority", "P0", *BECAUSE),
    ("digest",),
    ("import", "claude", "--from", "."),
    ("forget", "mango", "--yes"),
]


def link(folder, links):
    """Make a symlink in the folder for each name and target."""
    for name, target in links.items():
        (folder.root / name).parent.mkdir(parents=True, exist_ok=True)
        (folder.root / name).symlink_to(target)


def entry(source):
    """Return the text of an archive entry that claims to come from `source`."""
    about = {"format": 1, "source": source, "headings": [], "expired": "2020-01-01"}
    return f"<!-- memoryd:archived {json.dumps(about)} -->\n{EXPIRED}"


@pytest.fixture
def addresses(space, outside):
    """Return each way to name the outside folder.

    The workspace gets an anchor, links and an archive entry for each of them.
    """
    outside.write(dict.fromkeys(NOTES.split(), CANARY)).watch()
    addresses = [address.format(outside=outside.root) for address in ADDRESSES]
    anchors = "".join(f"- word{n} → {a}\n- [x]({a}#y) [[{a}]] `{a}/*`\n" for n, a in enumerate(addresses))
    space.write({"MEMORY.md": f"---\nrelated: {json.dumps(addresses)}\n---\n{anchors}", "docs/a.md": "kiwi"})
    space.write({f"memory/archive/2020-01/{n:012}.md": entry(a) for n, a in enumerate(addresses)})
    link(space, {"link.md": outside.root / "a.md", "out": outside.root})
    return addresses


def reply(space, method, **params):
    """Return the result of a socket method as JSON text, or its error message."""
    try:
        return json.dumps(space.call(method, **params))
    except MemorydError as error:
        return str(error)


def assert_confined(outside, output):
    """Check that the outside folder was not touched, and that the output shows none of its text."""
    assert outside.WORD not in output
    assert "hit a bug" not in output
    assert outside.touched() == []


def test_no_address_leads_outside_by_a_method_or_a_command(space, outside, addresses, shown):
    output = shown("check") + shown("graph", "--json") + shown("load", "kiwi")
    for n, address in enumerate(addresses):
        for method, name in ADDRESS_PARAMS.items():
            output += reply(space, method, **{name: address}) + reply(space, method, **{name: f"{address}:3"})
        output += reply(space, "search", query="kiwi", path=address)
        output += reply(space, "search", query="kiwi", user=address)
        output += reply(space, "related", paths=[address]) + reply(space, "load", question=f"word{n}")
        output += reply(space, "linked-conversation", id=address, running=False)
        output += reply(
            space, "linked-related", seeds=[{"root": str(space.root), "path": address}], maxResults=5
        )
        output += reply(space, "remember", text="x", title=address, files=[address])
        output += shown("restore", f"{n:012}") + shown("search", f"word{n}")
        output += "".join(shown(command, address) for command in ("get", "check", "doctor", "related", "map"))
    assert_confined(outside, output)
    assert "kiwi" in output
    # The error for an unknown method lists them all. A new method must be added to this test.
    methods = set(re.findall(r"[\w-]+", reply(space, "zzzzzz").partition("are: ")[2]))
    tried_above = {"search", "load", "remember", "linked-conversation", "linked-related"}
    wraps_search = {"linked-search"}  # its only paths are those of the search request in it
    assert methods == {*ADDRESS_PARAMS, *WITHOUT_PATHS, *tried_above, *wraps_search}


def test_get_does_not_tell_which_files_are_behind_a_symlink(space, addresses):
    assert space.call("get", path="out/a.md")["error"] == space.call("get", path="out/none.md")["error"]


def test_no_address_leads_outside_by_an_mcp_tool(space, outside, addresses):
    async def session():
        arguments = ["-m", "memoryd", "-C", str(space.root), "mcp"]
        server = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
        output = ""
        async with Client(server) as client:
            for tool in (await client.list_tools()).tools:
                fields = tool.input_schema["properties"]
                for address in addresses:
                    given = dict.fromkeys(("query", "question", "text"), "kiwi") | {"path": address}
                    given |= {"paths": [address], "files": [address]}
                    accepted = {name: value for name, value in given.items() if name in fields}
                    output += str(await client.call_tool(tool.name, accepted))
        return output

    output = asyncio.run(session())
    assert_confined(outside, output)
    assert "docs/a.md" in output


@pytest.mark.parametrize(
    "links",
    [
        {"memory": "."},
        {f"memory/{name}": "." for name in ("archive", "insights", "lessons", "alice")},
        {"memory/archive/2020-01": "2020-01", "memory/.abstract": ".abstract", ".gitignore": "a.md"},
        {
            "MEMORY.md": "MEMORY.md",
            "memory/SESSION-STATE.md": "SESSION-STATE.md",
            f"memory/alice/{TODAY}.md": "not-yet.md",
            "memory/lessons/alice.jsonl": "lessons.jsonl",
            f"memory/insights/{date.today():%G-W%V}.md": "a.md",
            f"memory/archive/2020-01/{'c' * 12}.md": "a.md",
        },
    ],
    ids=["memory", "its folders", "generated files", "notes"],
)
def test_no_command_follows_a_symlink_outside(space, outside, shown, links):
    outside.write(dict.fromkeys(NOTES.split(), CANARY)).watch()
    core_file = "memory/MEMORY.md" if "MEMORY.md" in links else "MEMORY.md"
    space.write({core_file: EXPIRED + "- mango\n"})
    link(space, {name: outside.root / target for name, target in links.items()})
    for command in COMMANDS:
        assert_confined(outside, shown(*command))
    assert_confined(outside, reply(space, "hook", event="start"))


def test_a_note_that_becomes_a_symlink_after_it_was_indexed_is_not_read(space, outside, shown):
    outside.write({"a.md": CANARY}).watch()
    assert space.write({"a.md": "# Fruit\n\nkiwi\n"}).paths("kiwi") == ["a.md"]
    (space.root / "a.md").unlink()
    link(space, {"a.md": outside.root / "a.md"})
    for command in ("search kiwi", "load kiwi", "get a.md", "map", "graph --json", "related a.md"):
        assert_confined(outside, shown(*command.split()))


def test_the_old_copy_of_a_rewritten_note_is_not_stored_through_a_symlink(folder, outside, monkeypatch):
    def same_disk_only(old, new, rename=os.rename):
        if new.startswith(folder.state.folder):
            raise OSError(errno.EXDEV, "Invalid cross-device link")
        rename(old, new)

    monkeypatch.setattr(os, "rename", same_disk_only)
    outside.watch()
    link(folder.write({"MEMORY.md": EXPIRED}), {".memoryd": outside.root})
    assert len(folder.janitor()["archived"]) == 1
    assert folder.read("MEMORY.md") == ""
    assert outside.touched() == []


@pytest.mark.parametrize("name", ["../../outside", "..", "{outside}"])
def test_a_users_name_is_never_a_path(space, outside, shown, home, name):
    name = name.format(outside=outside.root)
    outside.watch()
    (home / ".gitconfig").write_text(f"[user]\nname = {name}\nemail = {name}@example.com\n")
    shown("init", "--team")
    assert "Written to memory/" in shown("remember", "kiwi")
    space.write({"memoryd.toml": f'team.members = ["{name}"]'})
    assert "must be a name" in shown("init", "--team")
    (home / "config.toml").write_text(f'user = "{name}"')
    assert "config.toml: user must be a name" in shown("init", "--team")
    assert outside.touched() == []


def test_a_config_that_is_a_symlink_leaves_the_root_only_into_trusted_paths(space, outside, shown, home):
    outside.write({"keys.toml": "canary = 1"}).watch()
    link(space, {"memoryd.toml": outside.root / "keys.toml"})
    output = shown("check") + shown("init", "--team") + shown("search", "kiwi") + shown("doctor")
    assert_confined(outside, output)
    assert "trusted_paths" in output
    (home / "config.toml").write_text(f'trusted_paths = ["{outside.root}"]')
    assert "canary is not a setting" in shown("check")


def test_a_repositorys_config_cannot_run_a_command_or_add_trusted_paths(space, outside, shown):
    outside.write({"a.md": CANARY}).watch()
    config = f"""trusted_paths = ["{outside.root}"]
        save.before = ["touch {outside.root}/ran"]
        index.include = ["{outside.root}/*", "out/**", "/**"]
        abstract.paths = ["{outside.root}", "out"]
        janitor.paths = ["{outside.root}", "out"]
        [workspace."{space.root}"]
        trusted_paths = ["{outside.root}"]"""
    link(space.commit().write({"memoryd.toml": config, "b.md": "kiwi"}), {"out": outside.root})
    output = shown("save", "--commit") + shown("janitor") + shown("search", "kiwi")
    assert_confined(outside, output)
    assert "Committed 2 files" in output  # b.md and the config


@pytest.mark.parametrize("place", ["../outside", ".git"])
def test_an_agents_file_that_is_a_symlink_is_neither_read_nor_written(space, outside, shown, place):
    names = ["CLAUDE.md", "AGENTS.md", "GEMINI.md", "openspec/config.yaml", ".mcp.json", ".cursor/hooks.json"]
    target = type(outside)(space.root / place)
    target.write({name: "{}" if "json" in name else "a: b: canary" for name in names}).watch()
    link(space, {name: target.root / name for name in (*names[:-1], ".cursor")})
    for host in TARGETS.keys() - {"git", "hermes"}:  # Hermes has no file in the workspace
        output = shown("connect", host)
        assert "symlink" in output
        assert_confined(target, output + shown("disconnect", host))
    assert_confined(target, shown("connect"))


def test_a_hook_is_not_moved_aside_through_a_symlink(space, outside, shown):
    outside.watch()
    space.write({".githooks/post-merge": "#!/usr/bin/env python3\n"}).commit()
    space.git("config", "core.hooksPath", ".githooks")
    link(space, {".githooks.memoryd": outside.root})
    assert "symlink" in shown("connect", "git")
    shown("disconnect", "git")
    assert outside.touched() == []


def test_a_path_that_no_file_can_have_is_no_internal_error(space):
    for method, param in ADDRESS_PARAMS.items():
        for path in ("\ud800", "a\0b"):
            assert "hit a bug" not in reply(space, method, **{param: path}), method
