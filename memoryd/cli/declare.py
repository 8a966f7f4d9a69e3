"""What every command shares: how it is declared, and how it reaches the daemon."""

from __future__ import annotations

import argparse
import json
import os

from memoryd.cli.progress import Progress
from memoryd.client.calls import call
from memoryd.errors import UsageError
from memoryd.paths import State, find_root
from memoryd.protocol import TYPE_CHECKING, Json, camel_case, escaped

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, NoReturn

Args = argparse.Namespace


class _Formatter(argparse.RawDescriptionHelpFormatter):
    def __init__(self, prog: str) -> None:
        super().__init__(prog, max_help_position=28, width=100)  # asking the terminal would import shutil


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # No abbreviations: a script that used one would break when a new option shares its start.
        super().__init__(formatter_class=_Formatter, allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        super().error(escaped(message))  # it may quote a file's name that the shell filled in


def add_directory(parser: argparse.ArgumentParser, default: str | None = argparse.SUPPRESS) -> None:
    about = "the workspace (default: $MEMORYD_WORKSPACE, or the one around this folder)"
    parser.add_argument("-C", dest="directory", metavar="DIR", default=default, help=about)


class Commands:
    def __init__(self, parser: argparse.ArgumentParser) -> None:
        self.grammar = parser
        self._commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def add(
        self, name: str, run: Callable[[Args], int | None], summary: str, *examples: str, json: bool = True
    ) -> argparse.ArgumentParser:
        epilog = "example:\n" + "\n".join(f"  memoryd {example}" for example in examples)
        parser = self._commands.add_parser(
            name, help=summary, description=summary[0].upper() + summary[1:] + ".", epilog=epilog
        )
        parser.set_defaults(run=run)
        add_directory(parser)
        if json:
            parser.add_argument("--json", action="store_true", help="print the result as JSON")
        return parser

    def parsers(self) -> list[argparse.ArgumentParser]:
        return list(self._commands.choices.values())


def command_place(argv: list[str]) -> int:
    """Where the command's name stands, for what must be known before the line is parsed."""
    return next((n for n, word in enumerate(argv) if word[:1] != "-" and argv[n - 1 : n] != ["-C"]), 0)


def state_of(args: Args) -> State:
    return State(find_root(args.directory))


def ask(args: Args, method: str, *options: str, **params: object) -> Json:
    """Call the daemon with `params`, and with those of the named options that were given."""
    flags = {}
    for option in options:
        name = camel_case(option)
        flags[name] = "--" + option.replace("_", "-")
        params[name] = getattr(args, option)
    state = state_of(args)
    with Progress(state) as progress:
        try:
            return call(
                state,
                method,
                {k: v for k, v in params.items() if v is not None and v is not False},
                progress.show,
            )
        except UsageError as error:
            # The daemon names its params, and the user typed flags.
            name = str(error).split(" ")[0].rstrip(":")
            raise UsageError(str(error).replace(name, flags.get(name, name), 1)) from None


def short_path(path: str) -> str:
    home = os.path.expanduser("~")
    return "~" + path[len(home) :] if path.startswith(home + "/") else path


def emit(args: Args, result: Json, show: Callable[[Json], None]) -> None:
    if args.json:
        print(escaped(json.dumps(result, ensure_ascii=False)))
    else:
        show(result)
