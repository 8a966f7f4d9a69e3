"""Parse a command line.

Importing argparse takes longer than a search. So there is a fast path for the commands that agents wait for:
a simple, correct line is parsed here, from the same declarations. Every other line goes to argparse, which
therefore prints all help and all usage errors.
"""

from __future__ import annotations

from memoryd.api.protocol import TYPE_CHECKING
from memoryd.cli.declare import Args, Argument, Command, load_commands

if TYPE_CHECKING:
    from collections.abc import Iterator

# The commands that have the fast path, each with the module of `commands` that declares it.
FAST_COMMANDS = {
    "search": "search",
    "get": "search",
    "save": "gate",
    "signal": "gate",
    "load": "agents",
    "remember": "agents",
    "hook": "agents",
}


def parse(argv: list[str]) -> Args:
    """Return the parsed arguments, whose `run` is the command's function."""
    if command_name(argv) == "search":
        argv = _protect_query_words(argv)
    try:
        return parse_fast(argv)
    except Exception:
        from memoryd.cli.grammar import build_parser

        return build_parser().parse_args(argv, Args())


def command_name(argv: list[str]) -> str | None:
    """Return the command's name without parsing the line, or None if the line has none."""
    index = _command_index(argv)
    if index is None:
        return None
    return argv[index]


def _command_index(argv: list[str]) -> int | None:
    """Return the index of the first word that is neither an option nor the value of `-C`."""
    previous = None
    for index, word in enumerate(argv):
        if not word.startswith("-") and previous != "-C":
            return index
        previous = word
    return None


def _protect_query_words(argv: list[str]) -> list[str]:
    """Put a space before each query word such as `-x`, so that argparse does not take it for an option."""
    start = (_command_index(argv) or 0) + 1
    protected = argv[:start]
    for word in argv[start:]:
        is_option = word.startswith("--") or word in ("-h", "-C") or word.rstrip("0123456789") == "-n"
        if word.startswith("-") and not is_option:
            word = " " + word
        protected.append(word)
    return protected


def parse_fast(argv: list[str]) -> Args:
    """Parse a simple line exactly as argparse would. Raise some exception for any other line."""
    index = _command_index(argv)
    follows_directory = index == 2 and argv[0] == "-C"
    if index is None or not (index == 0 or follows_directory):
        raise ValueError("only -C DIR may come before the command")
    name = argv[index]
    command = load_commands((FAST_COMMANDS[name],))[name]

    values = _default_values(command)
    words = _read_options(iter(argv[:index] + argv[index + 1 :]), command, values)
    positional = _positional(command)
    if positional:
        values[_destination(positional)] = _positional_value(words, positional)
    elif words:
        raise ValueError("the command takes no positional argument")
    return Args(**values)


def _read_options(remaining: Iterator[str], command: Command, values: dict[str, object]) -> list[str]:
    """Store each option's value in `values`, and return the positional words."""
    options = _simple_options(command)
    words: list[str] = []
    words_have_ended = False  # argparse accepts the positional words only in one unbroken run
    for word in remaining:
        if word == "--" and not words:
            words = list(remaining)
            if not words or "--" in words:
                raise ValueError("argparse has rules of its own for these uses of --")
        elif word.startswith("-"):
            option = options[word]
            values[_destination(option)] = _option_value(remaining, option)
            words_have_ended = bool(words)
        elif words_have_ended:
            raise ValueError("an option stands between the positional words")
        else:
            words.append(word)
    return words


def _destination(argument: Argument) -> str:
    """Return the attribute of `Args` that holds the argument's value."""
    return argument.names[-1].lstrip("-").replace("-", "_")


def _is_flag(argument: Argument) -> bool:
    return argument.settings.get("action") == "store_true"


def _default_values(command: Command) -> dict[str, object]:
    """Return the values of a line that gives no arguments."""
    values: dict[str, object] = {"run": command.run, "directory": None}
    for argument in command.arguments:
        if _is_flag(argument):
            values[_destination(argument)] = False
        else:
            values[_destination(argument)] = None
    return values


def _positional(command: Command) -> Argument | None:
    """Return the command's positional argument. A command with the fast path has at most one."""
    for argument in command.arguments:
        if not argument.names[0].startswith("-"):
            return argument
    return None


def _simple_options(command: Command) -> dict[str, Argument]:
    """Return, by name, the options that take no value or one value, and that exclude no other option."""
    options = {"-C": Argument(("--directory",), {}, "")}
    for argument in command.arguments:
        is_option = argument.names[0].startswith("-")
        has_simple_action = _is_flag(argument) or "action" not in argument.settings
        if is_option and has_simple_action and not argument.one_of:
            for name in argument.names:
                options[name] = argument
    return options


def _option_value(remaining: Iterator[str], option: Argument) -> object:
    if _is_flag(option):
        return True
    word = next(remaining)
    if word.startswith("-"):
        raise ValueError("the value may be another option")
    return _convert(word, option)


def _positional_value(words: list[str], positional: Argument) -> object:
    values = [_convert(word, positional) for word in words]
    nargs = positional.settings.get("nargs")
    if nargs == "*" or (nargs == "+" and values):
        return values
    if len(values) != 1:
        raise ValueError("the command takes exactly one positional argument")
    return values[0]


def _convert(word: str, argument: Argument) -> object:
    """Apply the argument's `type`, and check its `choices`."""
    convert = argument.settings.get("type", str)
    value = convert(word)
    if "choices" in argument.settings and value not in argument.settings["choices"]:
        raise ValueError("the value is not one of the choices")
    return value
