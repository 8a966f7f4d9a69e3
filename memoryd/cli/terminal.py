"""Text for people: colour where it is wanted, and no control character from a note."""

import os
import sys

from memoryd.api.protocol import CONTROLS, Json
from memoryd.api.wording import counted, one_line
from memoryd.cli.streams import drop_if_unwritable

_CODES = {"bold": "1", "dim": "2", "red": "31", "green": "32", "path": "36", "match": "1;33"}
# One for one, so that the offsets of highlights hold.
_HARMLESS = dict.fromkeys(CONTROLS, "\ufffd") | {13: " "}


def _coloured() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def safe_lines(text: str) -> str:
    return text.translate(_HARMLESS)


def safe(text: str) -> str:
    return one_line(safe_lines(text))


def paint(text: str, style: str) -> str:
    return f"\x1b[{_CODES[style]}m{safe(text)}\x1b[0m" if text and _coloured() else safe(text)


def highlight(text: str, spans: list[list[int]]) -> str:
    pieces, place = [], 0
    for start, end in spans:
        pieces += [safe_lines(text[place:start]), paint(text[start:end], "match")]
        place = end
    return "".join(pieces) + safe_lines(text[place:])


def remark(text: str) -> None:
    """Say something that is not the result."""
    sys.stdout.flush()
    print(safe(text), file=sys.stderr)


def complain(text: str) -> None:
    """Later lines, such as git's, are indented, so that none passes for a message of its own."""
    try:
        print("memoryd:", safe_lines(text).replace("\n", "\n  "), file=sys.stderr)
    except OSError:  # the exit status still tells
        drop_if_unwritable("stderr")


def warn(warnings: list[str], most: int = 3) -> None:
    for warning in warnings[:most]:
        remark(f"warning: {warning}")
    if len(warnings) > most:
        remark(f"warning: and {len(warnings) - most} more; see `memoryd status`.")


def say_freshness(answer: Json) -> None:
    if answer["pending"]:
        remark(f"{counted(answer['pending'], 'file')} changed since the last refresh; run `memoryd save`.")
    warn(answer.get("warnings", []))
