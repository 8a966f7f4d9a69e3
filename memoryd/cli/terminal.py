"""Print text for people: in colour where it is wanted, and without any control character from a note."""

from __future__ import annotations

import os
import sys

from memoryd.api.protocol import CONTROLS, TYPE_CHECKING
from memoryd.api.wording import counted, one_line
from memoryd.cli.streams import drop_if_unwritable

if TYPE_CHECKING:
    from memoryd.api.operation import Freshness

_ANSI_CODES = {"bold": "1", "dim": "2", "red": "31", "green": "32", "path": "36", "match": "1;33"}
# Each control character is replaced by exactly one character, so that the offsets of highlights stay right.
_REPLACEMENTS = dict.fromkeys(CONTROLS, "\ufffd") | {ord("\r"): " "}


def _uses_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def safe_lines(text: str) -> str:
    """Replace the control characters, except line feeds and tabs."""
    return text.translate(_REPLACEMENTS)


def safe(text: str) -> str:
    """Replace the control characters and the line feeds, so that the text stays on one line."""
    return one_line(safe_lines(text))


def paint(text: str, style: str) -> str:
    """Make the text `safe`, and give it a style if standard output takes colour."""
    if text and _uses_colour():
        return f"\x1b[{_ANSI_CODES[style]}m{safe(text)}\x1b[0m"
    return safe(text)


def highlight(text: str, spans: list[list[int]]) -> str:
    """Make the lines safe, and paint each span, which is a start and an end offset, as a match."""
    pieces = []
    position = 0
    for start, end in spans:
        pieces.append(safe_lines(text[position:start]))
        pieces.append(paint(text[start:end], "match"))
        position = end
    pieces.append(safe_lines(text[position:]))
    return "".join(pieces)


def print_verbatim(text: str) -> None:
    """Print text exactly as it is for a program, but without control characters on a terminal."""
    if sys.stdout.isatty():
        text = safe_lines(text)
    print(text)


def print_notice(text: str) -> None:
    """Print a line that is not part of the result, on standard error."""
    sys.stdout.flush()
    print(safe(text), file=sys.stderr)


def print_error(text: str) -> None:
    """Print an error. Further lines, such as git's, are indented so that none looks like a new message."""
    try:
        print("memoryd:", safe_lines(text).replace("\n", "\n  "), file=sys.stderr)
    except OSError:  # the exit status still reports the failure
        drop_if_unwritable("stderr")


def report_errors(errors: list[str]) -> int:
    """Print the errors of a command that may have partly succeeded, and return its exit status."""
    for error in errors:
        print_error(error)
    if errors:
        return 1
    return 0


def warn(warnings: list[str], limit: int = 3) -> None:
    """Print the first `limit` warnings, and the number of the others."""
    for warning in warnings[:limit]:
        print_notice(f"warning: {warning}")
    if len(warnings) > limit:
        print_notice(f"warning: and {len(warnings) - limit} more; see `memoryd status`.")


def show_freshness(result: Freshness) -> None:
    """Say if files have changed since the index was refreshed, and print the result's warnings."""
    if result["pending"]:
        print_notice(
            f"{counted(result['pending'], 'file')} changed since the last refresh; run `memoryd save`."
        )
    warn(result.get("warnings", []))
