"""Read a command line.

Loading argparse takes longer than a search. So a plain, correct line of a command that agents wait for is
read here, from the same declarations. Anything else, and so all help and every complaint, is argparse's.
"""

from __future__ import annotations

from memoryd.api.protocol import TYPE_CHECKING
from memoryd.cli.declare import Args, Command, command_place, declared

if TYPE_CHECKING:
    from typing import Any

QUICK = {"search": "search", "get": "search", "save": "gate", "signal": "gate"}  # and where each is declared
QUICK |= dict.fromkeys(["load", "remember", "hook"], "agents")


def parse(argv: list[str]) -> Args:
    argv = _shield_query(argv)
    try:
        return parse_plain(argv)
    except Exception:
        from memoryd.cli.grammar import build_parser

        return build_parser().parse_args(argv, Args())


def _shield_query(argv: list[str]) -> list[str]:
    """In a search, `-x` is a word. argparse takes it for one once it starts with a space."""
    command = command_place(argv)
    if argv[command : command + 1] != ["search"]:
        return argv
    shielded = argv[: command + 1]
    for word in argv[command + 1 :]:
        is_text = (
            word[:1] == "-"
            and word[:2] != "--"
            and word not in ("-h", "-C")
            and word.rstrip("0123456789") != "-n"
        )
        shielded.append(" " + word if is_text else word)
    return shielded


def parse_plain(argv: list[str]) -> Args:
    """Raises if the line is anything but plain."""
    place = command_place(argv)
    if place and (place, argv[0]) != (2, "-C"):
        raise ValueError
    command = declared(QUICK[argv[place]])[argv[place]]
    values, options, positional = _defaults(command)
    words: list[str] = []
    rest = iter(argv[:place] + argv[place + 1 :])
    closed = False  # argparse takes the words in one run
    for word in rest:
        if word == "--" and not words:
            words = list(rest)
            closed = True
        elif word[:1] == "-":
            name, settings = options[word]
            flag = settings.get("action") == "store_true"
            values[name] = flag or _converted(_plain(next(rest)), settings)
            closed = bool(words)
        elif closed:
            raise ValueError
        else:
            words.append(word)
    if "--" in words or (closed and not words):
        raise ValueError
    if positional:
        name, settings = positional
        taken = [_converted(word, settings) for word in words]
        if settings.get("nargs") == "*" or (settings.get("nargs") == "+" and taken):
            values[name] = taken
        else:
            (values[name],) = taken
    elif words:
        raise ValueError
    return Args(**values)


def _defaults(command: Command) -> tuple[dict[str, Any], dict[str, tuple[str, Any]], tuple[str, Any] | None]:
    """The values of a bare line, the options that take nothing or one value, and the positional."""
    values: dict[str, Any] = {"run": command.run, "directory": None}
    options: dict[str, tuple[str, Any]] = {"-C": ("directory", {})}
    positional = None
    for names, settings, one_of in command.arguments:
        name, action = names[-1].lstrip("-").replace("-", "_"), settings.get("action")
        values[name] = False if action == "store_true" else None
        if name == names[0]:
            positional = name, settings
        elif action in (None, "store_true") and not one_of:
            options |= dict.fromkeys(names, (name, settings))
    return values, options, positional


def _plain(word: str) -> str:
    if word[:1] == "-":
        raise ValueError
    return word


def _converted(word: str, settings: dict[str, Any]) -> object:
    value = settings.get("type", str)(word)
    if value not in settings.get("choices", [value]):
        raise ValueError
    return value
