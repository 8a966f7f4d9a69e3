"""Anchors: words in a core file that point to where a subject is written down."""

import bisect
import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from memoryd.notes.formats.comments import replace_comments
from memoryd.notes.items import Item, expiry_changes
from memoryd.notes.lines import Lines
from memoryd.notes.links import inline_links, replace_links
from memoryd.notes.outline import Outline
from memoryd.notes.tags import without_tags
from memoryd.text.terms import count_tokens, name_key

_CODE = re.compile(r"`([^`\n]{1,300})`")
_BARE = re.compile(r"[^\s`'\"()（）\[\]<>,，、;；:：。|→]+")
_PATH = re.compile(r"(?:.+\.(?:md|markdown|jsonl)|[^/].*/[^/]*|\./.+)(?:#.*)?", re.IGNORECASE)
_ARROW = re.compile(r"-{1,2}>|=>|[→⇒➜➡⟶]\ufe0f?")
_BETWEEN_WORDS = re.compile(r"[/／、,，;；:：]|<br ?/?>")
_CELL_WALL = re.compile(r"(?<!\\)\|(?![^\[\]]{0,80}\]\])")
_ABOUT_ANCHORS = re.compile("anchor|锚点|錨點", re.IGNORECASE)
_GENERIC_WORDS = """
here link this notes note details detail more see source doc docs file readme
详情 详见 详细 这里 链接 笔记 文档 查看 来源 参考
"""
_GENERIC = frozenset(_GENERIC_WORDS.split())
_MAX_WORD_TOKENS = 12
_MAX_LABEL_CHARS = 80
_MAX_LINE_CHARS = 1000
_MAX_ROW_TARGETS = 20
_SHORT_SECTION_LINES = 6


class Anchor(NamedTuple):
    words: tuple[str, ...]
    target: str | None  # as written, and not yet known to exist; None for a word of a bare list
    keys: tuple[str, ...]  # of the words, to compare with a query's
    expires: date | None


class _Found(NamedTuple):
    words: tuple[str, ...]
    target: str | None
    offset: int


def read_anchors(text: str, outline: Outline, items: list[Item]) -> list[Anchor]:
    starts, expiries = expiry_changes(items, text)
    return [
        Anchor(
            words,
            target,
            tuple(map(name_key, words)),
            expiries[bisect.bisect_right(starts, offset) - 1],
        )
        for words, target, offset in find_anchors(Lines(text, outline))
    ]


def find_anchors(lines: Lines) -> list[_Found]:
    prose = replace_comments(lines.without_code(), lambda comment: re.sub(r"[^\n]", " ", comment))
    anchors: list[_Found] = []
    labels: dict[str, list[_Found]] = defaultdict(list)
    listing = False
    for number in range(len(lines)):
        start, end = lines.span(number)
        node = lines.node_at(start)
        if node is None or end - start > _MAX_LINE_CHARS:
            continue
        line = without_tags(prose[lines.content_start(number) : end])
        if node.opens_section:
            listing = bool(_ABOUT_ANCHORS.search(node.title))
            body = prose[node.end : lines.section_end(node)].strip()
            if start == node.start and body.count("\n") < _SHORT_SECTION_LINES and "\n#" not in "\n" + body:
                targets = set(_targets(body[: _MAX_LINE_CHARS * 2]))
                if len(targets) == 1 and (words := _words(without_tags(node.title))):
                    anchors.append(_Found(words, targets.pop(), start))
        elif node.kind == "row":
            anchors += _of_row(line, start)
        elif len(sides := _ARROW.split(line)) == 2:
            if (words := _words(sides[0], all_short=True)) and len(targets := set(_targets(sides[1]))) == 1:
                anchors.append(_Found(words, targets.pop(), start))
        elif listing and not any(_targets(line)) and (words := _words(line, all_short=True)):
            anchors.append(_Found(words, None, start))
        for label, target in _links(line):
            if len(label) <= _MAX_LABEL_CHARS and "[" not in label and (words := _words(label)):
                labels[name_key(label)].append(_Found(words, target, start))
    return anchors + [same[0] for same in labels.values() if len({a.target for a in same}) == 1]


def _of_row(line: str, offset: int) -> Iterator[_Found]:
    cells = _CELL_WALL.split(line)
    targets = [(n, target) for n, cell in enumerate(cells) for target in _targets(cell)]
    said = list(map(_words, cells)) if targets else []
    # `部署/发布` looks like a path too, so each cell that may be one is tried against all the others.
    for n, target in targets[:_MAX_ROW_TARGETS]:
        if words := tuple(word for m, own in enumerate(said) if m != n for word in own):
            yield _Found(words, target, offset)


def _links(text: str) -> Iterator[tuple[str, str]]:
    """The label and the target, with its heading, of each link into the workspace."""
    for found in inline_links(text):
        if found.link and found.form != "image":
            target, heading = found.link.target, found.link.heading
            yield found.label, f"{target}#{heading}" if heading else target


def _targets(text: str) -> Iterator[str]:
    yield from (target for _, target in _links(text))
    text = re.sub(r"\w{2,8}://\S+", " ", replace_links(text, lambda _: " "))
    pieces = _CODE.findall(text) + [piece.rstrip(".") for piece in _BARE.findall(_CODE.sub(" ", text))]
    for piece in pieces:
        if piece.startswith("**") and piece.endswith("**"):
            piece = piece[2:-2]
        if _PATH.fullmatch(piece):
            yield piece


def _words(text: str, all_short: bool = False) -> tuple[str, ...]:
    if any(_links(text)) or re.search(r"\.md\b", text):
        return ()
    pieces = [piece.strip(" \t\r\n*_`\"'“”「」") for piece in _BETWEEN_WORDS.split(text)]
    short = [p for p in pieces if count_tokens(p) <= _MAX_WORD_TOKENS and len(p.split()) <= 4]
    if all_short and len(short) < len(pieces):
        return ()
    return tuple(p for p in short if (key := name_key(p)) and key not in _GENERIC and not key.isdigit())
