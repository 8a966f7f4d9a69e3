"""The `move` command, and the output of `janitor --suggest`."""

from __future__ import annotations

from memoryd.api.protocol import TYPE_CHECKING
from memoryd.api.wording import counted
from memoryd.cli.declare import Commands
from memoryd.cli.terminal import paint, safe

if TYPE_CHECKING:
    from memoryd.api.move import AppliedSuggestions, Suggestions


def declare(commands: Commands) -> None:
    """Add the command."""


def show_suggestions(result: Suggestions | AppliedSuggestions) -> None:
    """Print what the janitor suggests or has applied, with any warnings. The caller reports `errors`."""
    for section in result["suggestions"]:
        address = paint(f"{section['source']}:{section['line']}", "path")
        size = counted(section["tokens"], "token")
        print(f"{address}  {safe(section['heading'])}  {size}; {section['reason']}")
        print("  " + safe(section["command"]))
