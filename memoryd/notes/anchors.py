"""Find the anchors of a core file: the lines that point from a subject to the file that covers it."""

import bisect
import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from memoryd.notes.formats.comments import replace_comments
from memoryd.notes.items import Item, expiry_changes
from memoryd.notes.lines import Lines, blank_out
from memoryd.notes.links import inline_links, replace_links
from memoryd.notes.move_anchors import read_move_anchor
from memoryd.notes.outline import Node, Outline
from memoryd.notes.tags import without_tags
from memoryd.text.terms import count_tokens, name_key

_CODE_SPAN = re.compile(r"`([^`\n]{1,300})`")
# A run of characters without spaces, quotes, brackets or separators, such as docs/deploy.md.
_BARE_WORD = re.compile(r"[^\s`'\"()（）\[\]<>,，、;；:：。|→]+")
# What may be a path, with an optional heading: "deploy.md#steps", "memory/projects/" or "./notes".
_PATH = re.compile(r"(?:.+\.(?:md|markdown|jsonl)|[^/].*/[^/]*|\./.+)(?:#.*)?", re.IGNORECASE)
_URL = re.compile(r"\w{2,8}://\S+")
_ARROW = re.compile(r"-{1,2}>|=>|[→⇒➜➡⟶]\ufe0f?")
# What separates the words of a subject, as in "deploy / release, rollback".
_WORD_SEPARATOR = re.compile(r"[/／、,，;；:：]|<br ?/?>")
# A "|" between table cells. An escaped one is none, and neither is the one in [[note|label]].
_CELL_SEPARATOR = re.compile(r"(?<!\\)\|(?![^\[\]]{0,80}\]\])")
_ABOUT_ANCHORS = re.compile("anchor|锚点|錨點", re.IGNORECASE)
_HEADER_RULE = re.compile(r"[\s>|:]*+-[-\s|:]*+")  # the "|---|---|" below a table's header
_WORDS_HEADER = re.compile(
    "word|alias|anchor|trigger|topic|subject|term|tag|[词詞]|[别別]名|[锚錨]点|錨點|主[题題]", re.I
)
# A header such as "Status" or "Last updated", whose column describes a subject and does not name it.
_PROPERTY_HEADER = re.compile(
    r"when|(?:\w{1,20} )?(?:status|state|done|progress|result|date|created|updated|modified|due|deadline"
    r"|cadence|frequency|schedule|owner|author|priority|size|version)"
    r"|\w{0,4}(?:状态|狀態|[进進]度|日期|时间|時間|[频頻]率|负责人|負責人|作者|优先级|優先級|大小|版本)",
    re.I,
)
_GENERIC_WORDS = """
here link this notes note details detail more see source doc docs file readme
详情 详见 详细 这里 链接 笔记 文档 查看 来源 参考
"""
_GENERIC = frozenset(_GENERIC_WORDS.split())
_MAX_WORD_TOKENS = 12
_MAX_WORD_PARTS = 4  # separated by spaces
_MAX_LABEL_CHARS = 80
_MAX_LINE_CHARS = 1000
_MAX_ROW_TARGETS = 20
_SAMPLED_ROWS = 20
_SHORT_SECTION_LINES = 6


class Anchor(NamedTuple):
    """The words for a subject, the file that they point to, and the last day of their item."""

    words: tuple[str, ...]
    target: str | None  # as written, and not yet known to exist; None for a word of a bare list
    keys: tuple[str, ...]  # the `name_key` of each word, to compare with a query's
    expires: date | None


class FoundAnchor(NamedTuple):
    """An anchor's words and target, with the offset of its line."""

    words: tuple[str, ...]
    target: str | None
    offset: int


def read_anchors(text: str, outline: Outline, items: list[Item]) -> list[Anchor]:
    """Return the anchors of a note. Each one expires with the item that holds it."""
    starts, expiries = expiry_changes(items, text)
    anchors = []
    for words, target, offset in find_anchors(Lines(text, outline)):
        keys = tuple(map(name_key, words))
        expires = expiries[bisect.bisect_right(starts, offset) - 1]
        anchors.append(Anchor(words, target, keys, expires))
    return anchors


