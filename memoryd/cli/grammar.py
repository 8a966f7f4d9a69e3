"""Build an argparse parser from the declared commands. All help and all usage errors come from it."""

import argparse
from typing import Any, NoReturn

from memoryd import __version__
from memoryd.api.protocol import escaped
from memoryd.cli.declare import DIRECTORY_OPTION, Command, Commands, load_commands

# The commands by task, in the order in which the help lists them.
GROUPS = {
    "start here": "init connect import search remember",
    "read the memory": "timeline load get related map graph",
    "correct and tidy it": "review expire move forget digest check janitor archive restore",
    "keep the index current": "save index signal",
    "set up more": "link unlink model service disconnect completions",
    "check and run the daemon": "status doctor serve stop",
    "for agent hosts": "mcp hook",
}
_EXAMPLE = """examples:
  memoryd init                     set up this folder, and see what to do next
  memoryd search 倒计时 乐观锁     find passages
  memoryd timeline last week       see what happened

`memoryd COMMAND --help` lists a command's options."""


class _Formatter(argparse.RawDescriptionHelpFormatter):
    def __init__(self, prog: str) -> None:
        # The width is fixed, because asking the terminal for it would import shutil.
        super().__init__(prog, max_help_position=28, width=100)

    def _format_action(self, action: argparse.Action) -> str:
        # The description lists the commands by task. They keep their own help for the shell's completions.
        if action.metavar == "COMMAND":
            return ""
        return super()._format_action(action)


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # Options can't be abbreviated, since a new option with the same prefix would break a script.
        super().__init__(formatter_class=_Formatter, allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        super().error(escaped(message))  # it may quote a file name that the shell expanded


def build_parser() -> argparse.ArgumentParser:
    commands = load_commands()
    parser = _Parser(prog="memoryd", description=_overview(commands), epilog=_EXAMPLE)
    parser.add_argument("-C", **DIRECTORY_OPTION)
    parser.add_argument("--version", action="version", version=f"memoryd {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, command in commands.items():
        summary = command.summary
        epilog = "example:\n" + "\n".join(f"  memoryd {example}" for example in command.examples)
        description = summary[0].upper() + summary[1:] + "."
        subparser = subparsers.add_parser(name, help=summary, description=description, epilog=epilog)
        _add_arguments(subparser, command)
    return parser


def _overview(commands: Commands) -> str:
    lines = ["Search and tidy an agent's Markdown memory."]
    for task, names in GROUPS.items():
        lines += ["", f"{task}:"]
        lines += [f"  {name:13}{commands[name].summary}" for name in names.split()]
    return "\n".join(lines)


def _add_arguments(parser: argparse.ArgumentParser, command: Command) -> None:
    parser.set_defaults(run=command.run)
    # `-C` may also follow the command. It has no default here, which would overwrite an earlier `-C`.
    parser.add_argument("-C", default=argparse.SUPPRESS, **DIRECTORY_OPTION)
    groups: dict[str, Any] = {"": parser}
    for argument in command.arguments:
        if argument.one_of not in groups:
            groups[argument.one_of] = parser.add_mutually_exclusive_group()
        groups[argument.one_of].add_argument(*argument.names, **argument.settings)
