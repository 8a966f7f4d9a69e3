"""Build an argparse parser from the declared commands. All help and all usage errors come from it."""

import argparse
from typing import Any, NoReturn

from memoryd import __version__
from memoryd.api.protocol import escaped
from memoryd.cli.declare import DIRECTORY_OPTION, Command, load_commands

_EXAMPLE = """examples:
  memoryd init                     set up the notes in this folder
  memoryd search 倒计时 乐观锁     find passages
  memoryd save                     index what changed"""


class _Formatter(argparse.RawDescriptionHelpFormatter):
    def __init__(self, prog: str) -> None:
        # The width is fixed, because asking the terminal for it would import shutil.
        super().__init__(prog, max_help_position=28, width=100)


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # Options can't be abbreviated, since a new option with the same prefix would break a script.
        super().__init__(formatter_class=_Formatter, allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        super().error(escaped(message))  # it may quote a file name that the shell expanded


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="memoryd", description="Search and tidy an agent's Markdown memory.", epilog=_EXAMPLE
    )
    parser.add_argument("-C", **DIRECTORY_OPTION)
    parser.add_argument("--version", action="version", version=f"memoryd {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, command in load_commands().items():
        summary = command.summary
        epilog = "example:\n" + "\n".join(f"  memoryd {example}" for example in command.examples)
        description = summary[0].upper() + summary[1:] + "."
        subparser = subparsers.add_parser(name, help=summary, description=description, epilog=epilog)
        _add_arguments(subparser, command)
    return parser


def _add_arguments(parser: argparse.ArgumentParser, command: Command) -> None:
    parser.set_defaults(run=command.run)
    # `-C` may also follow the command. It has no default here, which would overwrite an earlier `-C`.
    parser.add_argument("-C", default=argparse.SUPPRESS, **DIRECTORY_OPTION)
    groups: dict[str, Any] = {"": parser}
    for argument in command.arguments:
        if argument.one_of not in groups:
            groups[argument.one_of] = parser.add_mutually_exclusive_group()
        groups[argument.one_of].add_argument(*argument.names, **argument.settings)