def find_anchors(lines: Lines) -> list[FoundAnchor]:
    """Find the anchors outside code and comments.

    An anchor can be a heading over one path, a table row, a line with an arrow, a line of words under a
    heading that mentions anchors, the line that `move` leaves, or a link. A link counts only if its label
    always has the same target.
    """
    prose = replace_comments(lines.without_code(), blank_out)
    anchors: list[FoundAnchor] = []
    links_by_label: dict[str, list[FoundAnchor]] = defaultdict(list)
    in_anchor_list = False
    headers: dict[int, str] = {}  # of the table that the line is in
    for number in range(len(lines)):
        start, end = lines.span(number)
        node = lines.node_at(start)
        if node is None or end - start > _MAX_LINE_CHARS:
            continue
        line = without_tags(prose[lines.content_start(number) : end])
        if node.opens_section:
            in_anchor_list = bool(_ABOUT_ANCHORS.search(node.title))
        if moved := read_move_anchor(prose[start:end], start):
            # The whole title is one word, however long. Its parts are no synonyms of each other.
            target = f"{moved.link.target}#{moved.link.heading or moved.title}"
            if name_key(moved.title):
                anchors.append(FoundAnchor((moved.title,), target, start))
            continue
        if node.opens_section:
            if start == node.start:
                anchors += _heading_anchors(node, prose[node.end : lines.section_end(node)].strip())
        elif node.kind == "row":
            if _is_header(lines, number):
                headers = _naming_headers(lines, number)
            else:
                anchors += _row_anchors(line, start, headers)
        else:
            anchors += _line_anchors(line, start, in_anchor_list)
        for label, anchor in _link_anchors(line, start):
            links_by_label[name_key(label)].append(anchor)
    for links in links_by_label.values():
        if len({link.target for link in links}) == 1:
            anchors.append(links[0])
    return anchors


def _heading_anchors(heading: Node, body: str) -> Iterator[FoundAnchor]:
    """Yield the heading as an anchor if its section is short, has no subsection, and names one path."""
    has_subsection = "\n#" in "\n" + body
    if has_subsection or body.count("\n") >= _SHORT_SECTION_LINES:
        return
    targets = set(_targets(body[: _MAX_LINE_CHARS * 2]))
    words = _subject_words(without_tags(heading.title))
    if words and len(targets) == 1:
        yield FoundAnchor(words, targets.pop(), heading.start)


def _is_header(lines: Lines, number: int) -> bool:
    return number + 1 < len(lines) and _HEADER_RULE.fullmatch(lines.line(number + 1)) is not None


def _naming_headers(lines: Lines, number: int) -> dict[int, str]:
    """Return a table's headers by column, the likeliest to name a row's subject first.

    A column that repeats a value comes last, since it probably holds a status, in whatever language.
    """
    headers, *rows = (_cells(row) for row in _table_rows(lines, number))

    def repeats(column: int) -> bool:
        values = [row[column].strip() for row in rows if column < len(row) and row[column].strip()]
        return len(set(values)) < len(values)

    columns = [
        column for column, header in enumerate(headers) if not _PROPERTY_HEADER.fullmatch(header.strip(" *_"))
    ]
    return {column: headers[column] for column in sorted(columns, key=repeats)}


def _table_rows(lines: Lines, header: int) -> Iterator[str]:
    """Yield a table's header and its first rows."""
    for number in [header, *range(header + 2, min(header + _SAMPLED_ROWS, len(lines)))]:
        start, end = lines.span(number)
        node = lines.node_at(start)
        if node is None or node.kind != "row":
            return
        yield lines.text[lines.content_start(number) : end]


def _cells(row: str) -> list[str]:
    return _CELL_SEPARATOR.split(row.strip().removeprefix("|"))


