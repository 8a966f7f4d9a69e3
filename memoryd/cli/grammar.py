"""The declared commands as an argparse grammar, which gives all help and every complaint."""

import argparse
from typing import Any, NoReturn

from memoryd import __version__
from memoryd.api.protocol import escaped
from memoryd.cli.declare import DIRECTORY, Command, declared

_EXAMPLE = """examples:
  memoryd init                     set up the notes in this folder
  memoryd search 倒计时 乐观锁     find passages
  memoryd save                     index what changed"""


class _Formatter(argparse.RawDescriptionHelpFormatter):
    def __init__(self, prog: str) -> None:
        super().__init__(prog, max_help_position=28, width=100)  # asking the terminal would import shutil


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # No abbreviations: a script that used one would break when a new option shares its start.
        super().__init__(formatter_class=_Formatter, allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        super().error(escaped(message))  # it may quote a file's name that the shell filled in


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="memoryd", description="Search and tidy an agent's Markdown memory.", epilog=_EXAMPLE
    )
    parser.add_argument("-C", **DIRECTORY)
    parser.add_argument("--version", action="version", version=f"memoryd {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, command in declared().items():
        summary = command.summary
        epilog = "example:\n" + "\n".join(f"  memoryd {example}" for example in command.examples)
        description = summary[0].upper() + summary[1:] + "."
        _fill(subparsers.add_parser(name, help=summary, description=description, epilog=epilog), command)
    return parser


def _fill(parser: argparse.ArgumentParser, command: Command) -> None:
    parser.set_defaults(run=command.run)
    parser.add_argument("-C", default=argparse.SUPPRESS, **DIRECTORY)
    groups: dict[str, Any] = {"": parser}
    for names, settings, one_of in command.arguments:
        if one_of not in groups:
            groups[one_of] = parser.add_mutually_exclusive_group()
        groups[one_of].add_argument(*names, **settings)
