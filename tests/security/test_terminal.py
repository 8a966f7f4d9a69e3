"""Nothing in a note, a heading, a file's name or a setting can control the terminal."""

import json
import re
import subprocess
from datetime import date

from memoryd.cli.declare import load_commands

# These set the window's title, set a colour with a C1 code, and send a carriage return and DEL.
# The last two are a bidi override and a bidi isolate, which change the direction of the text.
ESCAPES = "\x1b]0;x\x07\x9b31m\r\x7f\u202e\u2066"
FORBIDDEN = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
WORD = "kiwi" + ESCAPES.replace("\r", "")
NOTE = f"d{ESCAPES}/n{ESCAPES}.md"
FILLER = "Plain words, so that the file is taken for text. " * 20
# `serve` has a test of its own. `mcp` and `hook` answer a program, and the others read no note.
NOT_TESTED_HERE = {"serve", "mcp", "hook", "model", "service", "completions"}
COMMANDS = [
    ("init", "--team"),
    ("link",),
    ("unlink", WORD),
    ("index",),
    ("search", "kiwi", "--explain"),
    ("search", "kiwi", "--since", WORD),
    ("get", NOTE),
    ("get", f"{NOTE}#none"),
    ("get", NOTE[:-1]),
    ("get", NOTE, NOTE),
    ("load", "kiwi"),
    ("related", NOTE),
    ("timeline",),
    ("timeline", "--since", WORD),
    ("map",),
    ("graph", "--format", "mermaid"),
    ("graph", "--format", "dot"),
    ("check",),
    ("review",),
    ("remember", WORD, "--priority", "P1", "--because", "loss,reuse"),
    ("digest",),
    ("import", "claude", "--from", WORD),
    ("janitor", "--dry-run"),
    ("janitor", "--suggest"),
    ("janitor", "--stamp"),
    ("expire", f"{NOTE}:4"),
    ("move", f"MEMORY.md#2020-01-01 {WORD}"),
    ("archive",),
    ("restore", "c" * 12),
    ("signal", "conversation-start", "--id", WORD),
    ("save", "--push"),
    ("forget", "kiwi", "--dry-run"),
    ("status",),
    ("status", "--all"),
    ("doctor",),
    ("doctor", NOTE),
    ("connect",),
    ("connect", "openspec"),
    ("disconnect", "openspec"),
]


def write_notes(space):
    """Write a workspace that has control characters in every place whose text a command may print."""
    body = f"# {WORD}\n\n{WORD} {ESCAPES} [{WORD}](gone{WORD}.md) [[{WORD}]] [core](../MEMORY.md)\n- x\n\n{FILLER}\n"
    tagged = f"- [P1|expire:2020-01-01] {WORD}\n- [P1|expire:{WORD}] x\n- [P1] {WORD}\n- {WORD} → {WORD}.md\n"
    about = {"format": 1, "source": NOTE, "headings": [WORD], "expired": "2020-01-01"}
    files = {
        NOTE: body,
        "MEMORY.md": f"{body}\n{tagged}\n## 2020-01-01 {WORD}\n\n{FILLER}",
        f"memory/{date.today()}.md": f"{body}\n- Cause: {WORD}\n",
        f"memory/archive/2020-01/{'c' * 12}.md": f"<!-- memoryd:archived {json.dumps(about)} -->\n{body}",
        f"memory/binary{ESCAPES}.md": b"\0\1\2" * 99,
        f".hidden{ESCAPES}/a.md": "x",
        "memoryd.toml": f"{json.dumps(WORD)} = 1\nindex.exclude = [{json.dumps(WORD + 'x')}]\n",
        "openspec/config.yaml": "a: b: \u202e",
    }
    space.write(files)
    (space.root / f"dangling{ESCAPES}.md").symlink_to(WORD)


def test_no_command_prints_a_control_character(space, shown, tmp_path):
    write_notes(space)
    space.commit().git("init", "--bare", tmp_path / "remote")
    space.git("remote", "add", "origin", tmp_path / "remote")
    space.git("switch", "--create", "b\x9b\u202e")
    output = {}
    for command in [*COMMANDS, ("stop",)]:
        output[command] = shown(*command)
        output[*command, "--json"] = shown(*command, "--json")
    assert [command for command, text in output.items() if FORBIDDEN.search(text)] == []
    assert "kiwi\ufffd]0;x" in output["get", NOTE]
    assert json.loads(output["get", NOTE, "--json"])["path"] == NOTE
    assert "Pushed" in output["save", "--push"]
    # A new command must be added to COMMANDS or to NOT_TESTED_HERE.
    all_commands = set(load_commands())
    assert all_commands == {command[0] for command in output} | NOT_TESTED_HERE


def test_the_daemons_log_has_no_control_character(space, home):
    (home / "config.toml").write_text("log.queries = true")
    daemon = space.serve(stderr=subprocess.PIPE)
    space.paths(WORD)
    space.run("stop")
    with open(space.state.log, newline="") as log:
        for text in (daemon.communicate()[1].decode(), log.read()):
            assert "kiwi" in text
            assert FORBIDDEN.findall(text) == []


def test_a_line_break_in_a_file_name_cannot_start_a_line_of_output(space, shown):
    names = ["a\nforged.md", "memory/b\nforged/c.md", f"memory/{date.today()}\nforged.md", ".d\nforged/e.md"]
    space.write(dict.fromkeys(names, "- [P2|expire:2020-01-01] kiwi\n- kiwi\n"))
    space.write({"MEMORY.md": "kiwi [code](f%0Aforged.py)", "f\nforged.py": ""}).commit()
    space.write({"f\nforged.py": "changed"})
    commands = ["init", "index", "search kiwi", "load kiwi", "map", "related MEMORY.md", "related --changed"]
    commands += [
        "graph --format dot",
        "graph --format mermaid",
        "check",
        "janitor",
        "archive",
        "status",
        "doctor",
    ]
    output = {command: shown(*command.split()) for command in commands} | {"get": shown("get", names[0])}
    assert [command for command, text in output.items() if "\nforged" in text] == []
    assert "a\ufffdforged.md: skipped: its name has a line break. Rename it." in output["status"]