def _row_anchors(line: str, offset: int, headers: dict[int, str]) -> Iterator[FoundAnchor]:
    """Yield an anchor for each path in a table row.

    Its words are the row's subject, which is the first of `headers` that has words, and the cells under a
    header such as "Keywords". The other cells only describe the subject, as "done" and "weekly" do.
    """
    cells = _cells(line)
    targets = [(column, target) for column, cell in enumerate(cells) for target in _targets(cell)]
    if not targets:
        return
    words_by_column = {
        column: words
        for column in headers
        if column < len(cells) and (words := _subject_words(cells[column]))
    }
    # `部署/发布` looks like a path too, so each cell that may be one is tried against the others.
    for target_column, target in targets[:_MAX_ROW_TARGETS]:
        others = [column for column in words_by_column if column != target_column]
        columns = others[:1] + [column for column in others[1:] if _WORDS_HEADER.search(headers[column])]
        if columns:
            words = tuple(word for column in columns for word in words_by_column[column])
            yield FoundAnchor(words, target, offset)


def _line_anchors(line: str, offset: int, in_anchor_list: bool) -> Iterator[FoundAnchor]:
    """Yield the anchor of `deploy → docs/deploy.md`, or of a line of bare words in a list of anchors."""
    sides = _ARROW.split(line)
    if len(sides) == 2:
        words = _subject_words(sides[0], all_short=True)
        targets = set(_targets(sides[1]))
        if words and len(targets) == 1:
            yield FoundAnchor(words, targets.pop(), offset)
    elif in_anchor_list and not any(_targets(line)):
        words = _subject_words(line, all_short=True)
        if words:
            yield FoundAnchor(words, None, offset)


def _link_anchors(line: str, offset: int) -> Iterator[tuple[str, FoundAnchor]]:
    """Yield the label and the anchor of each link whose label names a subject."""
    for label, target in _links(line):
        if len(label) > _MAX_LABEL_CHARS or "[" in label:
            continue
        words = _subject_words(label)
        if words:
            yield label, FoundAnchor(words, target, offset)


def _links(text: str) -> Iterator[tuple[str, str]]:
    """Yield the label and the target, with its heading, of each link into the workspace."""
    for found in inline_links(text):
        if not found.link or found.form == "image":
            continue
        target = found.link.target
        if found.link.heading:
            target += f"#{found.link.heading}"
        yield found.label, target


def _targets(text: str) -> Iterator[str]:
    """Yield the targets of the links in `text`, and then each word or code span that looks like a path."""
    for _, target in _links(text):
        yield target
    text = replace_links(text, lambda _: " ")
    text = _URL.sub(" ", text)
    candidates = _CODE_SPAN.findall(text)
    outside_code = _CODE_SPAN.sub(" ", text)
    candidates += [word.rstrip(".") for word in _BARE_WORD.findall(outside_code)]
    for candidate in candidates:
        if candidate.startswith("**") and candidate.endswith("**"):
            candidate = candidate[2:-2]
        if _PATH.fullmatch(candidate):
            yield candidate


def _subject_words(text: str, all_short: bool = False) -> tuple[str, ...]:
    """Return the short words or phrases of `text` that can name a subject.

    Text that names a file has none. With `all_short`, text with one long phrase has none either.
    """
    if any(_links(text)) or re.search(r"\.md\b", text):
        return ()
    phrases = [phrase.strip(" \t\r\n*_`\"'“”「」") for phrase in _WORD_SEPARATOR.split(text)]
    short = [phrase for phrase in phrases if _is_short(phrase)]
    if all_short and len(short) < len(phrases):
        return ()
    return tuple(filter(_is_specific, short))


def _is_short(phrase: str) -> bool:
    return count_tokens(phrase) <= _MAX_WORD_TOKENS and len(phrase.split()) <= _MAX_WORD_PARTS


def _is_specific(phrase: str) -> bool:
    key = name_key(phrase)
    return bool(key) and key not in _GENERIC and not key.isdigit()
