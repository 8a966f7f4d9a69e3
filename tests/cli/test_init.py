"""`memoryd init` creates only what is missing, and `--team` changes only the team."""

import json
import re
import shlex
import shutil
import subprocess
import tomllib

import pytest

from memoryd.cli.local.init import init
from memoryd.cli.parser import parse

from support import MEMORYD, Folder


def test_init_lays_out_an_empty_folder_and_then_has_nothing_to_do(space):
    created = space.json("init")["created"]
    assert {"MEMORY.md", "memory/", "memoryd.toml", "memory/SESSION-STATE.md"} <= set(created)
    before = space.tree()
    again = space.json("init")
    assert again["created"] == []
    assert again["warnings"] == []
    assert again["firstNight"]["tags"] == 0
    assert space.tree() == before
    assert space.json("check")["findings"] == []


def test_init_overwrites_nothing_and_shows_the_scope_and_the_first_night(space):
    before = space.write(
        {
            "memory.md": "- [P1|expire:2020-01-01] old news\n",
            "memoryd.toml": 'janitor.at = "04:30" # mine\n',
            "docs/a.md": "a",
            "docs/b/c.md": "c",
            ".claude/skills/s.md": "s",
            ".idea/x.xml": "x",
        }
    ).tree()
    output = space.run("init").stdout
    assert before.items() <= space.tree().items()
    assert "MEMORY.md" not in space.tree()
    assert "       2  docs/\n" in output
    assert "index.include:\n  .claude/\n" in output
    assert "At 04:30 the janitor would archive 1 expired item and write 1 abstract.\n  memory.md:1" in output


def test_init_refuses_the_home_folder_unless_it_is_named(home):
    done = subprocess.run([*MEMORYD, "init"], cwd=home, capture_output=True, text=True)
    assert done.returncode == 1
    assert "too wide" in done.stderr
    assert not (home / "memory").exists()


def test_init_team_adds_each_user_and_keeps_the_rest_of_the_file(space, home):
    space.write({"memoryd.toml": "# ours\r\n[watch]\r\ndebounce_ms = 7 # quick\r\n"}).run("init", "--team")
    (home / "config.toml").write_text('user = "小明"')
    space.run("init", "--team")
    space.run("init", "--team")
    config = space.read("memoryd.toml")
    assert config.startswith("# ours\r\n[watch]\r\ndebounce_ms = 7 # quick\r\n")
    assert tomllib.loads(config)["team"] == {"members": ["alice", "小明"], "janitor": "alice"}
    assert (space.root / "memory/小明").is_dir()


def test_init_team_keeps_the_order_of_the_tables(space):
    before = '[[area]]\npaths = ["/a/"]\n\n[watch]\n\n[[area]]\npaths = ["/b/"]\n'
    space.write({"memoryd.toml": before}).run("init", "--team")
    assert space.read("memoryd.toml").startswith(before + "\n[team]\n")


def test_init_team_says_how_to_set_a_name_when_it_finds_none(space, home):
    (home / ".gitconfig").unlink()
    assert 'user = "NAME"' in space.run("init", "--team", status=1).stderr


def test_a_new_workspace_has_no_search_hit(notes):
    init(str(notes.root), team=False)
    notes.refresh()
    for query in ("deploy", "部署", "memory leak", "session state", "task context", "expire"):
        assert notes.search(query) == []
    notes.remember("Never deploy on a Friday.", priority="P0", because=("reuse", "loss"))
    notes.refresh()
    assert notes.paths("deploy") == ["MEMORY.md"]


def test_init_finds_hosts_conversations_and_memories_and_its_commands_work(tmp_path, home, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda _program: None)  # whatever hosts this machine has
    for variable in ("CODEX_HOME", "HERMES_HOME", "OPENCLAW_STATE_DIR"):
        monkeypatch.delenv(variable, raising=False)
    root = str(Folder(tmp_path / "my notes").root)
    assert init(root, team=False)["found"] == []

    message = {"role": "user", "content": "Plant the orchard"}
    row = {"type": "user", "uuid": "u", "cwd": root, "timestamp": "2025-03-01T12:00:00Z", "message": message}
    project = Folder(home / ".claude/projects" / re.sub("[^A-Za-z0-9]", "-", root))
    project.write({"one.jsonl": json.dumps(row) + "\n", "memory/MEMORY.md": "- Likes figs\n"})
    found = init(root, team=False)["found"]
    assert [shlex.split(each["command"]) for each in found] == [
        ["memoryd", "-C", root, "connect", "claude"],
        ["memoryd", "-C", root, "import", "claude"],
        ["memoryd", "-C", root, "link", str(project.root), "--name", "claude"],
    ]
    assert found[1]["message"] == "1 Claude Code conversation held here"
    for each in (found[0], found[2]):
        arguments = parse(shlex.split(each["command"])[1:])
        assert not arguments.run(arguments)
    assert [each["action"] for each in init(root, team=False)["found"]] == ["import"]
    assert init(root, team=False, personal=True)["found"][-1]["command"].endswith("import claude --all")


@pytest.mark.parametrize("options", [[], ["--user"]])
def test_init_offers_to_update_a_connection_where_it_is(tmp_path, home, monkeypatch, options):
    monkeypatch.setattr(shutil, "which", lambda _program: None)
    notes = Folder(tmp_path / "notes")
    command = ["-C", str(notes.root), "connect", "claude", *options]
    arguments = parse(command)
    assert not arguments.run(arguments)
    server = notes.root / ".mcp.json"
    if options:
        server = home / ".claude.json"
    server.unlink()
    # A new connection would be offered with `--user` in the personal workspace, and without it elsewhere.
    (found,) = init(str(notes.root), team=False, personal=not options)["found"]
    assert found["message"] == "claude, whose connection is out of date"
    assert shlex.split(found["command"]) == ["memoryd", *command]
