"""What all commands share: help, output streams, colour, exit statuses and a quick start."""

import argparse
import os
import pty
import shlex
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from memoryd import __version__
from memoryd.cli.declare import load_commands
from memoryd.cli.grammar import build_parser
from memoryd.cli.parser import parse
from memoryd.index import extract

from support import MEMORYD, eventually, memoryd_for, replaced


def on_a_terminal(space, *arguments, **environment):
    """Run a command whose standard output is a pseudo-terminal, and return what it printed there."""
    ours, theirs = pty.openpty()
    command = [*MEMORYD, "-C", space.root, *arguments]
    subprocess.run(command, stdout=theirs, env=os.environ | {"TERM": "xterm"} | environment, check=True)
    try:
        os.write(theirs, b"\0")  # A terminal may hand over its output in parts, so mark the end.
        shown = b""
        while not shown.endswith(b"\0"):
            shown += os.read(ours, 65536)
        return shown[:-1].decode()
    finally:
        os.close(ours)
        os.close(theirs)


def subparsers(parser):
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            yield from action.choices.values()


def examples_in_help(parser):
    """Return the arguments of each example, without the explanation that may follow them."""
    examples = []
    for line in parser.format_help().split("\n"):
        if line.startswith("  memoryd "):
            examples.append(line.removeprefix("  memoryd ").split("   ")[0])
    return examples


def test_every_help_has_an_example_that_parses():
    parser = build_parser()
    for command in (parser, *subparsers(parser)):
        examples = examples_in_help(command)
        assert examples, command.prog
        for example in examples:
            assert parse(shlex.split(example)).run


def test_the_help_lists_each_command_once_under_its_task():
    text = build_parser().format_help()
    listed = [
        line.split()[0] for line in text.partition("\noptions:")[0].split("\n") if line.startswith("  ")
    ]
    assert sorted(listed) == sorted(load_commands()), "Give each command one place in GROUPS."
    assert listed[:2] == ["init", "connect"]
    assert text.count("find passages\n") == 2  # in its group and in an example


def test_the_version_option_prints_the_version(space):
    assert space.run("--version").stdout == f"memoryd {__version__}\n"


def test_results_go_to_stdout_and_all_else_to_stderr(space):
    space.write({"a.md": "# Fruit\n\nkiwi -x\n"}).serve()
    space.write({"a.md": "# Fruit\n\nkiwi\n"})
    done = space.run("search", "-x", "kiwi", "-n1")
    assert done.stdout.startswith("a.md:1-3  note · keyword 0.")
    assert done.stdout.endswith("changed since the last save\n  # Fruit\n  kiwi -x\n")
    assert done.stderr == "1 file changed since the last refresh; run `memoryd save`.\n"
    assert space.run("search", "mango").stdout == ""
    assert space.run("get", "a.md:3").stdout == "kiwi\n"


def test_a_terminal_gets_highlights_and_no_escape_from_a_note(space):
    space.write({"a.md": "今天完成部署工作 \x1b]0;title\x07, deployed. " + "Plain text follows. " * 5})
    shown = on_a_terminal(space, "search", "部署 deploying")
    assert "完成\x1b[1;33m部署\x1b[0m工作" in shown
    assert "\x1b[1;33mdeployed\x1b[0m" in shown
    assert "\x1b]" not in shown
    assert "\x1b" not in on_a_terminal(space, "search", "部署", NO_COLOR="1")
    assert "\x1b" not in on_a_terminal(space, "get", "a.md")


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["search", "x", "--max-results", "101"], 2, "--max-results must be from 1 to 100"),
        (["search", "x", "--since", "soon"], 2, "--since: soon is not a date"),
        (["search"], 2, "QUERY"),
        (["get", "nope.md"], 1, "There is no note nope.md"),
        (["signal", "pull"], 2, "git-pull"),
        (["-C", "/no/such/folder", "status"], 1, "is not a folder"),
    ],
)
def test_failure_exits_1_and_misuse_2(space, arguments, status, words):
    done = space.run(*arguments, status=status)
    assert done.stdout == ""
    assert words in done.stderr


def test_long_work_shows_progress(space):
    stuck = "lambda file: (next(reads) == 10 and time.sleep(600)) or real(file)"
    prelude = "import itertools, time\nreads = itertools.count()" + replaced(extract, read_file=stuck)
    space.write({f"{n}.md": "x" for n in range(2)}).serve(prelude)
    space.write({f"new{n}.md": "x" for n in range(35)})
    with open("stderr", "w") as stderr:
        space.processes.append(subprocess.Popen([*MEMORYD, "-C", space.root, "save"], stderr=stderr))
    eventually(lambda: " of 35 files" in Path("stderr").read_text())


def test_a_search_imports_nothing_heavy(space):
    space.serve()
    program = textwrap.dedent("""
        import sys
        before = set(sys.modules)
        from memoryd.cli.main import main
        main()
        print(*set(sys.modules) - before)
    """)
    done = subprocess.run(
        [sys.executable, "-c", program, "-C", space.root, "search", "x"], capture_output=True, text=True
    )
    loaded = {name.partition(".")[0] for name in done.stdout.split()}
    assert "memoryd" in loaded
    assert loaded - {"memoryd"} <= sys.stdlib_module_names
    assert not loaded & {"typing", "pathlib", "tomllib", "hashlib", "subprocess", "dataclasses", "logging"}
    assert not {"socket", "argparse", "memoryd.cli.commands.janitor"}.intersection(done.stdout.split())


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("search kiwi >&-", 1, "Can't write the output"),
        ("search kiwi >/dev/full", 1, "Can't write the output: No space left"),
        ("get big.md >/dev/full", 1, "Can't write the output: No space left"),
        ("--help >/dev/full", 1, "Can't write the output: No space left"),
        ("search kiwi >/dev/full 2>&1", 1, ""),
        ("search --nonsense 2>/dev/full", 2, ""),
        ("get gone.md 2>&-", 1, ""),
        ("remember - <&-", 2, "text"),
        ("signal conversation-end >&-", 0, ""),
        ("hook claude <event.json >/dev/full", 0, "Can't write the output"),
    ],
)
def test_a_closed_or_full_stream_gives_a_documented_status(space, monkeypatch, line, status, message):
    if "/dev/full" in line and not os.path.exists("/dev/full"):
        pytest.skip("needs /dev/full")
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    event = '{"hook_event_name": "SessionStart"}'
    space.write({"MEMORY.md": "kiwi", "big.md": "mango " * 3000, "event.json": event}).serve()
    command = f"{shlex.join(memoryd_for(line.split()))} {line}"
    done = subprocess.run(command, shell=True, cwd=space.root, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout) == (status, "")
    assert message in done.stderr
    assert not any(word in done.stderr for word in ("Traceback", "Exception"))
