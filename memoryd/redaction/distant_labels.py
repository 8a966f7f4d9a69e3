"""Find the values whose label stands apart from them: at the top of a table's column, or on a line above."""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from memoryd.redaction.labels import KEY, PASSWORD, Span, line_at

# Text that ends in a label: "**db password** (prod)", "the password for the wifi is:" or "password: |".
# Only what the secret is for may follow its name, so "password policy" is no label.
_LABEL = re.compile(
    rf"(?:(?P<password>{PASSWORD})|{KEY})s?[*_`\"' ]{{0,4}}+"
    r"(?:[(（][^()（）]{1,20}+[)）]|(?<= )(?:for|of|to|on)(?: (?!is\b)[\w.-]{1,20}+){1,3}+ ?)?[*_`\"' ]{0,4}+"
    r"(?P<colon>(?:is|was|[是为為]|如下)?[:：=][*_ ]{0,4}+(?:[|>][+-]?)?)?$"
)
_LABEL_CHARS = 120
_SHORT_LABEL_BYTES = 18  # enough for "database password:" and "数据库密码："
# Any line, with its indentation, bullet and tag apart from its words: "  - [p2|expire:2026-01-01] words".
_LINE = re.compile(
    r"(?P<indent>[ \t>]*+)(?P<bullet>(?:[-*+]|\d{1,9}+[.)])[ \t]++)?(?:\[p\d[^\]\n]{0,40}+\] *+)?"
    r"(?P<words>.*+)\n?"
)
# The line under a table's header: "|:--|--|".
_TABLE_DELIMITER = re.compile(r"[|: \t]*+-[-|: \t]*+")
# One table cell with the "|" that ends it. An escaped "|" is a part of the cell.
_CELL = re.compile(r"(?:\\.|[^|])*+(?:\||$)")
# The name of a field at the start of a line: "host: " or "生产：".
_FIELD = re.compile(r"[^:：`\"']{1,30}+(?::(?: ++|$)|： *+)")
# One ASCII word, or text that starts with a quote: "hunter2" or "`correct horse`".
_ONE_VALUE = re.compile(r"[!-~]++|[`\"'].*")
# The start of a heading, a table, a comment or a rule.
_OTHER_BLOCK = re.compile(r"#{1,6} |\||<!--|---")
_FENCES = ("```", "~~~")
_MAX_LINES_BELOW = 30


class Place(NamedTuple):
    """A span of text that a distant label says may hold a secret."""

    start: int
    end: int
    label: str  # with the words before it
    is_password: bool
    sure: bool  # all of it is the value; otherwise a word of it may be


class _Line(NamedTuple):
    start: int  # of its words
    end: int
    words: str
    indent: int
    is_item: bool


class _Cell(NamedTuple):
    start: int  # of its words
    words: str


def find_places(lower: str, labelled_lines: list[Span]) -> Iterator[Place]:
    """Yield the spans that a distant label governs. The text must be in lower case."""
    read_to = 0
    for start, end in labelled_lines:
        if start >= read_to:
            start, read_to = _with_table(lower, start, end)
            yield from _places_between(lower, start, read_to)


def _with_table(text: str, start: int, end: int) -> Span:
    """Extend a line to all the lines that may be in one table with it. A header needs no "|"."""
    first_end = end
    while start > 0 and "|" in text[start:first_end]:
        start, first_end = line_at(text, start - 1)
    while end < len(text):
        next_end = line_at(text, end)[1]
        if "|" not in text[end:next_end]:
            break
        end = next_end
    return start, end


def _places_between(lower: str, start: int, end: int) -> Iterator[Place]:
    """Yield the spans that the labels in these lines govern."""
    column_labels: dict[int, re.Match[str]] = {}
    width = 0  # of the table that the line is in; 0 outside a table
    above = _Line(0, 0, "", 0, False)
    for line in _lines(lower, start, end):
        if "|" in line.words and _TABLE_DELIMITER.fullmatch(line.words):
            header = _cells(above)
            column_labels = _column_labels(header)
            width = len(header)
        elif width and "|" in line.words:
            yield from _places_in_row(_cells(line), column_labels, width)
        else:
            width = 0
            if label := _label(line.words):
                following = itertools.islice(_lines(lower, line.end, len(lower)), _MAX_LINES_BELOW)
                yield from _places_below(line, label, following)
        above = line


def _lines(text: str, start: int, end: int) -> Iterator[_Line]:
    for line in _LINE.finditer(text, start, end):
        words = line["words"].rstrip()
        yield _Line(line.start("words"), line.end(), words, len(line["indent"]), bool(line["bullet"]))


def _label(words: str) -> re.Match[str] | None:
    return _LABEL.search(words[-_LABEL_CHARS:])


def _place(start: int, words: str, label: re.Match[str], sure: bool) -> Place:
    return Place(start, start + len(words), label.string, bool(label["password"]), sure)


def _cells(row: _Line) -> list[_Cell]:
    first_cell = 0
    if row.words.startswith("|"):
        first_cell = 1
    cells = []
    for match in _CELL.finditer(row.words, first_cell):
        if match[0]:
            start = row.start + match.end() - len(match[0].lstrip())
            cells.append(_Cell(start, match[0].removesuffix("|").strip()))
    return cells


def _column_labels(header: list[_Cell]) -> dict[int, re.Match[str]]:
    labels = {}
    for column, cell in enumerate(header):
        if label := _label(cell.words):
            labels[column] = label
    return labels


def _places_in_row(
    cells: list[_Cell], column_labels: dict[int, re.Match[str]], width: int
) -> Iterator[Place]:
    """Yield the cells of a row that are in a labelled column, or have a label in the cell to their left."""
    # A bare `|` in a value makes cells of its own, and pushes the others to the right.
    extra_cells = max(len(cells) - width, 0)
    labelled_column = None
    for column, cell in enumerate(cells):
        if column in column_labels:
            labelled_column = column
        if labelled_column is not None and column - labelled_column <= extra_cells:
            yield _place(cell.start, cell.words, column_labels[labelled_column], sure=True)
        elif column > 0 and (label := _label(cells[column - 1].words)):
            yield _place(cell.start, cell.words, label, sure=False)


def _places_below(head: _Line, label: re.Match[str], following: Iterator[_Line]) -> Iterator[Place]:
    """Yield the first line below the label in `head`, and the rest of its children, its list or its code."""
    if not label["colon"] and not head.words.startswith(("#", "**")):
        return
    # A value follows a short label with a colon. What follows a sentence or a heading may be prose.
    label_bytes = re.sub(r"[#*`\"']", "", label.string).strip().encode(errors="replace")
    is_short_label = bool(label["colon"]) and len(label_bytes) <= _SHORT_LABEL_BYTES
    is_first = True
    in_code = False
    for line in following:
        is_fence = line.words.startswith(_FENCES)
        if is_fence or not line.words:
            if in_code or not is_first:
                return
            in_code = is_fence
            continue
        if _OTHER_BLOCK.match(line.words):
            return
        is_child = in_code or line.indent > head.indent or (line.is_item and not head.is_item)
        field = _FIELD.match(line.words)
        if not is_child and (field or not is_first):
            return
        if field:
            yield _place(line.start + field.end(), line.words[field.end() :], label, sure=False)
        else:
            is_value = (is_short_label and not line.is_item) or bool(_ONE_VALUE.fullmatch(line.words))
            yield _place(line.start, line.words, label, sure=is_first and is_value)
        is_first = False
