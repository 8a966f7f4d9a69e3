"""What every command shares: how it is declared, and how it reaches the daemon."""

from __future__ import annotations

import json
import os
from types import SimpleNamespace

from memoryd.api.errors import UsageError
from memoryd.api.protocol import TYPE_CHECKING, Json, camel_case, escaped
from memoryd.cli.progress import Progress
from memoryd.client.calls import call
from memoryd.system.paths import State, find_root

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

Args = SimpleNamespace

DIRECTORY: dict[str, Any] = {
    "dest": "directory",
    "metavar": "DIR",
    "help": "the workspace (default: $MEMORYD_WORKSPACE, or the one around this folder)",
}
_GROUPS = "search agents structure gate janitor setup model service connect daemon doctor completions"


class Command:
    def __init__(self, run: Callable[[Args], int | None], summary: str, examples: tuple[str, ...]) -> None:
        self.run = run
        self.summary = summary
        self.examples = examples
        self.arguments: list[tuple[tuple[str, ...], dict[str, Any], str]] = []

    def add_argument(self, *names: str, one_of: str = "", **settings: Any) -> None:
        """As in argparse. Options with the same `one_of` exclude each other."""
        self.arguments.append((names, settings, one_of))


class Commands(dict[str, Command]):
    def add(
        self, name: str, run: Callable[[Args], int | None], summary: str, *examples: str, json: bool = True
    ) -> Command:
        command = self[name] = Command(run, summary, examples)
        if json:
            command.add_argument("--json", action="store_true", help="print the result as JSON")
        return command


def declared(groups: str = _GROUPS) -> Commands:
    """The commands that these modules of `commands` declare."""
    commands = Commands()
    for group in groups.split():
        __import__(f"memoryd.cli.commands.{group}", fromlist=["declare"]).declare(commands)
    return commands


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
