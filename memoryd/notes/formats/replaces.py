"""Write and read the mark with which a new item names the log line that it replaces.

A log is history, so its line stays. The mark is how a search knows that the line is no longer true.
"""

import re
from typing import NamedTuple

_MARK = re.compile(r"\(replaces `([^`\n]{1,4096}):(\d{1,9})`\)")


class Replacement(NamedTuple):
    """One mark: the line on which it stands, and the note and the line that it names. Lines count from 1."""

    line: int
    old_path: str
    old_line: int


def format_mark(path: str, line: int) -> str:
    """Return the mark for the item at this line. It goes at the end of the new item's first line."""
    return f"(replaces `{path}:{line}`)"


def read_marks(text: str) -> list[Replacement]:
    """Return the marks in a text, from the top down."""
    marks = []
    line = 1
    counted_to = 0
    for match in _MARK.finditer(text):
        line += text.count("\n", counted_to, match.start())
        counted_to = match.start()
        marks.append(Replacement(line, match[1], int(match[2])))
    return marks


def without_marks(text: str) -> str:
    return _MARK.sub("", text)
