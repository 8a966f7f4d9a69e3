"""Turn the pieces of a log into the plain lines in which findings are looked for."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from memoryd.janitor.abstracts.titles import without_bold, without_leading_time
from memoryd.notes.formats.log_fields import format_field, read_field
from memoryd.notes.pieces import Piece
from memoryd.notes.tags import without_tags

_LINE_PREFIX = re.compile(r"^(?:[\s│├└|•]|─+|[-*+]+\s|\d+[.)]\s|\d+、)+")
_BULLET = re.compile(r"[\s│]*(?:[-*+•]\s|\d+[.)、]|[├└])")
_BOLD_LINE = re.compile(r"\*\*[^*]+\*\*[:：]?")
_FENCES = ("```", "~~~")
_MAX_WRAPPED_CHARS = 2000


class LogLine(NamedTuple):
    """A line of a log, joined with the lines that it wraps onto."""

    text: str
    number: int
    piece: int  # the first line of the piece that it is in
    is_bold: bool = False  # all of it was bold, as a title is
    field: str = ""  # of its label, if it has one
    value: str = ""

    @property
    def indent(self) -> int:
        return len(self.text) - len(self.text.lstrip(" \t│"))

    @property
    def is_item(self) -> bool:
        return _BULLET.match(self.text) is not None

    @property
    def content(self) -> str:
        """Return the text without its indentation, its bullet and the branches of a drawn tree."""
        return _LINE_PREFIX.sub("", self.text)


def labelled(text: str) -> tuple[str, str]:
    """Return the field and the value of a line or heading, even after a time or a tag. Both may be empty."""
    plain = without_tags(without_bold(text[:_MAX_WRAPPED_CHARS])).strip()
    return read_field(without_leading_time(plain)) or ("", "")


def read_lines(pieces: Iterable[Piece]) -> list[LogLine]:
    """Return the lines of one section that may hold findings.

    Quotes are left out, since they are captured turns or an old session state. So is code, unless someone
    has drawn a tree of findings in it.
    """
    lines: list[LogLine] = []
    rows: list[LogLine] = []
    for piece in pieces:
        text = piece.text.lstrip()
        if text.startswith("|") and "|" in text[1:].partition("\n")[0]:
            rows += [LogLine(row, number, piece.first) for number, row in _numbered(piece)]
            continue
        lines += _decisions_in_tables(rows)
        rows = []
        is_code = text.startswith(_FENCES) and "├" not in text and "└" not in text
        if not is_code and not text.startswith(">"):
            lines += _unwrapped(piece)
    lines += _decisions_in_tables(rows)
    return list(map(_with_label, lines))


def _with_label(line: LogLine) -> LogLine:
    field, value = labelled(line.content)
    return line._replace(field=field, value=value)


def _numbered(piece: Piece) -> Iterator[tuple[int, str]]:
    return enumerate(piece.text.split("\n"), piece.first)


def _unwrapped(piece: Piece) -> list[LogLine]:
    """Return a piece's lines without the marks of bold. One that continues another is joined to it."""
    lines: list[LogLine] = []
    for number, text in _numbered(piece):
        line = LogLine(text.rstrip()[:_MAX_WRAPPED_CHARS], number, piece.first)
        words = line.text[line.indent :]
        if not words or words.startswith(_FENCES):
            continue
        continues = (line.indent or words[0].islower()) and not line.is_item and not read_field(words)
        if continues and lines:
            joined = f"{lines[-1].text} {words}"
            lines[-1] = lines[-1]._replace(text=joined[:_MAX_WRAPPED_CHARS])
        else:
            lines.append(line._replace(is_bold=_BOLD_LINE.fullmatch(words) is not None))
    return [line._replace(text=without_bold(line.text)) for line in lines]


def _decisions_in_tables(rows: list[LogLine]) -> Iterator[LogLine]:
    """Yield each row of a table that has a column of decisions, as a labelled line."""
    has_decisions = False
    previous_number = -1
    for row in rows:
        cells = [cell.strip() for cell in without_bold(row.text).strip().strip("|").split("|")]
        is_header = row.number != previous_number + 1
        previous_number = row.number
        if is_header:
            has_decisions = ("decision", "") in map(read_field, cells)
        elif has_decisions:
            value = " — ".join(cell for cell in cells if cell.strip("-:") and not cell.isdigit())
            if value:
                yield row._replace(text=format_field("decision", value, chinese=False))
