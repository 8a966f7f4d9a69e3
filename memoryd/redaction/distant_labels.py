"""Where a secret's label stands apart from its value: atop a table's column, or on a line above."""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from memoryd.redaction.labels import KEY, PASSWORD

_NAME = re.compile(rf"(?P<password>{PASSWORD})|{KEY}")
# The name ends the label, but for what it is of: "Password policy" is no label.
_LABEL = re.compile(
    rf"(?:{_NAME.pattern})s?[*_`\"' ]{{0,4}}+"
    r"(?:[(（][^()（）]{1,20}+[)）]|(?<= )(?:for|of|to|on)(?: (?!is\b)[\w.-]{1,20}+){1,3}+ ?)?[*_`\"' ]{0,4}+"
    r"(?P<colon>(?:is|was|[是为為]|如下)?[:：=][*_ ]{0,4}+(?:[|>][+-]?)?)?$"
)
_LABEL_CHARS = 120
_SHORT_BYTES = 18  # "database password:", "数据库密码："
_LINE = re.compile(
    r"(?P<indent>[ \t>]*+)(?P<bullet>(?:[-*+]|\d{1,9}+[.)])[ \t]++)?(?:\[p\d[^\]\n]{0,40}+\] *+)?"
    r"(?P<words>.*+)\n?"
)
_RULE = re.compile(r"[|: \t]*+-[-|: \t]*+")
_CELL = re.compile(r"(?:\\.|[^|])*+(?:\||$)")
_FIELD = re.compile(r"[^:：`\"']{1,30}+(?::(?: ++|$)|： *+)")
_ONE_VALUE = re.compile(r"[!-~]++|[`\"'].*")
_FENCES = ("```", "~~~")
_MAX_LINES_BELOW = 30


class Place(NamedTuple):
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


def find_places(lower: str) -> Iterator[Place]:
    """The spans that such a label governs, in a text in small letters."""
    if not _NAME.search(lower):
        return
    columns: dict[int, re.Match[str]] = {}
    width = 0  # of the table that the line is in
    for above, line in itertools.pairwise(itertools.chain([_Line(0, 0, "", 0, False)], _lines(lower, 0))):
        if "|" in line.words and _RULE.fullmatch(line.words):
            header = _cells(above)
            columns = {at: label for at, (_, cell) in enumerate(header) if (label := _label(cell))}
            width = len(header)
        elif width and "|" in line.words:
            yield from _in_row(_cells(line), columns, width)
        else:
            width = 0
            if label := _label(line.words):
                yield from _below(line, label, itertools.islice(_lines(lower, line.end), _MAX_LINES_BELOW))


def _lines(text: str, start: int) -> Iterator[_Line]:
    for line in _LINE.finditer(text, start):
        words = line["words"].rstrip()
        yield _Line(line.start("words"), line.end(), words, len(line["indent"]), bool(line["bullet"]))


def _label(words: str) -> re.Match[str] | None:
    return _LABEL.search(words[-_LABEL_CHARS:])


def _place(start: int, words: str, label: re.Match[str], sure: bool) -> Place:
    return Place(start, start + len(words), label.string, bool(label["password"]), sure)


def _cells(row: _Line) -> list[tuple[int, str]]:
    return [
        (row.start + cell.end() - len(cell[0].lstrip()), cell[0].removesuffix("|").strip())
        for cell in _CELL.finditer(row.words, row.words.startswith("|"))
        if cell[0]
    ]


def _in_row(cells: list[tuple[int, str]], columns: dict[int, re.Match[str]], width: int) -> Iterator[Place]:
    # A bare `|` in a value makes cells of its own, and pushes the others to the right.
    surplus, column = max(len(cells) - width, 0), None
    for at, (start, words) in enumerate(cells):
        column = at if at in columns else column
        if column is not None and at - column <= surplus:
            yield _place(start, words, columns[column], sure=True)
        elif at and (label := _label(cells[at - 1][1])):
            yield _place(start, words, label, sure=False)


def _below(head: _Line, label: re.Match[str], following: Iterator[_Line]) -> Iterator[Place]:
    """The first line below a label, and the others of its block: its children, its list or its code."""
    if not label["colon"] and not head.words.startswith(("#", "**")):
        return
    # What follows a sentence or a heading may be prose.
    bare = re.sub(r"[#*`\"']", "", label.string).strip().encode(errors="replace")
    terse = label["colon"] and len(bare) <= _SHORT_BYTES
    first, fenced = True, False
    for line in following:
        fence = line.words.startswith(_FENCES)
        if first and not fenced and (fence or not line.words):
            fenced = fence
            continue
        owned = fenced or line.indent > head.indent or (line.is_item and not head.is_item)
        field = _FIELD.match(line.words)
        if fence or not line.words or re.match(r"#{1,6} |\||<!--|---", line.words):
            return
        if not owned and (field or not first):
            return
        skip = field.end() if field else 0
        sure = first and not field and bool((terse and not line.is_item) or _ONE_VALUE.fullmatch(line.words))
        yield _place(line.start + skip, line.words[skip:], label, sure)
        first = False
