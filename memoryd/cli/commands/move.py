"""The `move` command, and the output of `janitor --suggest`."""

from __future__ import annotations

from memoryd.api.protocol import TYPE_CHECKING
from memoryd.api.wording import counted
from memoryd.cli.declare import Args, Commands, add_workspace_option, ask, emit
from memoryd.cli.terminal import paint, safe, warn

if TYPE_CHECKING:
    from typing import Any

    from memoryd.api.move import AppliedSuggestions, MoveResult, Suggestion, Suggestions

_SHOWN_LINES = 4
_MAX_LINE_CHARS = 100
_MAX_WARNINGS = 20


def declare(commands: Commands) -> None:
    """Add the command."""
    move = commands.add(
        "move",
        _move,
        "move a section to a topic file, and leave an anchor to it",
        "move 'MEMORY.md#Deploy steps'",
        "move MEMORY.md:40-62 --to memory/core/servers.md",
        "move 'memory/core/deploy-steps.md#Deploy steps' --to MEMORY.md",
    )
    move.add_argument("address", metavar="ADDRESS", help="PATH#heading, PATH:LINE or PATH:FROM-TO")
    move.add_argument(
        "--to", metavar="PATH", help="the topic file (default: one under memory/, named for the heading)"
    )
    add_workspace_option(move)


def _move(args: Args) -> None:
    result: MoveResult = ask(args, "move", "workspace", "to", address=args.address)
    emit(args, result, _show_moved)


def _show_moved(result: MoveResult) -> None:
    size = counted(result["tokens"], "token")
    place = paint(f"{result['path']}:{result['line']}-{result['endLine']}", "path")
    print(f"Moved {size} from {safe(result['source'])} to {place}:")
    lines = [line for line in result["text"].split("\n") if line.strip()]
    for line in lines[:_SHOWN_LINES]:
        if len(line) > _MAX_LINE_CHARS:
            line = line[: _MAX_LINE_CHARS - 1] + "…"
        print("  " + paint(line, "dim"))
    if len(lines) > _SHOWN_LINES:
        print(f"  and {counted(len(lines) - _SHOWN_LINES, 'more line')}")
    if result["anchor"]:
        print(safe(f"In its place: {result['anchor']}"))
    if result["links"]:
        print(f"Rewrote {counted(result['links'], 'link')}.")
    print(safe(f"Undo: {result['undo']}"))
    warn(result["warnings"], _MAX_WARNINGS)


def show_suggestions(result: Suggestions | AppliedSuggestions) -> None:
    """Print what the janitor suggests or has applied, with any warnings. The caller reports `errors`."""
    if "sizes" in result:
        applied: Any = result  # mypy does not tell the two types apart by a key
        _show_applied(applied)
        return
    for section in result["suggestions"]:
        _show_section(section)
        print("  " + safe(section["command"]))
    total = sum(section["tokens"] for section in result["suggestions"])
    if total:
        print(
            f"Together {counted(total, 'token')} of every conversation. Moved text stays searchable. "
            "Add --apply to run them all."
        )
    else:
        print("No section of the core file is old, repeated or oversized.")


def _show_section(section: Suggestion) -> None:
    address = paint(f"{section['source']}:{section['line']}", "path")
    size = counted(section["tokens"], "token")
    print(f"{address}  {safe(section['heading'] or '(no heading)')}  {size}; {section['reason']}")


def _show_applied(result: AppliedSuggestions) -> None:
    for section in result["suggestions"]:
        _show_section(section)
        verb = {"move": "Moved", "expire": "Archived"}[section["action"]]
        print(safe(f"  {verb}. Undo: {section['undo']}"))
    if not result["suggestions"] and not result["errors"]:
        print("Nothing to move.")
    for size in result["sizes"]:
        line = f"{size['path']} has {counted(size['after'], 'token')}"
        if size["before"] != size["after"]:
            line += f", down from {size['before']:,}"
        print(f"{line}. check.core_tokens allows {size['budget']:,}.")
        if size["after"] > size["budget"] and not result["errors"]:
            print("The rest is rules, identity, preferences, anchors and short notes. Move more by hand.")
    warn(result["warnings"], _MAX_WARNINGS)
