"""The fast parser either agrees with argparse, or leaves the line to it."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memoryd.cli.declare import Args, load_commands
from memoryd.cli.grammar import build_parser
from memoryd.cli.parser import FAST_COMMANDS, parse_fast

ARGPARSE = build_parser()
COMMANDS = load_commands()
WORDS = ["x", "y z", "", "3", "0.5", "-1", "-", "--", "-C", "--json=1", "log", "l1", "save", "ok", " -x"]


@pytest.mark.parametrize(
    "line",
    [
        "search 倒计时 乐观锁 -n 3 --layer l1 --json",
        "-C notes search --json -- -x --help",
        "get a.md --from 3",
        "save",
        "signal conversation-start --id 7 --timeout 0.5",
        "load",
        "remember text --title T",
        "hook claude",
    ],
)
def test_usual_lines_need_no_argparse(line):
    assert parse_fast(line.split()) == ARGPARSE.parse_args(line.split(), Args())


@pytest.mark.parametrize("name", FAST_COMMANDS)
@settings(max_examples=200)
@given(data=st.data())
def test_a_line_that_is_read_without_argparse_means_the_same(name, data):
    options = []
    for argument in COMMANDS[name].arguments:
        options += argument.names
    word = st.sampled_from(WORDS) | st.sampled_from(options)
    before = data.draw(st.sampled_from([[], [], ["-C", "here"], ["--json"], ["-C", "-x"]]))
    argv = [*before, name, *data.draw(st.lists(word, max_size=4))]
    try:
        parsed = parse_fast(argv)
    except Exception:
        return  # the line goes to argparse
    assert parsed == ARGPARSE.parse_args(argv, Args())
