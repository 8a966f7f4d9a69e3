"""Cut a note into pieces that can be quoted alone: items with their children, paragraphs, code and rows."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date

from memoryd.notes.formats.comments import replace_comments
from memoryd.notes.items import Item, has_expired
from memoryd.notes.lines import Lines
from memoryd.notes.outline import Node
from memoryd.text.line_ends import split_lines
from memoryd.text.terms import count_tokens

_WHOLE_TOKENS = 300  # a larger block would seldom fit a share of a budget
_LABEL_CHARS = 80
_MAX_PARENTS = 10
# Where a long paragraph may be cut: at a line end after a sentence, or before "•" or "Label: ".
_BREAK = re.compile(r"[.!?。！？；][ \t\r]*\n(?=.)|\n(?=[•·]|[^:：\n]{1,24}(?:: |：))")
# A blank to fill in: "[your task]", "<name>", "{{date}}", "(optional)", "TBD" or "暂无".
_PLACEHOLDER = (
    r"\[[^\[\]\d]*\]|<[^<>/]*>|\{\{?[\w ]*\}\}?|[(（][^()（）\d]*[)）]"
    r"|none(?: yet)?|n/a|tbd|todo|empty|暂无|无|待填写?"
)
# A line of a template. It is a label, a blank, or both, as in "- Goal: [your goal]". Or it is advice in a
# quote or in italics, as in "> Update this file before compaction."
_UNFILLED = re.compile(
    r"(?:[-+*>#\s]|\d+[.)])*+(?:\[ \])?(?:[^:：]{1,24}[:：])?[-*_\s]*+"
    rf"(?:{_PLACEHOLDER})?[*_.…。\s]*"
    r"|\s*(?:>|[*_](?=\S))"
    r"(?>.*?(?:this file|compaction|template|keep it|fill in|本文件|此文件|压缩|模板|填写)).*",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Piece:
    """A part of a note that can be quoted alone, with the place where it stands."""

    text: str  # empty for a heading with nothing under it
    first: int  # lines, from 1
    last: int
    heading: str = ""  # a line that says where it stands: `### Billing › Cause`
    titles: tuple[str, ...] = ()  # of every heading above it
    permanent: bool = False  # it is, or holds, a P0
    section: int = 0  # the line of the nearest heading


def read_pieces(lines: Lines, items: list[Item], today: date) -> list[Piece]:
    """Return a note's pieces in order, without frontmatter, comments, rules, and what expired by `today`."""
    expired_lines = _line_numbers(lines, [item for item in items if has_expired(item.expires, today)])
    permanent_lines = _line_numbers(lines, [item for item in items if item.tag.priority == 0])
    # Where several blocks start on one line, the first one counts.
    top_blocks = {node.start: node for node in reversed(lines.outline.nodes) if not node.depth}
    parents_at: dict[int, tuple[str, ...]] = {}
    for block in top_blocks.values():
        parents_at.update(_inner_starts(lines, block, ()))
    starts = sorted({*top_blocks, *_starts_in_paragraphs(lines, items), *parents_at, len(lines.text)})
    title = _title_heading(lines)
    pieces = []
    trail: list[Node] = []  # the open headings, outermost first
    for start, end in itertools.pairwise(starts):
        node = top_blocks.get(start)
        first = lines.number_at(start)
        numbered = enumerate(split_lines(lines.text[start:end]), first)
        kept = {number: line for number, line in numbered if number not in expired_lines}
        if node and node.opens_section:
            trail = [outer for outer in trail if outer.level < node.level]
            trail.append(node)
            body = ""
            is_empty_section = end == lines.section_end(node)
            if not is_empty_section or node == title or first not in kept:
                continue
        else:
            body = _quotable_text(node, "".join(kept.values()))
            if not body:
                continue
        last = max(number for number, line in kept.items() if line.strip())
        section_line = 0
        if trail:
            section_line = lines.number_at(trail[-1].start) + 1
        piece = Piece(
            text=body,
            first=first + 1,
            last=last + 1,
            heading=_breadcrumb(trail, title, parents_at.get(start, ())),
            titles=tuple(heading.title for heading in trail),
            permanent=not permanent_lines.isdisjoint(kept),
            section=section_line,
        )
        pieces.append(piece)
    return pieces


def _line_numbers(lines: Lines, items: list[Item]) -> set[int]:
    numbers: set[int] = set()
    for item in items:
        numbers.update(range(lines.number_at(item.start), lines.number_at(item.end - 1) + 1))
    return numbers


def _starts_in_paragraphs(lines: Lines, items: list[Item]) -> Iterator[int]:
    """Yield the starts of the items in top-level paragraphs, where each line may be a tagged item."""
    for item in items:
        node = lines.node_at(item.start)
        if node and node.kind == "paragraph" and not node.depth:
            yield item.start


def _title_heading(lines: Lines) -> Node | None:
    """Return the note's heading of level 1, if it has exactly one."""
    headings = [node for node in lines.outline.nodes if node.opens_section and node.level == 1]
    if len(headings) == 1:
        return headings[0]
    return None


def _quotable_text(node: Node | None, text: str) -> str:
    """Return a block's text without its comments. Code stays as it is, and a horizontal rule has no text."""
    if node and node.kind == "rule":
        return ""
    text = text.rstrip()
    if node and node.kind == "code":
        return text
    return replace_comments(text, lambda _: "").rstrip()


def _breadcrumb(trail: list[Node], title: Node | None, parents: tuple[str, ...]) -> str:
    """Return a line such as `### Billing › Cause`. The note's title shows only if it is the one heading."""
    shown = [heading.title for heading in trail if heading != title or len(trail) == 1]
    path = " › ".join([*shown, *parents])
    if not trail:
        return path
    return f"{'#' * trail[-1].level} {path}"


def _inner_starts(
    lines: Lines, node: Node, parents: tuple[str, ...]
) -> Iterator[tuple[int, tuple[str, ...]]]:
    """Yield each offset where a large block may be cut, with the first lines of the items above it.

    A list item is cut at its children, and a paragraph at a sentence or a label.
    """
    if node.kind not in ("item", "paragraph") or node.quoted or len(parents) > _MAX_PARENTS:
        return
    if count_tokens(lines.text[node.start : node.end]) <= _WHOLE_TOKENS:
        return
    if node.kind == "paragraph":
        for match in _BREAK.finditer(lines.text, node.start, node.end):
            yield match.end(), ()
        return
    number = lines.number_at(node.start)
    _, line_end = lines.span(number)
    label = lines.text[lines.content_start(number) : line_end].strip()
    if len(label) > _LABEL_CHARS:
        label = "…"  # it is not shortened, because half of a secret would escape its mask
    parents = (*parents, label)
    for child in lines.nodes_between(node.start + 1, node.end):
        if child.kind == "item" and child.depth == node.depth + 1:
            yield child.start, parents
            yield from _inner_starts(lines, child, parents)


def is_unfilled(pieces: list[Piece]) -> bool:
    """Return whether a note is still an empty template.

    In doubt the answer is no, because showing a template costs little and losing a task costs much.
    """
    written = []
    for piece in pieces:
        written += piece.text.split("\n")
        # A heading such as "## Task: ship it" holds content too.
        if piece.heading.startswith("##") and re.search("[:：]", piece.titles[-1]):
            written.append(piece.titles[-1])
    return all(_UNFILLED.fullmatch(line) or not re.search(r"\w", line) for line in written)
