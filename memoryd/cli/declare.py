"""What every command shares: how it is declared, and how it reaches the daemon."""

from __future__ import annotations

import json
import os
from types import SimpleNamespace

from memoryd.api.errors import UsageError
from memoryd.api.protocol import TYPE_CHECKING, camel_case, escaped
from memoryd.cli.progress import ProgressLine
from memoryd.client.calls import call
from memoryd.system.paths import State, find_root

if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any, TypeVar

    Result = TypeVar("Result")

Args = SimpleNamespace

# The argparse settings of `-C`.
DIRECTORY_OPTION: dict[str, Any] = {
    "dest": "directory",
    "metavar": "DIR",
    "help": "the workspace (default: $MEMORYD_WORKSPACE, or the one around this folder)",
}
# The modules of `commands`. Each command also needs a place in `GROUPS` of grammar.py.
_MODULES = (
    "search",
    "timeline",
    "agents",
    "structure",
    "gate",
    "janitor",
    "move",
    "review",
    "forget",
    "setup",
    "importing",
    "link",
    "model",
    "service",
    "connect",
    "daemon",
    "doctor",
    "completions",
)


class Argument:
    """An option or a positional argument, with the names and settings that argparse takes."""

    def __init__(self, names: tuple[str, ...], settings: dict[str, Any], one_of: str) -> None:
        self.names = names
        self.settings = settings
        self.one_of = one_of


class Command:
    """The declaration of one command. `run` returns the exit status, or None for success."""

    def __init__(self, run: Callable[[Args], int | None], summary: str, examples: tuple[str, ...]) -> None:
        self.run = run
        self.summary = summary
        self.examples = examples
        self.arguments: list[Argument] = []

    def add_argument(self, *names: str, one_of: str = "", **settings: Any) -> None:
        """Add an argument as in argparse. Arguments with the same `one_of` exclude each other."""
        self.arguments.append(Argument(names, settings, one_of))


class Commands(dict[str, Command]):
    """The declared commands, by name."""

    def add(
        self, name: str, run: Callable[[Args], int | None], summary: str, *examples: str, json: bool = True
    ) -> Command:
        """Declare a command. It gets the option `--json`, unless `json` is false."""
        command = Command(run, summary, examples)
        if json:
            command.add_argument("--json", action="store_true", help="print the result as JSON")
        self[name] = command
        return command


def load_commands(modules: tuple[str, ...] = _MODULES) -> Commands:
    """Import these modules of `commands`, and return the commands that they declare."""
    commands = Commands()
    for name in modules:
        module = __import__(f"memoryd.cli.commands.{name}", fromlist=["declare"])
        module.declare(commands)
    return commands


def state_of(args: Args, *, personal: bool = True) -> State:
    """Return the state of the workspace that the command is about. `personal` is as in `find_root`."""
    return State(find_root(args.directory, personal=personal))


def add_workspace_option(command: Command) -> None:
    """Add `--workspace` to a command that changes a workspace."""
    command.add_argument(
        "--workspace", metavar="NAME", help="do it in this linked workspace, such as personal, and not here"
    )


def command_for(result: Mapping[str, object], words: str) -> str:
    """Return the memoryd command that follows up on a result, in the workspace that the result is from."""
    if name := result.get("workspace"):
        return f"memoryd {words} --workspace {name}"
    return f"memoryd {words}"


def ask(args: Args, method: str, *options: str, **params: object) -> Any:
    """Call the daemon with `params`, and with the values that `args` has for the named `options`.

    Values of None and False are left out, so that the daemon's defaults apply. The caller annotates the
    result with its type from `memoryd.api`.
    """
    flags = {}
    for option in options:
        name = camel_case(option)
        flags[name] = "--" + option.replace("_", "-")
        params[name] = getattr(args, option)
    given = {name: value for name, value in params.items() if value is not None and value is not False}
    state = state_of(args)
    with ProgressLine(state) as progress:
        try:
            return call(state, method, given, progress.show)
        except UsageError as error:
            if error.param not in flags:
                raise
            # Name the flag that the user typed (`--max-results`), and not the param (`maxResults`).
            raise UsageError(flags[error.param] + str(error).removeprefix(error.param)) from None


def short_path(path: str) -> str:
    """Write the home folder as `~`."""
    home = os.path.expanduser("~")
    if path.startswith(home + "/"):
        return "~" + path.removeprefix(home)
    return path


def as_json(result: object) -> str:
    """Return a result as one line of JSON that is safe to print on a terminal."""
    return escaped(json.dumps(result, ensure_ascii=False))


def emit(args: Args, result: Result, show: Callable[[Result], None]) -> None:
    """Print a result: as JSON with `--json`, and otherwise through `show`."""
    if args.json:
        print(as_json(result))
    else:
        show(result)
