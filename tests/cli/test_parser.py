import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memoryd.cli.declare import Args, declared
from memoryd.cli.grammar import build_parser
from memoryd.cli.parser import QUICK, parse_plain

GRAMMAR, COMMANDS = build_parser(), declared()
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
    assert parse_plain(line.split()) == GRAMMAR.parse_args(line.split(), Args())


@pytest.mark.parametrize("name", QUICK)
@settings(max_examples=200)
@given(data=st.data())
def test_a_line_that_is_read_without_argparse_means_the_same(name, data):
    options = [option for names, _, _ in COMMANDS[name].arguments for option in names]
    word = st.sampled_from(WORDS) | st.sampled_from(options)
    before = data.draw(st.sampled_from([[], [], ["-C", "here"], ["--json"], ["-C", "-x"]]))
    argv = [*before, name, *data.draw(st.lists(word, max_size=4))]
    plain = None
    with contextlib.suppress(Exception):
        plain = parse_plain(argv)
    assert plain is None or plain == GRAMMAR.parse_args(argv, Args())
