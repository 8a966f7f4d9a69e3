"""The `completions` command."""

import argparse

from memoryd.cli.declare import Args, Commands
from memoryd.cli.grammar import build_parser


def declare(commands: Commands) -> None:
    summary = "print a script that completes memoryd's commands in a shell"
    completions = commands.add("completions", _completions, summary, "completions bash", json=False)
    completions.add_argument("shell", choices=("bash", "zsh", "fish", "tcsh"))


def _completions(args: Args) -> None:
    import shtab

    parser = build_parser()
    _mark_paths(parser, {"DIR": shtab.DIRECTORY, "PATH": shtab.FILE})
    print(shtab.complete(parser, args.shell))


def _mark_paths(parser: argparse.ArgumentParser, completers: dict[str, object]) -> None:
    """Tell shtab which arguments are paths. `completers` has a completer for each such metavar."""
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command in action.choices.values():
                _mark_paths(command, completers)
        elif action.metavar in completers:
            vars(action)["complete"] = completers[action.metavar]
