"""The command line's grammar. Each module in `commands` declares its own part."""

import argparse

from memoryd import __version__
from memoryd.cli.commands import recall
from memoryd.cli.declare import Commands, Parser, add_directory, command_place

_GROUPS = "recall agents structure gate janitor setup model service connect daemon doctor completions"
# Declaring every command takes longer than a search, so those that agents wait for declare just their own.
_GROUP_OF = {"search": "recall", "get": "recall", "save": "gate", "signal": "gate"}
_GROUP_OF |= dict.fromkeys(["load", "remember", "hook"], "agents")
_EXAMPLE = """examples:
  memoryd init                     set up the notes in this folder
  memoryd search 倒计时 乐观锁     find passages
  memoryd save                     index what changed"""


def build_parser(groups: str = _GROUPS) -> argparse.ArgumentParser:
    parser = Parser(
        prog="memoryd", description="Search and tidy an agent's Markdown memory.", epilog=_EXAMPLE
    )
    add_directory(parser, default=None)
    parser.add_argument("--version", action="version", version=f"memoryd {__version__}")
    commands = Commands(parser)
    for group in groups.split():
        __import__(f"memoryd.cli.commands.{group}", fromlist=["declare"]).declare(commands)
    return parser


def parse(argv: list[str]) -> argparse.Namespace:
    place = command_place(argv)
    wants_help = not {"-h", "--help"}.isdisjoint(argv[:place])
    groups = _GROUP_OF.get(argv[place], _GROUPS) if argv and not wants_help else _GROUPS
    return build_parser(groups).parse_args(recall.shield_query(argv))
